"""Pick, from what a person and an agent said, the few sentences that state something."""

import re
from collections.abc import Iterator

from memwiki.privacy.redactor import without_private_spans
from memwiki.privacy.secrets import redact_secrets
from memwiki.text.prose import sentences, shorten
from memwiki.text.words import CHATTER, STOP_WORDS, fold
from memwiki.wiki.markup import BULLET

_FENCED = re.compile(r"^\s*(```|~~~).*?(?:^\s*\1|\Z)", re.DOTALL | re.MULTILINE)
_SMALL_TALK = re.compile(
    r"(?i)^(?:let me|let['’]s|now (?:let|i|\w+ing)|i['’]ll|i will|i['’]m going|next,? i"
    r"|first,? (?:i|let)|hi|hey|hello|sure|great|perfect|waiting|if you|you can|want me)\b"
    r"|\b(?:let me|let us know)\b|\?\W*$"
)
DECISION = re.compile(
    r"(?i)\b(?:decided|decision:|chose|opted|going with|settled on|we(?:['’]ll| will) use"
    r"|(?:let['’]s|switch(?:ed)? to) (?:use|go with)|(?:I|we) .{0,200}(?:instead of|rather than)"
    r"|the (?:fix|right answer|solution) is)"
)
RULE = re.compile(
    r"(?i)^(?:please )?(?:always|never|from now on|remember(?: that)?|note that)\b"
    r"|\bwe (?:always|never|use|don['’]t use|prefer|must|need to keep)\b"
    r"|\bmust (?:not|always|never)\b"
)
REASON = re.compile(
    r"(?i)\b(?:because|since (?!\d|then|last|yesterday)|so that|otherwise|due to|root cause"
    r"|caused by|in order to|to (?:avoid|prevent)|(?:overwrite|break|corrupt|cause)s"
    r"|(?:may|might|can|could|will|would) (?:overwrite|break|corrupt|cause|fail|lose|leak))\b"
)
_TALLY = re.compile(r"[\w /-]{1,30}: \d{1,3}(?: ?\(.*\))?\.?")
OPEN_TASK = re.compile(
    r"(?i)^(?:todo|next steps?|follow-?ups?|remaining|still (?:open|to do)|open|not done)"
    r"(?: (?:items|questions|tasks|work))? ?[:—–] ?\S"
    r"|^\[ \] |\b(?:still needs?|remains? to be|not yet (?:done|implemented|tested)|left to do)\b"
)
_LONGEST = 400


def statements(text: str) -> Iterator[str]:
    """Plain sentences, without code, tables or headings. Secrets go before any text is cut."""
    text = _FENCED.sub("", redact_secrets(without_private_spans(text)[0]))
    label = ""
    for block in re.split(r"\n\s*\n|\n(?=[ \t]*(?:[-*+•]|\d+[.)]) |[#|>*])", text):
        heading, _, rest = block.strip().partition("\n")
        if re.match(r"#|\*\*[^*]+\*\*:?$", heading):
            label, block = heading.strip("#*: "), rest
        bullet = BULLET.match(block)
        line = re.sub(r"\[([^\[\]]+)\]\([^()]*\)", r"\1", block[bullet.end() if bullet else 0 :])
        line = " ".join(line.replace("**", "").split())
        if line.startswith(("|", ">", "---")):
            continue
        # Under "Next steps", each item is one.
        is_task = bullet and OPEN_TASK.match(f"{label}: x")
        for sentence in sentences(f"[ ] {line.removeprefix('[ ] ')}" if is_task else line):
            yield shorten(sentence, _LONGEST)
        label = label if bullet or not line else line[:-1] if line.endswith(":") else ""


def says_something(sentence: str) -> bool:
    is_long = len(sentence.split()) >= 5 or (len(sentence) > 15 and not sentence.isascii())
    is_label = sentence.endswith(":") or _TALLY.fullmatch(sentence)
    return is_long and not is_label and not _SMALL_TALK.search(sentence)


def is_chatter(sentence: str) -> bool:
    return all(word in CHATTER or word in STOP_WORDS for word in re.findall(r"\w+", fold(sentence)))


def distinct(candidates: list[str], most: int) -> tuple[str, ...]:
    """Without those that only say an earlier one again."""
    kept: dict[str, set[str]] = {}
    for sentence in candidates:
        words = set(re.findall(r"\w+", fold(sentence))) - STOP_WORDS
        if len(kept) < most and not any(
            5 * len(words - old) <= len(words) for old in kept.values()
        ):
            kept[sentence] = words
    return tuple(kept)
