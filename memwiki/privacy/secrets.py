"""Keys, tokens and passwords, known by their shape or by the name they are assigned to."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

REDACTED = "[redacted]"

_KEY_BLOCK = r"-----{} [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----"
_KEY_START, _KEY_END = (re.compile(_KEY_BLOCK.format(word)) for word in ("BEGIN", "END"))
_KEY_BODY = re.compile(r"(?:(?:\s|\\[nr])*+(?:[A-Za-z0-9+/=]{16,}+|[\w-]{4,20}: \S++))++")
_TOKENS = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"sk-(?:(?:ant|proj|or-v1|svcacct|admin)-[\w-]{16,}|(?=[\w-]{0,40}[0-9A-Z])\w[\w-]{19,})"
    r"|[sr]k_(?:live|test)_\w{10,}|whsec_[\w+/]{20,}|gh[pousr]_\w{20,}|github_pat_\w{20,}"
    r"|gl(?:pat|rt|dt)-[\w-]{16,}|xox[a-z]-[\w-]{10,}|xapp-\d-[\w-]{10,}"
    r"|(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b|AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}"
    r"|(?:npm|hf|gsk|r8|sbp|dop_v1|shpat|shpss|lin_api|ntn)_[A-Za-z0-9]{28,}"
    r"|(?:xai|pplx)-[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,}|dckr_pat_[\w-]{20,}|dapi[0-9a-f]{32}"
    r"|SG\.[\w-]{16,}\.[\w-]{16,}|hv[sb]\.[\w-]{24,}|AGE-SECRET-KEY-1\w{40,}"
    r"|eyJ[\w-]{8,2000}\.eyJ[\w-]{4,}\.[\w-]*|\d{8,10}:AA[\w-]{30,}"
    r"|hooks\.slack\.com/services/[\w/]{20,}|discord(?:app)?\.com/api/webhooks/[\w/-]{20,}"
    r")",
    re.ASCII,
)
_LONG_WORD = re.compile(r"[_.:/-][\w+/-]{10}|A[A-Z0-9]{19}|AIza|dapi")
_COMMAND, _HEADER = "a password on a command line", "an authorization header"
_PLACES = (
    (
        "://",
        "a password in a URL",
        r"://[^\s/:@]{0,200}:(?P<value>[^\s/]{1,200}|[^\s@]{1,200})@[\w\[]",
    ),
    ("://", "a token in a URL", r"://(?P<value>[\w-]{24,200})@"),
    (
        "curl",
        _COMMAND,
        r"\bcurl\b.{0,300}? (?:-u|--user)[ =]?[\"']?[^\s:]{1,100}:(?P<value>[^\s\"']+)",
    ),
    ("mysql", _COMMAND, r"\bmysql\w*\b.{0,200}? -p[\"']?(?P<value>[^\s\"']{4,})"),
    ("sshpass", _COMMAND, r"\bsshpass -p ?[\"']?(?P<value>[^\s\"']+)"),
    ("</", "a password in XML", r"(?i)<(password|secret|api.?key)>(?P<value>[^<>]{1,500})</\1>"),
    ("earer ", _HEADER, r"\b[Bb]earer +(?P<value>(?=[\w+/=.~-]{0,99}\d)[\w+/=.~-]{12,})"),
    (
        "Basic ",
        _HEADER,
        r"\bBasic +(?P<value>(?=\w{0,99}[a-z][A-Z]\w{0,99}[a-z\d][A-Z])[A-Za-z\d+/]{12,}=*)",
    ),
    ("ization", _HEADER, r"(?i)authorization: (?:token|bearer|basic) +(?P<value>[\w+/=.~-]{16,})"),
)
"""A word that must be in the text, what is found, and how."""
_SECRET_NAME = (
    r"(?:api|access|private|secret|auth|account|signing|encryption|master|license)[ _-]?key"
    r"|pass(?:word|wd|phrase)|[_-]pass|pwd|secret|token|credentials?|_key"
)
_ASSIGNMENT = re.compile(
    rf"(?P<name>{_SECRET_NAME})(?P<suffix>(?:_[a-z\d]{{1,20}}){{0,3}})"
    r"(?:[\"'`*\\]{0,3}[ \t]{0,20}(?P<sign>=>|:=|[:=](?![=:]))[ \t]{0,20}(?:\*\* ?)?"
    r"|[\"'`]? (?P<verb>(?:is )?set to |changed to |is |was |to )?)"
    r"""(?:\\?(?P<quote>["'`])(?P<quoted>[^\n]{1,500}?)\\?(?P=quote)"""
    r"""|(?P<value>[^\s"'`]{1,4000}))""",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"\[redacted.*|\$\{?[A-Z_][A-Z\d_]*\}?|\$[a-z_]+|(?:\$[({]|[{<]).*|%\w+%?|%\(.*|\*+|[xX]{4,}"
    r"|\.\.\.|…|https?:.*|(?:~|\.{0,2})(?:/[a-z\d._-]+)+/?|[\[(][a-z_ ]*[\])]?"
    r"|(?i:(?:your|example)[a-z_ -]*|none|null|nil|true|false|str|string|undefined|required"
    r"|optional|redacted|pass(?:word)?)"
)
# Code that fetches a secret, or names its type, is not the secret.
_EXPRESSION = re.compile(
    r"[A-Za-z_][\w.]*(?:\(\)?|\([\w.]+\)?|\[)|[A-Za-z_]+(?:\.[A-Za-z_]+)+|[a-z\d_./-]+\.[a-z]{2,4}"
    r"|(?:Secret|Optional)[A-Z\[]\w+"
)
_VARIABLE = re.compile(r"[A-Z]+(?:_[A-Z]+)+")
_HINTS = ("pass", "pwd", "secret", "token", "key", "credential")
_MAY_HOLD_ONE = re.compile("|".join([*_HINTS, r"[_./:=-]\S", r"\S{20}", "basic ", "bearer "]))


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def find_secrets(text: str) -> Iterator[Secret]:
    yield from shaped_secrets(text)
    lowered = text.lower()
    if any(hint in lowered for hint in _HINTS):
        yield from _assigned_secrets(text)


def shaped_secrets(text: str) -> Iterator[Secret]:
    if "PRIVATE KEY" in text:
        yield from _private_keys(text)
    for found in _TOKENS.finditer(text) if _LONG_WORD.search(text) else ():
        if len(set(found[0][-12:].lower())) > 1:  # sk-xxxxxxxx is an example
            yield Secret(*found.span(), "an API key or token")
    for word, kind, pattern in _PLACES:
        for found in re.finditer(pattern, text) if word in text else ():
            is_port = word == "://" and re.match(r"\d+/", found["value"])
            if not _PLACEHOLDER.fullmatch(found["value"]) and not is_port:
                yield Secret(*found.span("value"), kind)


def _private_keys(text: str) -> Iterator[Secret]:
    position = 0
    while start := _KEY_START.search(text, position):
        end = _KEY_END.search(text, start.end(), start.end() + 20_000)
        end = end or _KEY_BODY.match(text, start.end())
        position = (end or start).end()
        if end:
            yield Secret(start.start(), position, "a private key")


def _assigned_secrets(text: str) -> Iterator[Secret]:
    position = 0
    while found := _ASSIGNMENT.search(text, position):
        group = "quoted" if found["quote"] else "value"
        value = found[group] if found["quote"] else found[group].rstrip(".,;:)]}*")
        position = found.end("name")
        if value and _is_secret(found, value):
            position = found.start(group) + len(value)
            yield Secret(found.start(group), position, f"a value of `{found['name'].lstrip('_-')}`")


def _is_secret(found: re.Match[str], value: str) -> bool:
    name, quoted = found["name"].lower(), found["quote"] in ('"', "'")
    is_password = "passw" in name or "phrase" in name or name in ("pwd", "_pass")
    if _PLACEHOLDER.fullmatch(value) and not (is_password and quoted and "pass" in value.lower()):
        return False
    is_argument = (
        found.string[max(0, found.start() - 40) : found.start()]
        .rstrip("abcdefghijklmnopqrstuvwxyz_ ")
        .endswith(("(", ","))
    )
    names_a_variable = _VARIABLE.fullmatch(value) or (
        is_argument and re.fullmatch(r"[a-z_]+", value)
    )
    if not quoted and len(value) < 60 and (_EXPRESSION.fullmatch(value) or names_a_variable):
        return False
    if name == "_key" or found["suffix"]:  # `sort_key` and `token_limit` are not secrets by name
        least = 8 if is_password or "secret" in name else 16
        return (
            bool(found["sign"])
            and len(value) >= least
            and _looks_random(value)
            and not _is_label(value)
        )
    # `token: expired` is prose, but `token=abc` and a quoted value are assignments.
    assigned = bool(found["sign"] and (found["quote"] or "=" in found["sign"]))
    if is_password and (assigned or (found["verb"] and found["quote"] and "_" not in value)):
        return True
    if is_password and found["sign"]:
        rest = found.string[found.end() : found.end() + 2]
        return len(value) > 3 and (not value.isalpha() or not re.match(r" \w", rest))
    if value.isdigit() or " " in value:
        return assigned and len(value) >= 12 and value.isdigit()
    if assigned:
        return len(value) >= 12 or (len(value) >= 6 and (_looks_random(value) or "secret" in name))
    if found["sign"]:
        return len(value) >= 8 and _looks_random(value)
    return (
        len(value) >= (6 if is_password else 20) and _looks_random(value) and not _is_label(value)
    )


def _is_label(value: str) -> bool:
    """A short commit hash, a version, a ticket, or words with separators between them."""
    words = r"[\w.]+(?:-[a-z]+)+|[a-z]+(?:[_:/.-](?:[a-z]+\d?|\d{1,8}))+"
    return bool(re.fullmatch(rf"[0-9a-f]{{7,12}}|[A-Z]+-?\d+|v?[\d.]+|{words}", value[:200]))


def _looks_random(value: str) -> bool:
    mixed_case = len(re.findall(r"[a-z][A-Z]", value)) >= 4
    return mixed_case or (any(map(str.isdigit, value)) and any(map(str.isalpha, value)))


def redact_secrets(text: str, patterns: Iterable[re.Pattern[str]] = ()) -> str:
    if not patterns and not _MAY_HOLD_ONE.search(text.lower()):
        return text
    spans = [(secret.start, secret.end) for secret in find_secrets(text)]
    spans += [found.span() for pattern in patterns for found in pattern.finditer(text) if found[0]]
    kept, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            kept += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join([*kept, text[position:]])
