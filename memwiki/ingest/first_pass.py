"""The first pass: only what people typed is read, and only rules are filed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from memwiki.config import Settings
from memwiki.editors.checks import RefusedError, refusal
from memwiki.editors.editor import Add, Describe, Edit, Operation, Summarize
from memwiki.index import evidence
from memwiki.index.database import Index
from memwiki.ingest.done import Done
from memwiki.ingest.options import Options
from memwiki.llm.models import destination
from memwiki.publish.changeset import Changeset
from memwiki.sources.observation import Observation, Saying, Turn, by_session
from memwiki.sources.passages import typed
from memwiki.text.likeness import Wording
from memwiki.text.prose import counted
from memwiki.wiki import ledger
from memwiki.wiki.body import RULES, is_under
from memwiki.wiki.claims import digest
from memwiki.wiki.sessions import PERSON


def reader_of(settings: Settings, options: Options) -> str:
    """A hash, since the ledger is shared and a model's address is not."""
    return digest("reply" if options.is_asked else destination(settings))[:8]


def unread_sayings(
    index: Index, turns: Sequence[Observation], done: Done, reader: str, options: Options
) -> list[Observation]:
    """`turns` are in order. `--redo` takes again what was undone, or read by another model."""
    files = (path for path in evidence.ledger_files(index) if path.startswith(ledger.FIRST_PASS))
    read: set[str] = set()
    for path in files:
        read |= ledger.read_in_first_pass(
            index.workspace.read(path) or b"", reader if options.redo else ""
        )

    def is_unread(key: str) -> bool:
        if not (record := evidence.record_of(index, key)):
            return key not in read and not done.other_branch_with(key)
        is_due = record.state == "undone" or (record.state == "ingested" and key not in read)
        return key in done.lost or (options.redo and is_due)

    unique = {saying.key: saying for saying in reversed(list(sayings_in(turns)))}
    return [one for one in reversed(unique.values()) if is_unread(one.key)]


def sayings_in(turns: Sequence[Observation]) -> Iterator[Saying]:
    """One word, such as "yes", can be no rule's evidence."""
    for session in by_session(turns):
        earlier = None
        for turn in (one for one in session if isinstance(one, Turn)):
            said, earlier = typed(turn.passages, earlier.passages if earlier else ()), turn
            if any(who == PERSON and Wording(text[:200]).words[1:] for who, text in said):
                yield turn.saying(said)


def only_rules(edit: Edit) -> Edit:
    """A reply to the first pass need not say that each claim is a rule."""
    kept, dropped = list[Operation](), [*edit.dropped]
    for operation in edit.operations:
        if isinstance(operation, Add) and not operation.section:
            kept.append(replace(operation, section=(RULES,)))
        elif isinstance(operation, Add) and not is_under(operation.section, RULES):
            dropped.append(refusal(RefusedError("the first pass files only rules"), operation))
        elif not isinstance(operation, Describe | Summarize):
            kept.append(operation)
    return edit._replace(operations=kept, dropped=dropped)


def note_read(changeset: Changeset, sayings: Sequence[Observation], reader: str) -> None:
    """In a file for each batch, so that two branches never add to the same one."""
    line = ledger.first_pass_line((one.key for one in sayings), reader)
    changeset.append(f"{ledger.FIRST_PASS}{digest(line)[:12]}.jsonl", [line])
    changeset.message = changeset.message or f"read {counted(len(sayings), 'prompt')} for rules"
