"""Tell claude-mem's reports of progress from its knowledge, without a model."""

import re

from memwiki.sources.observation import SUMMARY, Row
from memwiki.text.words import TO_A_MODEL

# Reports are in the past tense; "Build must pass the tenant id" is a fact.
_PROGRESS = re.compile(
    r"^(?:committed|staged|pushed|entered|exited|ran)\b"
    r"|\b(?:tests|suite|build|checks|lint\w*|validation|ci)\b.{0,30}\b(?:passed|passing|green)\b"
    r"|\b(?:committed|pushed)(?: to \S+)?\W*$"
    r"|\btests pass\W*$|\bprogressed\b|\bprogress:|\b(?:plan|design) approved for\b"
    r"|\b(?:review|validation|verification|step|phase|stage|task|story)\b.{0,40}"
    r"(?<! is)(?<! are) completed\b"
    r"|\bmarked (?:as )?done\b|\b(?:report|summary) generated\b|\btracked tasks\b"
    r"|\b(?:director(?:y|ies)|folders?)(?: structure)? created\b"
    r"|\b(?:grep|glob|search(?:ed)?)\b.{0,60}\b(?:found no\w*|returned no\w*)\b",
    re.IGNORECASE,
)
_STATUS_FACT = re.compile(
    r"\bstatus (?:updated|changed|set|remains)\b|\bmarked (?:as )?(?:complete|done|in.progress)"
    r"|\b(?:search|grep|glob)\b.{0,40}\breturned\b|^\d+ (?:files|lines|tests)\b"
    r"|^ran\b|\bworking tree is clean\b"
    r"|\b\d+ insertions\b|\ball \d+\+? tests\b|^task \d+\b|\bstatus:? [A-Z]+_[A-Z_]+\b",
    re.IGNORECASE,
)
_FOUND_NOTHING = re.compile(
    r"\b(?:search|grep|glob)\b.{0,60}\b(?:no results|no matches|0 \w+)", re.I
)


def is_trap(observation: Row) -> bool:
    """The concept `gotcha` is handed out freely; it counts where a problem is the main point."""
    concepts = observation.concepts
    is_about_a_problem = "gotcha" in concepts and concepts[0] in ("gotcha", "problem-solution")
    return is_about_a_problem or observation.type in ("bugfix", "security_alert")


def is_noise(observation: Row) -> bool:
    """Such an observation stays on its session page and goes on no other."""
    if observation.is_recall or observation.type == SUMMARY or not lasting_facts(observation):
        return True
    if any(re.search(TO_A_MODEL, text[:2000]) for text in observation.texts):
        return True
    if _FOUND_NOTHING.search(observation.subtitle):
        return True
    if len(lasting_facts(observation)) * 2 < len(observation.facts):
        return True
    return bool(_PROGRESS.search(observation.title)) and not is_trap(observation)


def lasting_facts(observation: Row) -> list[str]:
    if observation.facts:
        return [fact for fact in observation.facts if not _STATUS_FACT.search(fact[:500])]
    return [observation.narrative or observation.subtitle or observation.title]
