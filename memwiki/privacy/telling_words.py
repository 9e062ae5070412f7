"""The words that say of a value nearby that it is a secret, or that it is none."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from memwiki.text.words import name_parts

PASSWORD, SECRET, LOGIN, KEY, HINT = "password", "secret", "login", "key", "hint"
"""From the most telling to the least. Each needs a value that looks more like a secret."""

_OF_A_SECRET_KEY = (
    *("api", "access", "private", "secret", "auth", "account", "signing", "encryption"),
    *("master", "license", "licence", "app", "admin", "client"),
)
_ANYWHERE = {
    PASSWORD: r"pass(?:word|wd|phrase|code|wort)"
    r"|pass(?<=[a-z]pass)(?<!bypass|ompass|urpass)(?![a-z])|masterauth"
    r"|identified (?:with \w+ )?by|kennwort|wachtwoord|contraseña|mot de passe|lösenord|hasło"
    r"|(?:recovery|seed) phrase|mnemonic|şifre|парол|密码|密碼|口令|パスワード|비밀번호",
    SECRET: rf"(?:{'|'.join(_OF_A_SECRET_KEY)})[ _.-]?keys?|secret(?!ar)|token(?!i[sz])|bearer"
    r"|authorization|schlüssel|klucz|sleutel|nyckel|ключ|токен|секрет|密钥|秘钥|令牌|トークン"
    r"|シークレット|토큰|apiキー|api 키",
    LOGIN: r"credential|log(?:ged |s | |-)?[io]n(?![a-z])|sign[ -]?in(?![a-z])|authenticat"
    r"|securestring|connect(?:ion)?(?=\()|keystore|zugangsdaten|логин",
    KEY: r"cipher|crypt|fernet|unseal",
    HINT: r"cookie|hooks?(?![a-z])|session[_-]?id|sessid|signature|キー",
}
_AS_A_WORD = {
    PASSWORD: r"pass|pwd?|pin|psk|mdp|senha|clave|parola",
    SECRET: r"pat|hmac|clé|chave|chiave|jeton",
    LOGIN: r"creds?|auth|user(?:name)?|admin|root",
    KEY: r"keys?|jwt|sign|seed|t?otp|2fa",
    HINT: r"sig|salt|pepper|sid|session|basic|dsn",
}
_KINDS = [
    (kind, re.compile(f"{_ANYWHERE[kind]}|(?P<word>{_AS_A_WORD[kind]})")) for kind in _ANYWHERE
]
_ANY = re.compile("|".join([*_ANYWHERE.values(), *_AS_A_WORD.values()]))
_STARTS_A_PHRASE = (
    *_OF_A_SECRET_KEY,
    *("identified", "recovery", "seed", "mot", "log", "logs", "logged", "sign"),
)
_LONGEST_PHRASE = 40
_PUBLIC = re.compile(
    r"sha|md|blake|hash(?:e[sd])?|digest|checksum|integrity|commits?|rev(?:ision)?|fingerprint"
    r"|thumbprint|etag|nonce|[ug]u?ids?|ulid|ids?|kid|arn|name|version|cursor|trace|public|pub"
    r"|publishable|cache|sort|primary|foreign|partition|idempotency|dedupe?|lookup|object|row|page"
    r"|next|continuation|gpg|pgp|rsa|ed|request|image|container"
)
_NAME_BEFORE, _NAME_AFTER = re.compile(r"(?a)[\w.-]*\Z"), re.compile(r"(?a)\w*(?:[.-]\w+)*")


class Word(NamedTuple):
    kind: str
    start: int
    end: int
    """Both are of the whole name that it is part of."""
    is_last: bool
    """In that name. `token_limit` is about a token, and is none."""


def says_public(words: str) -> bool:
    """Whether they name a hash, an id, or a key of the kind that is no secret."""
    return any(_PUBLIC.fullmatch(part.lower()) for part in name_parts(words))


def _stands_alone(text: str, start: int, end: int) -> bool:
    """As a word, or as a part of a name such as `dbPass`."""
    before, first, last, after = (
        text[start - 1 : start],
        text[start],
        text[end - 1],
        text[end : end + 1],
    )
    begins = not before.isalpha() or not before.isascii() or (before.islower() and first.isupper())
    return begins and (
        not after.isalpha() or not after.isascii() or (last.islower() and after.isupper())
    )


def _known_words(text: str, first: int, last: int) -> Iterator[tuple[int, int, str]]:
    lowered = text[first:last].replace("İ", "I").lower()  # which keeps every offset
    for found in _ANY.finditer(lowered):
        kind, known = next(
            (k, m) for k, words in _KINDS if (m := words.match(lowered, found.start()))
        )
        start, end = first + known.start(), first + known.end()
        is_a_verb = known[0] == "pin" and text[start:end] != "PIN"
        if not known["word"] or (_stands_alone(text, start, end) and not is_a_verb):
            yield start, end, kind


@lru_cache(maxsize=20_000)
def may_tell(run: str) -> bool:
    if "/" in run:  # paths share their parts
        return any(map(may_tell, run.split("/")))
    return run.lower().endswith(_STARTS_A_PHRASE) or any(_known_words(run, 0, len(run)))


def _places(text: str, runs: Iterable[str]) -> list[tuple[int, int, str]]:
    """A long list of alternatives is slow to search for, and most runs of text have been seen."""
    places: dict[int, tuple[int, int, str]] = {}
    for run in filter(may_tell, runs):
        reach = _LONGEST_PHRASE if run.lower().endswith(_STARTS_A_PHRASE) else 1
        at = text.find(run)
        while at >= 0:
            for place in _known_words(text, at, at + len(run) + reach):
                if place[0] < at + len(run):
                    places[place[1]] = min(place, places.get(place[1], place))
            at = text.find(run, at + len(run))
    return sorted(places.values())


def telling_words(text: str, runs: Iterable[str]) -> Iterator[Word]:
    """`runs` are the parts of the text between its spaces, less any that are known to be plain."""
    for start, end, kind in _places(text, runs):
        before = text[max(0, start - 40) : start]
        head = "".join(_NAME_BEFORE.findall(before)[:1])
        tail = "".join(_NAME_AFTER.findall(text[end : end + 60])[:1])
        # Of a plain key or token, what stands before it says which kind it is.
        about = {"key": before.rpartition("\n")[2], "token": head or "".join(before.split()[-1:])}
        if "arn:" in text[max(0, start - 80) : start].rpartition(" ")[2]:
            continue
        if not says_public(f"{about.get(text[start:end].lower().removesuffix('s'), '')} {tail}"):
            yield Word(kind, start - len(head), end + len(tail), not re.search("[A-Za-z]{2}", tail))
