"""Show what goes, ask, and write it as one commit."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from memwiki.conversations.erasing import Erasure
from memwiki.errors import MemwikiError, Notify
from memwiki.forget import this_machine
from memwiki.forget.erase import erase
from memwiki.forget.matching import Matching
from memwiki.forget.scope import ForgetScope
from memwiki.forget.target import NoMatchError, WikiContents, find_target
from memwiki.forget.thinning import as_previewed, neutral_name
from memwiki.index import evidence
from memwiki.index.database import Index, with_index
from memwiki.publish.changeset import Changeset, by_path
from memwiki.publish.forgotten_here import save_forgotten_lines
from memwiki.publish.relink import is_linked_by_hand
from memwiki.publish.run import publish
from memwiki.publish.wiki_map import WikiMap
from memwiki.publish.writer import Writer, writing
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import legible
from memwiki.text.prose import counted
from memwiki.wiki.claims import digest
from memwiki.wiki.names import FOLDERS

_HISTORY = "Git history still has it, here and in every clone. If it was a secret, revoke it."
_NO_HISTORY = "This wiki is not in git. Any backup or git history of it still has the text."


class Plan(NamedTuple):
    preview: str
    summary: str
    """It has only counts, since it goes into the log and the commit message."""
    changeset: Changeset
    erasure: Erasure
    """This goes from this machine's conversations and other files."""


class Forgotten(NamedTuple):
    plan: Plan
    writer: Writer

    @property
    def report(self) -> str:
        if not self.plan.changeset.withdraws:
            return f"Forgot {self.plan.summary}. The agent's own transcripts are not changed."
        return f"Forgot {self.plan.summary}. {_HISTORY if self.writer.repository else _NO_HISTORY}"


def forget(
    workspace: Workspace,
    what: str,
    notify: Notify,
    agrees: Callable[[str], bool] | None = None,
    *,
    machine_only: bool = False,
    matching: bool = False,
) -> Forgotten | None:
    """`agrees` is shown the preview while no lock is held. Give None where it says no."""

    def planned() -> Plan:
        if matching:
            return _plan_matching(workspace, what, notify)
        try:
            return _plan(workspace, what, notify, machine_only)
        except NoMatchError:
            if machine_only or not (plan := _plan_for_conversations(workspace, what)):
                raise
            return plan

    shown = planned().preview if agrees else ""
    if agrees and not agrees(shown):
        return None
    with writing(workspace, "forget", notify) as writer:
        plan = planned()
        if agrees and plan.preview != shown:
            raise MemwikiError(
                "The wiki changed meanwhile, so nothing was forgotten. Run it again."
            )
        try:
            if plan.changeset.withdraws:
                _write(writer, plan)
        finally:
            this_machine.clear(workspace, plan.erasure, notify)
    with_index(workspace, notify, lambda _: None)  # rebuilt now, to spare the next hook
    return Forgotten(plan, writer)


def _write(writer: Writer, plan: Plan) -> None:
    # The log drops a line that it already has, and `undo` must see each one.
    tag = digest(*(repr(change.base) for change in by_path(plan.changeset.changes())))[:7]
    plan.changeset.describe(f"forget {plan.summary} ({tag})")
    publish(writer, plan.changeset)
    save_forgotten_lines(writer.workspace, changes := plan.changeset.changes())
    _remove_emptied_folders(writer.workspace, (c.path for c in changes if c.new is None))


def _remove_emptied_folders(workspace: Workspace, deleted: Iterable[str]) -> None:
    """Their names may have the text. The wiki's own five stay."""
    folders = {folder for path in deleted for folder in PurePosixPath(path).parents[:-1]}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            if str(folder) not in FOLDERS.values():
                (workspace.wiki / folder).rmdir()


def forget_claim(workspace: Workspace, what: str, notify: Notify) -> str:
    """An agent may forget only what the machine wrote, and is asked no question."""
    done = forget(workspace, what, notify, machine_only=True)
    return f"{done.plan.preview}\n\n{done.report}" if done else ""


def has_text(workspace: Workspace, text: str, notify: Notify) -> bool:
    with suppress(MemwikiError):
        matching = Matching(WikiMap(Changeset(workspace), notify), legible(text))
        matching.erase()
        erasure = Erasure(gives_away=matching.is_in)
        return matching.has_found_it or bool(this_machine.touched_in(workspace, erasure))
    return False


