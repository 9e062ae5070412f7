"""Causes and reasons in commit messages, which were written to last."""

import re
from collections.abc import Iterator

from memwiki.sources.observation import Observation
from memwiki.text.prose import commit_subject, sentences
from memwiki.text.words import TO_A_MODEL
from memwiki.wiki.body import without_bullet
from memwiki.wiki.sessions import COMMIT

_CAUSE = re.compile(r"(?i)\b(?:because|otherwise|caus(?:e[ds]?|ing)|due to|so that)\b|, so\b")
_LONGEST = 480


def reasons_in(turn: Observation) -> Iterator[str]:
    """At most one of each commit: its subject, then the paragraph that says why."""
    for speaker, message in turn.passages:
        for paragraph in message.splitlines()[1:3] if speaker == COMMIT else ():
            said = sentences(paragraph)
            last = max(
                (n for n, sentence in enumerate(said[:3]) if _CAUSE.search(sentence)), default=-1
            )
            why = " ".join(said[: last + 1])
            is_prose = without_bullet(paragraph) == paragraph
            if why and is_prose and len(why) <= _LONGEST and not re.search(TO_A_MODEL, message):
                yield f"{why} (Commit: {commit_subject(message)}.)"
                break
