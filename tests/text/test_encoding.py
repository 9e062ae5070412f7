import pytest

from memwiki.text.encoding import decode, text_in

TEXT = "# Größe 大小\r\n"


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_file_is_read_and_written_back_as_it_was(codec, mark):
    data = (mark + TEXT).encode(codec)
    text, encoding = decode(data)
    assert (text, encoding.encode(text)) == (TEXT, data)


@pytest.mark.parametrize("data", [b"Gr\xf6\xdfe", TEXT.encode("utf-16")[:-1], b"\0\0\0abc", b""])
def test_bytes_that_are_no_valid_text_survive(data):
    text, encoding = decode(data)
    assert encoding.encode(text) == data


def test_no_encoding_is_guessed_for_stray_bytes():
    assert text_in(b"Gr\xf6\xdfe") == "Gr??e"
