"""E-mail addresses, phone numbers, card numbers and user names."""

import re
from collections.abc import Container, Iterator

EMAILS, PHONES, CARDS, USER_NAMES = "emails", "phones", "cards", "userNames"

_EMAIL = re.compile(
    r"(?<![\w.+%\\-])(?<!ssh )(?<!sftp )(\w[\w.+%'-]{0,63})"
    r"@((?:[\w-]{1,63}\.){1,6}[^\W\d_]{2,24})\b(?!\(|:[\w~/]*/|:\w+\.git)"
)
_NOBODYS_NAME = re.compile(
    r"git|hg|(?:no-?|do-?not-?)reply|user(?:name)?|you|name|email|root|ubuntu|ec2-user"
)
_NOBODYS_HOST = re.compile(
    r"(?:.*\.)?(?:example(?:\.\w+)?|test|invalid|localhost|local|internal|(?:your)?domain\.\w+)"
    r"|openssh\.com|(?:self|this|cls)\..*"
    r"|.*\.(?:png|jpe?g|svg|webp|gif|[jt]sx?|json|css|md|ya?ml|service|socket|timer|txt|py|patch)"
)
_USER_IN_A_PATH = re.compile(r"(?:/-home-|/-Users-|--Users-|/run/media/)([a-zA-Z][\w.]{1,30})")
"""In the folder of an agent's transcripts, and under a mounted disk."""
_USER_IN_A_PROMPT = re.compile(
    r"(?<![\w.@-])(?!git@|root@|user@)[a-z][\w.-]{1,30}(?=@[\w-]+:(?:~|/\S*[$#] ))"
)
_SIX_DIGITS = re.compile(r"\d\d[ .)-]*\d\d[ .-]*\d\d")
_PHONE = re.compile(
    r"(?<![\w.+/=:-])(?:(?P<world>\+[1-9]\d{0,2}(?:[ .-]?\(\d{1,4}\))?(?:[ .-]?\d){6,12})"
    r"|(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d(?P<gap>[.-]))[2-9]\d\d(?(gap)(?P=gap)|[ .-])\d{4})"
    r"(?![\w%]|[.:-]\d)"
)
_CALLED = re.compile(
    r"(?i)\b(?:(?:tele)?phone|tel|mobile|cell|fax|whatsapp|sms|call|text|telefon|téléphone|handy)"
    r"(?:[ _]?(?:number|no|me|him|her|them|us|is|at|on))*[\"'*]*[.:= ]+[\"'*]*"
    r"(\(?\d(?:[ ./)-]{0,2}\d){8,13})(?![\w%]|[.:-]\d)"
)
_CARD = re.compile(
    r"(?<![\w.-])(?:[3-6]\d|2[2-7])\d\d([ -]?)\d{4,6}(?:\1\d{3,5}){1,3}(?![\w]|[.-]\d)"
)
_OF_A_CARD = re.compile(r"(?i)card|visa|amex|\bcc\b|\bpan\b|karte|carte|tarjeta")


def personal_data(text: str, allowed: Container[str] = ()) -> Iterator[tuple[int, int]]:
    if ("@" in text or "/" in text) and USER_NAMES not in allowed:
        yield from (found.span(1) for found in _USER_IN_A_PATH.finditer(text))
        yield from (
            (found.span() for found in _USER_IN_A_PROMPT.finditer(text)) if "@" in text else ()
        )
    if "@" in text and EMAILS not in allowed:
        for found in _EMAIL.finditer(text):
            is_nobodys = _NOBODYS_NAME.fullmatch(found[1].lower()) or _NOBODYS_HOST.fullmatch(
                found[2].lower()
            )
            if not is_nobodys and not re.match(r"v?\d+\.\d", found[2]):  # name@1.2.3-beta
                yield found.span()
    if not _SIX_DIGITS.search(text):
        return
    if PHONES not in allowed:
        yield from (found.span() for found in _PHONE.finditer(text) if _is_a_phone(found[0]))
        yield from (found.span(1) for found in _CALLED.finditer(text) if _is_a_phone(found[1]))
    if CARDS not in allowed:
        yield from (found.span() for found in _CARD.finditer(text) if _is_a_card(found))


def _is_a_phone(number: str) -> bool:
    is_other = re.match(r"\d{4}-\d\d-\d\d|\+?\d+\.\d+$|\d+(?:\.\d{1,3}){3}$", number)
    is_other = is_other or re.fullmatch(r"1\d{9}(?:\d{3})?|\+\d{9}", number)  # an epoch, a count
    return not is_other and 9 <= len(re.findall(r"\d", number)) <= 15


def _is_a_card(found: re.Match[str]) -> bool:
    """One number in ten passes the check, so an id needs a word or a card's groups as well."""
    number = re.sub(r"\D", "", found[0])
    doubled = (sum(divmod(int(digit) * (1 + n % 2), 10)) for n, digit in enumerate(number[::-1]))
    is_told = found[1] or _OF_A_CARD.search(
        found.string, max(0, found.start() - 60), found.end() + 30
    )
    is_plain = len(number) == 16 and number[0] in "45"
    return 14 <= len(number) <= 19 and not sum(doubled) % 10 and bool(is_told or is_plain)
