"""What a run did, or in a dry run would do."""

from collections import Counter
from dataclasses import dataclass, field

from memwiki.config import Settings
from memwiki.index.database import Index
from memwiki.ingest.pending import Pending
from memwiki.llm.models import destination
from memwiki.rules.listing import PROPOSED, Rule, all_rules
from memwiki.sources.observation import by_session
from memwiki.sources.transcripts.lines import REST_WAS_READ
from memwiki.text.prose import counted

CHOOSE_A_MODEL = (
    "Choose a model with `memwiki install --provider NAME` (claude, codex, ollama, openrouter, "
    "openai), or have any answer `memwiki ingest --prompt`."
)
SENT_OF_A_TURN = (
    "each turn of a conversation, redacted: all that you typed, approved plans, commit messages, "
    "failed commands with their error, the agent's closing message and a little of the rest. "
    "Other tool output, reasoning and the agent's code stay out"
)
SENT_OF_A_SAYING = "what you typed, redacted, each time with the agent's last 200 characters"


@dataclass
class SessionPlan:
    date: str
    title: str
    types: Counter[str]


@dataclass
class Report:
    source: str = ""
    editor: str = ""
    pending: int = 0
    ingested: int = 0
    waiting_for_a_model: int = 0
    """Turns of conversations, which the offline editor does not read."""
    backlog: int = 0
    """Of an unattended run: what it left, as it is older than the choice of the model."""
    withheld: int = 0
    """Sensitive, or touching an excluded path."""
    sessions: list[SessionPlan] = field(default_factory=list)
    created: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    """Claims that went, as their evidence was redone or withdrawn."""
    rules: list[Rule] | None = None
    """After a first pass, all that there are now."""
    set_aside: list[str] = field(default_factory=list)
    resting: list[str] = field(default_factory=list)
    """Set aside earlier, and not tried in this run."""
    problems: list[str] = field(default_factory=list)
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float = 0.0
    commits: list[str] = field(default_factory=list)
    not_committed: str = ""
    left_for_you: list[str] = field(default_factory=list)
    waiting: str = ""
    """Why nothing was written now, where that is no failure."""
    is_kept_off: bool = False
    """The run was unattended, and this is no branch for it."""
    stopped: str = ""
    """The failure that ended the run early."""
    interrupted: bool = False
    is_a_redo: bool = False
    diff: str = ""
    withdrawn: int = 0
    """Turns that were rewound, or with `--redo` were no turns at all."""
    left_out: list[str] = field(default_factory=list)
    sends: str = ""
    """Of a dry run: what of a conversation the provider would receive."""
    days: int = 0
    """Of a dry run: how long it takes under the daily limit."""
    price: float | None = None
    """Of a dry run: in dollars, where the provider publishes its prices."""

    @property
    def why_turns_wait(self) -> str:
        again = " Pass --redo to that too." if self.is_a_redo else ""
        return (
            f"Waiting for a model: {counted(self.waiting_for_a_model, 'turn')} of conversations. "
            f"They stay on this machine, where `memwiki query` finds them. {CHOOSE_A_MODEL}{again}"
        )

    @property
    def obstacle(self) -> str:
        """What kept the run from its work, if anything, with the way on in a second line."""
        by_hand = "Mend that, and run `memwiki ingest`."
        aside = self.set_aside or ([] if self.ingested else self.resting)
        if self.stopped:
            return self.stopped
        if self.waiting:
            return f"{self.waiting}\nFinish that in git, or run `memwiki ingest` when it suits you."
        if self.not_committed:
            return f"nothing is committed, since {' '.join(self.not_committed.split())}\n{by_hand}"
        if aside:
            return (
                f"{counted(len(aside), 'observation')} set aside, such as that of {aside[0]}\n"
                "It is tried again later. `memwiki ingest` tries at once."
            )
        return next((one for one in self.problems if not one.endswith(REST_WAS_READ)), "")

    @property
    def failed(self) -> bool:
        return bool(self.stopped or self.set_aside or self.problems)


def report_on(pending: Pending, settings: Settings) -> Report:
    """Before anything is done."""
    report = Report(pending.source, destination(settings), len(pending.observations))
    report.withheld, report.problems = pending.withheld, pending.problems
    report.withdrawn, report.left_out = len(pending.fallen), pending.left_out
    report.resting, report.backlog = pending.resting, len(pending.backlog)
    report.waiting_for_a_model = len(pending.keys_for_a_model)
    for session in by_session(pending.observations):
        from memwiki.ingest.sessions import session_title  # loads YAML

        types = Counter(observation.type for observation in session)
        report.sessions.append(SessionPlan(session[0].date, session_title(session), types))
    return report


def rules_in(index: Index) -> list[Rule]:
    index.refresh()
    return [rule for rule in all_rules(index) if rule.state != PROPOSED]
