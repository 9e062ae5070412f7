"""What a view that has nothing to show tells the reader to do."""

from memwiki.agents import AGENTS
from memwiki.conversations.store import store_of
from memwiki.errors import MemwikiError, quiet
from memwiki.index import browsing
from memwiki.index.database import Index
from memwiki.ingest.report import CHOOSE_A_MODEL
from memwiki.store.settings import load_settings


def how_to_fill(index: Index, *, with_rules: bool) -> str:
    try:
        settings = load_settings(index.workspace, quiet)
    except MemwikiError as error:
        return str(error)
    if browsing.observations_by_day(index, "undone"):
        step = "`memwiki ingest --redo` takes again what was undone."
    elif with_rules:
        step = "`memwiki ingest --rules-first` finds rules in what people told their agents."
    else:
        step = "`memwiki ingest` files what your agents did."
    has_conversations = AGENTS.keys() & settings.sources or store_of(index.workspace).files()
    if settings.provider == "offline" and (with_rules or has_conversations):
        return f"Only a model reads conversations. {CHOOSE_A_MODEL} Then {step}"
    return step
