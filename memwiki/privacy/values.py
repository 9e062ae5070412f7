"""What a value looks like, apart from what stands near it."""

import re

from memwiki.text.words import name_parts

_SAYABLE = re.compile(r"(?i)(?=.*[aeiouy])(?!.*(?:[^aeiouy]{5}|[aeiou]{4}|q[^u]|[jvwxzq]{2})).{3,}")
_HEX = re.compile(r"(?:0x)?[0-9a-f]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_TOKEN = re.compile(r"[\w+/.~:|$!%-]+=*", re.ASCII)
_IN_GROUPS = re.compile(r"(?=.*\d)(?=.*[A-Z])[A-Z\d]{4,6}(?:-[A-Z\d]{4,6}){3,}")
_STAND_IN = re.compile(
    r"\[redacted.*|\W*|(?:\$[({]|[{<]|[#%]\{|%\().*|%\w+%?|\$[A-Z_][A-Z\d_]*|\$[a-z_]+\d?"
    r"|\$[A-Za-z]+(?:[:.][\w.]+)?|[\[(][A-Za-z_ -]*[\])]?|__[A-Z_]+__|@[A-Za-z_.]+@?"
    r"|.*(?:[xX*•]{4}|\.\.\.|…).*|(.)\1+"
    r"|(?i:(?:.*[_ -])?(?:your|example|placeholder|dummy|fake|replace)(?:[_ -].*)?|.*[_-]here"
    r"|.*example(?:key)?|change[_-]?me|todo|tbd|none|null|nil|true|false|undefined|required"
    r"|optional|redacted|hidden|masked|str|string|text|bytes|bool(?:ean)?|pass(?:word)?|secret"
    r"|token)"
)
_PLACE = re.compile(
    r"(?:[a-z][\w+]*:)?//.*|(?:~|\.{0,2})(?:/[a-z\d._-]*)+|[\w./-]*[a-z\d]\.(?:[a-z]{2,4}|p12)"
    r"|(?:[a-z_.-]{3,}/){2}.*"
    r"|[a-z\d_.-]+(?:/[a-z\d_.#-]+)+|(?:arn|vault|ref\+\w+|env|file):.*|\S+@[\w-]+(?:\.[a-z]+)+"
)
_CODE = re.compile(
    r"[&*!]?[A-Za-z_][\w.:]*(?:\(\)?|\([\w.]+\)?|\[|[<{].*|\[[A-Za-z\]]+)|\w+(?:\.\w+)+\(.*"
    r"|[&*]?[A-Za-z_]+(?:(?:\??\.|::|->)[A-Za-z_]\w*)+!?|[A-Z][A-Z\d]*(?:_[A-Z\d]+)+|![A-Za-z]+"
    r"|[A-Za-z][a-z]+\d*(?:[A-Z][a-z]+\d*)*(?:Key|Token|Secret|Password|Str|String)"
    r"|[A-Z]+(?:_[A-Z]+)+=.*|[a-z]+(?:\|[a-z]+(?::\w+)?)+"
    r"|[A-Za-z_]+\((?:[a-z_]+=|[A-Z][a-z]+\().*"
)
_TYPE = re.compile(
    r"[\[:&*]*(?:(?i:string|str|text|u?int(?:8|16|32|64|128)?|integer|bigint|number|float(?:32|64)?"
    r"|double|bool(?:ean)?|byte(?:s|array)?|dict|list|object|unknown|[iu]size|data|date(?:time)?"
    r"|(?:uu)?id|json)|[A-Z][A-Za-z\d]*(?:String|Array|Buffer|Bytes|Hash|Input|Payload|Field|Type))"
    r"[\]!?]*"
)
_LABEL = re.compile(
    r"[A-Z]+(?:-\d+[A-Z]?)+|"
    r"[0-9a-f]{7,12}|[A-Z]+[-_]?\d+|[#v~^]?[\d.,:_/+-]+(?:[A-Za-z]{1,3}|%|T[\d:.]+Z?)?"
    r"|--?[a-z][\w-]*|[\w.]+(?:-[a-z]+)+|[a-z]+\d?(?:[_:/.-](?:[a-z]+\d?|v?\d{1,8}))+"
    r"|[\w-]+[@-]v?\d+(?:\.\d+)+|[\w-]+@v\d+|[A-Za-z]{1,7}\d[a-z]{0,2}|[A-Za-z-]+[?*+]"
    r"|[a-z][a-z\d-]*#\d+|\*+[A-Za-z]+\**"
    r"|(?i:(?:sha|aes|rsa|hmac|base|utf|x|ed|[ehpr]s|pbkdf|argon|o?auth|u?int)[-_]?\d+[\w-]*)"
)
_NAME = re.compile(
    r"[A-Za-z][a-z]+\d{0,5}(?:V\d|[A-Z][a-z]+)*[A-Z][a-z]+|[a-z\d]+(?:_[a-z\d]+)*_[a-z]+"
)


def _sayable_share(value: str) -> float:
    words = (part for part in name_parts(value) if part.isupper() or part[1:].islower())
    return sum(len(word) for word in words if _SAYABLE.match(word)) / len(value)


def is_hex(value: str) -> bool:
    """A hash, a UUID or a key: only what stands near it can tell."""
    return bool(_HEX.fullmatch(value)) and len(set(value)) > 5


def is_random(value: str, shortest: int = 16) -> bool:
    """Little of it can be said aloud, unlike even the longest name in a program."""
    value = value[:300]
    if len(value) < shortest or len(set(value)) < 8 or not _TOKEN.fullmatch(value):
        return False
    longest = max(re.split(r"[_.:/|-]", value), key=len)
    if len(longest) >= shortest:  # words may stand before it
        is_strewn = len(re.findall(r"[A-Za-z]\d+(?=[A-Za-z])", longest)) >= 3  # with digits
        is_unsayable = is_strewn or _sayable_share(longest) < 0.62
        return is_unsayable and len(set(longest)) > 7 and not longest.isdigit()
    if _IN_GROUPS.fullmatch(value):
        return True
    is_varied = len(longest) >= 8 or not (value.islower() or value.isupper())
    is_known = _LABEL.fullmatch(value) or _PLACE.fullmatch(value)
    return is_varied and not is_known and _sayable_share(value) < 0.4


def stands_in(value: str) -> bool:
    """A placeholder, a type, or a variable that a shell or a template fills in."""
    return bool(_STAND_IN.fullmatch(value[:200]))


def is_a_place(value: str) -> bool:
    """A path or an address, which says where the secret is."""
    return bool(_PLACE.fullmatch(value[:300]))


def is_code(value: str) -> bool:
    """A call, an attribute, or the name of a constant or a type."""
    is_too_random = re.search(r"\d", value) and is_random(value, 20)
    return bool(_CODE.fullmatch(value[:200]) or _TYPE.fullmatch(value[:200])) and not is_too_random


def is_harmless(value: str) -> bool:
    return stands_in(value) or is_a_place(value) or is_code(value)


def is_password_like(value: str) -> bool:
    """Letters with digits or signs, in no form that versions, tickets and names have."""
    if not 6 <= len(value) <= 200 or " " in value or not re.search("[A-Za-z]", value):
        return False
    if is_a_place(value) or is_code(value) or _LABEL.fullmatch(value):
        return False
    is_spiced = re.search(r"\d|[!@#$%^&*?+~]", value) and not _NAME.fullmatch(value)
    return bool(is_spiced) or is_random(value, 10)


def is_strong_password(value: str) -> bool:
    """As a form demands one. It needs less to tell of it than other passwords do."""
    has_all = all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", r"[\d!@#$%^&*]"))
    return has_all and len(value) >= 8 and is_password_like(value)
