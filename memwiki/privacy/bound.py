"""Values that code, a config file or a command line gives to a telling name."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress

from memwiki.privacy import values
from memwiki.privacy.telling_words import HINT, KEY, LOGIN, PASSWORD, SECRET, Word

Span = tuple[int, int]

_VALUE = (
    r"""(?:(?:\w{1,8}|\[\]byte)?[(\[]?[@bfru]?\\?(?P<quote>["'`])(?P<quoted>[^\n]{1,500}?)"""
    r"""\\?(?P=quote)|(?P<bare>(?:(?!\\n|&\w+=|</|;\w+[ =]|\}http)[^\s"'`]){1,4000}))"""
)
_TYPE = r"(?:\??: *&?[\w.<>\[\]|' ]{1,30}?(?:[?!](?= =))?| +string|\[\d*\])(?= *=)"
_SIGN = r"=>|[:?]=|:-|[:=：](?![=:?+])|<-|\|\||\?\?|(?<=\) )or\b|(?<=\w)>"
_UNDER_ANOTHER_KEY = (
    r"""(?:[ ]\{(?:\s+(?!default)\w+ *=.*){0,3})?[\s,]{1,40}(?:- )?["']?(?:[vV]alue|default)["']?"""
)
_BOUND = re.compile(
    rf"""["'`*\\\])]{{0,4}}(?:(?:{_UNDER_ANOTHER_KEY}|{_TYPE})?[ \t]*(?P<sign>{_SIGN})"""
    r"""|(?<=["']) *(?P<comma>,)(?: *default=)?|(?P<call>(?=\(["']))|[ \t])"""
    rf"(?:[ \t]*[|>]-?\n)?(?:[ \t]|\*\*|\n(?=[ \t]))*{_VALUE}"
)
_FLAG = re.compile(
    rf"""-(?<!\S-)(?:(?P<user>[uU]|-user|-auth|a)[ =]?["']?[^\s:%"']{{1,100}}[:%]"""
    rf"|(?P<letter>[pPawNk])[ =]?){_VALUE}"
)
_TAKES_A_PASSWORD = re.compile(
    r"\b(?:login|sshpass|mysql\w*|mariadb|redis-cli|mongo\w*|ldap\w+|sqlcmd|unzip|7z)\b"
)
_ANNOTATION = re.compile(r"[?!]?: *\[*[A-Z][A-Za-z]*(?:\d{1,3}[A-Z][A-Za-z]+)?[\]!?]*(?![^\s,;)])")
_DECLARES = re.compile(
    r"(?:\b(?:val|var|let|const|pub|readonly) |\$"
    r"|\b(?:type|input|interface|struct|class) \w+[^{}\n]*\{[^{}]*)\Z"
)
_NETRC = re.compile(r"\bmachine \S+ login \S+ $")
_NAMES_A_PROMPT = re.compile(r"(?i)\D*(?:pass|secret|pwd)\D*")


def trimmed(value: str) -> str:
    return value.rstrip(".,;:)]}>*\\")


def is_key(value: str, word: Word) -> bool:
    """Beside a weak word, a UUID or a short hash is an id."""
    if values.is_hex(value.rpartition("-")[2]) or values.is_hex(value):
        return word.kind in (PASSWORD, SECRET) or (len(value) >= 32 and "-" not in value)
    return values.is_random(value)


def _line_before(word: Word, text: str) -> str:
    return text[max(0, word.start - 300) : word.start].rpartition("\n")[2]


def _span_of(found: re.Match[str]) -> Span:
    if found["quote"]:
        return found.span("quoted")
    return found.start("bare"), found.start("bare") + len(trimmed(found["bare"]))


def bound_to(word: Word, text: str) -> Iterator[Span]:
    """By an assignment, a default, an argument or a flag, in whatever language."""
    if found := _BOUND.match(text, word.end):
        start, end = _span_of(found)
        if start >= after_its_type(word, text) and _is_secret(word, found, text[start:end]):
            yield start, end


def after_its_type(word: Word, text: str) -> int:
    """Where a name is declared, what follows its colon is a type, whatever it is called."""
    found = _ANNOTATION.match(text, word.end)
    is_declared = found and _DECLARES.search(text, max(0, word.start - 1000), word.start)
    return found.end() if found and is_declared else word.end


def _is_secret(word: Word, found: re.Match[str], value: str) -> bool:
    name = found.string[word.start : word.end]
    if values.stands_in(value) or (found["quote"] in (None, "`") and values.is_code(value)):
        return False
    if values.is_a_place(value) and not values.is_random(value):
        return False
    if name.lower() == "pass" and not found["sign"]:  # the verb
        return False
    is_setting = name.startswith("-") or (name.isupper() and "_" in name)
    if not (found["sign"] or found["quote"] or is_setting):
        return word.is_last and _follows_as_one(word, found, value)
    if word.kind == LOGIN and not re.search("(?i)auth|cred", name):
        return False
    if is_key(value, word):
        return True
    if word.kind in (KEY, HINT, LOGIN):
        return word.is_last and name.isupper() and values.is_strong_password(value)
    is_telling = word.is_last or word.kind == PASSWORD or "SECRET" in name
    return (is_telling and values.is_password_like(value)) or (
        word.is_last and _is_plain_password(word, found, value)
    )


def _follows_as_one(word: Word, found: re.Match[str], value: str) -> bool:
    """After a space alone, as in a header, a `.netrc` or a server's config."""
    text = found.string
    if (name := text[word.start : word.end].lower()) == "basic":
        with suppress(ValueError):
            return bool(re.fullmatch(rb"[!-~]+:[ -~]+", b64decode(value + "==", validate=False)))
    if word.kind != PASSWORD:
        return name in ("bearer", "auth") and len(value) >= 8 and values.is_password_like(value)
    before = _line_before(word, text)
    is_a_directive = name in ("requirepass", "masterauth") and not before.strip()
    return is_a_directive or bool(_NETRC.search(before)) or values.is_password_like(value)


def _is_plain_password(word: Word, found: re.Match[str], value: str) -> bool:
    """Words, or digits alone, are a secret only where nothing else can be meant."""
    name, is_set = found.string[word.start : word.end], bool(found["sign"])
    if word.kind != PASSWORD and not name.lower().endswith(("secret", "secret_key", "secretkey")):
        return is_set and value.isdigit() and len(value) >= 12
    if len(value) < 4 or values.is_code(value) or found["comma"]:
        return False
    if value.isdigit() and _line_before(word, found.string).endswith(("string ", "bytes ")):
        return False  # the number of a protobuf field
    if _NAMES_A_PROMPT.fullmatch(value) and (" " in value or not name.isupper()):
        return False
    if re.search(r"(?<![a-z])pass$", name) and not re.match("(?i)db|smtp|mail|admin|user", name):
        return is_set and value.isalnum() and not value.isalpha()  # tests pass, too
    if found["quote"] in ('"', "'"):
        is_sentence = " " in value and value[0].isupper()
        return not is_sentence and (is_set or found["call"] is not None or not name.islower())
    return not found["quote"] and _is_a_settings_line(word, found, value)


def _is_a_settings_line(word: Word, found: re.Match[str], value: str) -> bool:
    """With no quotes, a word in code is a variable, and in prose just a word."""
    text = found.string
    before, name = _line_before(word, text), text[word.start : word.end]
    if found["bare"].endswith((",", ")")) or re.search(r"[(,] ?$", before):
        return False
    if name.startswith("-"):  # prose may go on after a flag's name
        is_in_a_command = re.search(r" --?\w", before) and len(value) >= 8
        return bool(found["sign"] or is_in_a_command) or not value.replace("-", "").isalpha()
    if found["sign"] == ">" or (found["sign"] == "=" and "= " not in found[0]):
        return found["sign"] == "=" or text.startswith("</", found.end())
    if not found["sign"] or "\n" in found[0].rpartition(found["sign"])[2]:
        return False
    fills_the_line = not before.strip(" \t-") and text[found.end() : found.end() + 1] in "\r\n"
    is_variable = re.fullmatch(r"[A-Za-z_]+;?", found["bare"]) and not value.islower()
    return not is_variable and (fills_the_line or not re.fullmatch(r"[^\W\d]+(?:-\w+)*", value))


def after_flags(text: str) -> Iterator[Span]:
    """One letter may as well mean a port or a path, so the value or the program must tell."""
    for found in _FLAG.finditer(text):
        start, end = _span_of(found)
        value, before = text[start:end], text[max(0, found.start() - 200) : found.start()]
        command = re.split(r"[\n|;&`]", before.replace("\\\n", " "))[-1]
        # After a space, MySQL takes the word for a database, and asks for the password.
        if values.is_harmless(value) or (
            "mysql" in command and found[0][2] == " " and value.islower()
        ):
            continue
        if _TAKES_A_PASSWORD.search(command) or (found["user"] and "curl" in command):
            is_secret = len(value) > 3 and value[0] != "-" and not value.isdigit()
            is_secret &= found["letter"] not in ("P", "w", "N", "k") or not value.isalpha()
        else:
            is_secret = values.is_strong_password(value) and not re.search("[=/:]", value)
        if is_secret and command.strip():
            yield start, end
