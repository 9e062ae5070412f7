"""Values that stand near a telling word, in prose, in a call or in a table."""

import re
from collections.abc import Iterator

from memwiki.privacy import values
from memwiki.privacy.bound import Span, after_its_type, is_key, trimmed
from memwiki.privacy.telling_words import HINT, KEY, LOGIN, PASSWORD, SECRET, Word, says_public
from memwiki.text.prose import SENTENCE_END

_REACH, _REACH_BACK, _MOST_WORDS = 120, 50, 12
_LONG = re.compile(r"[\w+/~.-]{16,}=*", re.ASCII)
_PIECE = re.compile(
    r"""(?P<quote>["'`])(?P<quoted>[^\s"'`]{4,})(?P=quote)|(?:(?!\\n)[!#-&(-9;=?-_a-{}~])+"""
)
_PARAGRAPH_END = re.compile(r"(?<![:\s])[ \t]*\n\s*\n(?!\s*```)")
_SUBJECT_END = re.compile(rf"(?:{SENTENCE_END.pattern})(?=[A-Z][a-z]* )|。|(?<![:\s`])[ \t]*\n")
"""A value may well stand alone after a full stop, so a capitalised word must follow that."""
_SAID_TO_BE = re.compile(
    r"""(?: (?:for|of|to|on) [\w .-]{1,40}?)?(?: is| was| to|(?<=\w{2}):) """
    r"""(?:(["'“])([a-z][^"'”\n]{3,80})["'”]"""
    r"""|((?=[a-z ]{0,17}[^aeiouy ]{3})[a-z]{4}(?: [a-z]{4}){3})\b"""
    r"""|(\d{4,12})\b(?! *[a-z%]|[.,]\d)|((?:[a-z]{3,8} ){11,23}[a-z]{3,8})(?![ \w]))"""
)
_BEFORE_A_COMMIT = re.compile(r"\b(?:in|at|since|from|by|of|on|after|before|see|and)\W+\Z")


def _sentence_before(word: Word, text: str) -> int:
    before = text[max(0, word.start - _REACH_BACK) : word.start]
    return word.start - len(_SUBJECT_END.split(before)[-1])


def _end_of(word: Word, text: str, ending: re.Pattern[str]) -> int:
    found = ending.search(text, word.end, word.end + _REACH)
    return found.start() if found else word.end + _REACH


def keys_near(word: Word, text: str) -> Iterator[Span]:
    """A long random string, unless a nearer word says that it is a hash or an id."""
    name = text[word.start : word.end].lower()
    if word.kind == HINT and "hook" not in name:
        return
    first, last = _sentence_before(word, text), _end_of(word, text, _PARAGRAPH_END)
    for cut in _LONG.finditer(text, max(0, first - 100), last + 16):
        found = _LONG.match(text, cut.start(), last + 1000) or cut
        start, value = found.start(), found[0].rstrip(".")
        if start > last or found.end() < first or word.start < found.end() > start < word.end:
            continue
        before = text[max(0, start - 200) : start]
        if re.search(r"(?:://|:(?=\Z))\S*\Z", before) and re.search(
            r"://\S*\Z", before + value[:2]
        ):
            part = value.rpartition("/")[2]  # of an address, only a web hook's end is secret
            if "hook" in name and values.is_random(part):
                yield start + len(value) - len(part), start + len(value)
        elif word.kind != HINT and _is_key_near(word, found, value, before):
            yield start, start + len(value)


def _is_key_near(word: Word, found: re.Match[str], value: str, before: str) -> bool:
    if not is_key(value, word) or values.is_harmless(value):
        return False
    label = " ".join(re.findall(r"[\w-]+", before[-40:].rpartition(",")[2])[-2:])
    if says_public(label) or re.match(r"sha\d+-", value):
        return False
    text = found.string
    between = text[min(word.end, found.end()) : max(word.start, found.start())]
    if not re.search("[g-zG-Z]", value.rpartition("-")[2].removeprefix("0x")):  # hex digits
        is_close = len(between.split()) <= _MOST_WORDS and between.strip("`\n :").count("\n") < 2
        is_meant = is_close and not says_public(between) and not _BEFORE_A_COMMIT.search(before)
        return word.is_last and is_meant and (word.kind != LOGIN or before.endswith("login "))
    if word.kind == LOGIN:
        return "\n" not in between and len(between) < 30 and "_" not in value
    return word.kind != KEY or len(value) >= 20


