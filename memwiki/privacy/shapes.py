"""Secrets that show what they are by their own form, wherever they stand."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memwiki.privacy.values import is_random, is_strong_password, stands_in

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
    r"|eyJ[\w-]{8,2000}\.eyJ[\w-]{4,}\.[\w-]*|(?:bot)?\d{8,10}:AA[\w-]{30,}"
    r"|\$(?:2[aby]|argon2\w*|apr1|[56y])\$[\w$./=,+-]{30,}|[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}"
    r"|hooks\.slack\.com/services/[\w/]{20,}|discord(?:app)?\.com/api/webhooks/[\w/-]{20,}"
    r")",
    re.ASCII,
)
_SHORTEST_TOKEN = 15
_IN_AN_ADDRESS = (
    r"://[^\s/:@]{0,200}:(?P<value>[^\s/]{1,200}|[^\s@]{1,200})@[\w\[]",
    r"://(?P<value>[\w-]{24,200})@",
    r"(?<![\w:/.-])[\w.-]{1,60}:(?P<value>[^\s/]{1,200})@(?:tcp|unix)\(",
)
_PGPASS = re.compile(r"(?<![\w.*-])[\w.*-]{1,100}:543\d:[\w*-]+:[\w*-]+:([^\s'\"`]+)")
_BEFORE_A_HOST = re.compile(r"(?<![\w/.-])\w{1,60}[:/]([^\s/:]{6,200})@(?://)?[a-z]", re.ASCII)


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def has_a_token(run: str) -> bool:
    return len(run) >= _SHORTEST_TOKEN and bool(_TOKENS.search(run))


def shaped_secrets(text: str, runs: Iterable[str] | None = None) -> Iterator[Secret]:
    """`runs` are the parts of the text between its spaces, less any that are known to be plain."""
    if "PRIVATE KEY" in text:
        yield from _private_keys(text)
    for found in _TOKENS.finditer(text) if runs is None or any(map(has_a_token, runs)) else ():
        if len(set(found[0][-12:].lower())) > 1 and not found[0].endswith("EXAMPLE"):
            yield Secret(*found.span(), "an API key or token")
    for found in _PGPASS.finditer(text) if ":543" in text else ():
        if not stands_in(found[1]):
            yield Secret(*found.span(1), "a password")
    if "@" in text:
        yield from _in_addresses(text)


def _in_addresses(text: str) -> Iterator[Secret]:
    for pattern in _IN_AN_ADDRESS:
        for found in re.finditer(pattern, text):
            if not stands_in(found["value"]) and not re.match(r"\d+/", found["value"]):  # a port
                yield Secret(*found.span("value"), "a password in a URL")
    for found in _BEFORE_A_HOST.finditer(text):
        if (is_strong_password(found[1]) or is_random(found[1])) and not stands_in(found[1]):
            yield Secret(*found.span(1), "a password before a host")


def _private_keys(text: str) -> Iterator[Secret]:
    position = 0
    while start := _KEY_START.search(text, position):
        end = _KEY_END.search(text, start.end(), start.end() + 20_000)
        end = end or _KEY_BODY.match(text, start.end())
        position = (end or start).end()
        if end:
            yield Secret(start.start(), position, "a private key")
