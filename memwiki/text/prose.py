"""Sentences, and text cut or counted for people to read."""

import re
from collections.abc import Callable

# People often start a sentence in lower case, and its neighbour must not be quoted with it.
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)\s+|(?<=[。！？])")


def sentences(text: str) -> list[str]:
    return [sentence for sentence in SENTENCE_END.split(text) if sentence]


def without_sentences(text: str, goes: Callable[[str], bool]) -> str:
    """Nothing is left where what has to go runs over several."""
    if not goes(text):
        return text
    lines = (" ".join(s for s in sentences(line) if not goes(s)) for line in text.splitlines())
    return "" if goes(kept := "\n".join(lines)) else kept


def shorten(text: str, length: int) -> str:
    """Cut at a word, leaving no code span open."""
    if len(text) <= length:
        return text
    cut = text[: length - 1]
    if " " in cut[length // 2 :]:
        cut = cut.rsplit(" ", 1)[0]
    if cut.count("`") % 2:
        cut = cut[: cut.rindex("`")]
    return cut.rstrip(" ,;:.-(\\") + "…"


def without_middle(text: str, length: int) -> str:
    """Cut between words, with a mark that says how much is gone."""
    if len(text) <= length:
        return text
    half = max(0, length - 36) // 2
    head = text[:half].rsplit(None, 1)[0] if " " in text[half // 2 : half] else text[:half]
    tail = text[len(text) - half :]
    tail = tail.split(None, 1)[-1] if " " in tail[: half // 2] else tail
    return f"{head} [… {len(text) - len(head) - len(tail):,} characters left out …] {tail}"


def capitalized(text: str) -> str:
    """Unless it opens with a name that has its own spelling."""
    first = text.partition(" ")[0]
    return text[0].upper() + text[1:] if first.isalpha() and first.islower() else text


def commit_subject(message: str) -> str:
    """Without a prefix such as `fix(api): `."""
    subject = re.sub(r"^[a-z]+(?:\([^()]*\))?!?: ", "", message.partition("\n")[0])
    return capitalized(subject.rstrip("."))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