def passwords_near(word: Word, text: str) -> Iterator[Span]:
    name = text[word.start : word.end].lower()
    if (
        word.kind == HINT
        or re.search(r"(?<![a-z])pass$", name)
        or (word.kind != LOGIN and not word.is_last)
    ):
        return
    if word.kind == PASSWORD and (said := _SAID_TO_BE.match(text, word.end)):
        group = said.lastindex or 0
        if not values.stands_in(said[group]):
            yield said.span(group)
    first, last = _sentence_before(word, text), _end_of(word, text, _SUBJECT_END)
    after = _PIECE.finditer(text, after_its_type(word, text), last + 200)
    pieces = [piece for piece in after if piece.start() < last][:_MOST_WORDS]
    if word.kind == PASSWORD:
        is_cut = first > 0 and text[first - 1] > " " and text[first - 1].isascii()
        pieces += list(_PIECE.finditer(text, first, word.start))[is_cut:][-4:]
    for piece in pieces:
        value = piece["quoted"] or trimmed(piece[0]).lstrip("(*:=")
        if _is_password_near(word, value, is_quoted=piece["quote"] in ('"', "'")):
            start = piece.start() + piece[0].index(value)
            yield start, start + len(value)


def _is_password_near(word: Word, value: str, is_quoted: bool) -> bool:
    if not re.search(r"\d|\w[!@#$%^&*]\w", value) or values.stands_in(value):
        return False
    if re.search(r"[/<>\\]|\w\(|\bm(?:in|ax)=" if is_quoted else r"[=/()\[\]<>{}\\]|\*\*", value):
        return False
    if word.kind == PASSWORD:
        return values.is_password_like(value)
    # Beside a weaker word, an id or a name with digits in it is more likely.
    has_a_sign = re.search(r"[!@#$%^&*]", value)
    is_said_aloud = re.fullmatch(r"[A-Z]\w{7,19}", value) and not values.is_random(value)
    is_in_a_login = (
        word.kind in (LOGIN, SECRET) and is_said_aloud and len(re.findall(r"\d", value)) > 1
    )
    return values.is_strong_password(value) and bool(has_a_sign or is_in_a_login)


def in_table_with(word: Word, text: str) -> Iterator[Span]:
    """The cells beside it, and those under it where it is in the first row."""
    above, _, before = text[max(0, word.start - 1000) : word.start].rpartition("\n")
    if not word.is_last or word.kind in (LOGIN, HINT) or len(before) > 500:
        return
    start, above = word.start - len(before), above.rpartition("\n")[2]
    rows = text[start : word.end + 10_000].split("\n", 100)
    for bar in (bar for bar in "|\t," if bar in rows[0] and (bar != "," or ", " not in rows[0])):
        column, position = text.count(bar, start, word.start), start
        if len(rows[0].split(bar)[column].split()) > 4:
            continue
        for row in rows[:1] if above.count(bar) == rows[0].count(bar) else rows:
            if row.count(bar) != rows[0].count(bar):
                break
            cells = row.split(bar)
            for cell in cells[column + 1 :] if position == start else [cells[column]]:
                value = cell.strip(" `*\"'\r")
                is_password = word.kind != KEY and values.is_password_like(value)
                is_a_cell = not re.search(r'["{}]', value)  # and no piece of JSON on one line
                if (
                    (is_password or is_key(value, word))
                    and is_a_cell
                    and not values.stands_in(value)
                ):
                    yield position + row.index(value), position + row.index(value) + len(value)
            position += len(row) + 1
