"""Causes and reasons in commit messages, which were written to last."""

import re
from collections.abc import Set

from memwiki.sources.observation import Commit
from memwiki.text.likeness import Wording
from memwiki.text.prose import commit_subject, sentences
from memwiki.text.words import GIVES_A_CAUSE, TO_A_MODEL, stem
from memwiki.wiki.body import without_bullet

_LEANS = re.compile(r"(?:This|These|That|It|Also)\b")
"""On what came before it."""
_LONGEST = 480


def opening_word(text: str) -> str:
    return stem("".join(Wording(text).words[:1]))


def reason_in(commit: Commit, verbs: Set[str]) -> str:
    """The paragraph that says why, then the subject. Empty where none does.

    `verbs` open this project's subjects. A paragraph that opens with one only tells what was done.
    """
    message = commit.message
    for paragraph in message.splitlines()[1:3]:
        # One that ends in a colon is not whole without the list or code below it.
        said = [sentence for sentence in sentences(paragraph) if not sentence.endswith(":")]
        causes = (n for n, sentence in enumerate(said[:3]) if re.search(GIVES_A_CAUSE, sentence))
        last = max(causes, default=-1)
        why = " ".join(said[: last + 1])
        # What follows a cause is most often its cure.
        if why and len(cured := " ".join(said[: last + 2])) <= _LONGEST:
            why = cured
        is_prose = without_bullet(paragraph) == paragraph and not _LEANS.match(paragraph)
        is_prose &= opening_word(paragraph) not in verbs
        if why and is_prose and len(why) <= _LONGEST and not re.search(TO_A_MODEL, message):
            return f"{why} (Commit: {commit_subject(message)}.)"
    return ""