def has_match(workspace: Workspace, what: str, notify: Notify) -> bool:
    def look(index: Index) -> bool:
        try:
            find_target(WikiContents(WikiMap(Changeset(workspace), notify), index), what, set())
        except MemwikiError as error:  # several matches count too
            is_lacking = isinstance(error, NoMatchError)
            return not is_lacking or _plan_for_conversations(workspace, what) is not None
        return True

    return workspace.wiki.is_dir() and with_index(workspace, notify, look, write=False)


def _plan(workspace: Workspace, what: str, notify: Notify, machine_only: bool) -> Plan:
    def plan(index: Index) -> Plan:
        contents = WikiContents(WikiMap(changeset := Changeset(workspace), notify), index)
        forgotten = evidence.forgotten_marks(index)
        target = find_target(contents, what, forgotten)
        if machine_only:
            claims = [p for p in target.passages if not p.is_human and p.id != p.entry]
            if target.is_section or (not claims and not target.is_back):
                kind = "a page or session" if target.pages else "not a claim that memwiki wrote"
                raise MemwikiError(f"That is {kind}. A person can remove it with `memwiki forget`.")
            target = target._replace(passages=claims)
        if unread := set(target.pages) - contents.pages.keys():
            raise MemwikiError(f"{workspace.wiki / min(unread)} cannot be read. Mend or delete it.")
        scope = ForgetScope(contents, target, forgotten, machine_only)
        preview = "\n".join([*_going(scope), *_staying(scope)])
        erase(scope)
        if all(change.is_ledger for change in changeset.changes()):
            raise MemwikiError("That is already forgotten.")
        summary = counted(len(scope.gone), "passage")
        summary += f" and {counted(len(scope.pages), 'page')}" if scope.pages else ""
        preview = preview or "log.md: a forgotten title goes"
        erasure = this_machine.erasure_for(scope, None if machine_only else target.typed)
        touched = this_machine.touched_in(workspace, erasure)
        preview = f"{preview}\n{this_machine.preview(touched)}".rstrip()
        return Plan(preview, summary, changeset, erasure)

    return with_index(workspace, notify, plan, write=False)


def _plan_matching(workspace: Workspace, text: str, notify: Notify) -> Plan:
    matching = Matching(WikiMap(changeset := Changeset(workspace), notify), legible(text))
    matching.erase()
    if not changeset.changes():
        raise MemwikiError("That is already forgotten.")
    preview = "\n".join(matching.preview) or "Nothing in the wiki has it."
    preview += "\nThis machine's conversations and later ingests lose every sentence that has it."
    return Plan(preview, matching.summary, changeset, Erasure(gives_away=matching.is_in))


def _plan_for_conversations(workspace: Workspace, what: str) -> Plan | None:
    erasure = this_machine.erasure_of_words(workspace, legible(what).strip())
    if not (touched := this_machine.touched_in(workspace, erasure)):
        return None
    summary = counted(len(touched), "conversation")
    summary = summary if erasure.names else f"every sentence with those words in {summary}"
    preview = f"The wiki has nothing of it. {this_machine.preview(touched)}"
    return Plan(preview, summary, Changeset(workspace), erasure)


def _going(scope: ForgetScope) -> Iterator[str]:
    contents = scope.contents
    for path, page in sorted(contents.pages.items(), key=lambda p: (p[1].type == "session", p[0])):
        passages = [passage for passage in contents.by_page[path] if passage in scope.gone]
        if path in scope.pages:
            yield f"{path}: the whole page, “{page.title}”"
        elif path in scope.renamed:
            yield f"{path}: becomes {neutral_name(page)[0]}, since its title says the same"
        elif passages:
            yield f"{path}:"
        for passage in passages:
            yield f"  - {as_previewed(passage)}"
    if scope.titles:
        yield "Headings and session titles:"
        yield from (f"  - {title}" for title in scope.titles.values())


def _staying(scope: ForgetScope) -> Iterator[str]:
    contents = scope.contents
    standing = scope.staying(contents.passages)
    if scope.keys:
        yield f"Never ingested again: {counted(len(scope.keys), 'observation')}."
    if kin := [claim for claim in scope.standing_claims() if contents.keys_of(claim) & scope.keys]:
        yield f"Kept, resting on other facts or evidence: {counted(len(kin), 'claim')}."
    for passage in [p for p in standing if not p.link and scope.is_repeated_in(p.wording)][:20]:
        yield f"Kept, though it has the same words: {passage.id} in {passage.page.path}."
    for path in sorted(scope.pages):
        if is_linked_by_hand(contents.wiki, path):
            yield f"Kept: any link that a person wrote to {path}. `memwiki lint` lists them."
