"""What a push would send. That is every version, also of a line that was taken out again."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from memwiki import limits
from memwiki.consolidate.pruning import released_passages, released_turns, thin_released
from memwiki.consolidate.tidying import Tidying
from memwiki.errors import MemwikiError, quiet
from memwiki.git.claim_history import claims_made_and_deleted
from memwiki.git.folding import Unpushed, UnpushedCommit
from memwiki.git.own_commits import own_change
from memwiki.git.remote import setting
from memwiki.git.run import PLAIN_LOG, Blobs, run_git
from memwiki.git.wiki_repository import WikiRepository
from memwiki.index import evidence
from memwiki.index.database import Index, open_index, with_index
from memwiki.lint.findings import Finding
from memwiki.lint.page_rules import forgotten_findings
from memwiki.privacy.secrets import redact_secrets
from memwiki.publish.changeset import Changeset
from memwiki.publish.returned import remove_returned
from memwiki.publish.run import publish
from memwiki.publish.writer import Writer
from memwiki.store.settings import load_configuration
from memwiki.sync.hand_edits import commit_hand_edits, faults_in
from memwiki.text.encoding import text_in
from memwiki.text.lines import split_lines
from memwiki.text.prose import counted
from memwiki.wiki.body import heading_text
from memwiki.wiki.catalog import LOG
from memwiki.wiki.claims import MARKER, plain
from memwiki.wiki.forgotten import heading_words, mark_lines, marks_in, title_mark
from memwiki.wiki.ledger import Entry, read_ledger
from memwiki.wiki.names import LEDGER, MARKS_FILE, ledger_path
from memwiki.wiki.page import Page
from memwiki.wiki.sessions import LOGGED_SESSION, entry_date, is_plain, without_time

_FOLDED = "memwiki/folded"
"""It is a ref, so that the advice is the same each time, and never names a stale commit."""


class _Step(NamedTuple):
    """A commit changed a file so, against a parent that is not pushed."""

    parent: str
    path: str
    old: bytes
    new: bytes

    @property
    def removed(self) -> set[str]:
        return _lines(self.old) - _lines(self.new)


def _lines(data: bytes) -> set[str]:
    return {line.strip() for line in split_lines(text_in(data))}


class Outgoing:
    """Use it while the lock is held, and once `theirs` is merged."""

    def __init__(self, writer: Writer, repository: WikiRepository, theirs: str) -> None:
        self._writer, self._repository, self._theirs = writer, repository, theirs
        self._workspace = writer.workspace
        self._configuration = load_configuration(self._workspace, quiet)  # with what was merged
        self._blobs = Blobs(repository.wiki)

    def close(self) -> None:
        self._blobs.close()

    def _unpushed(self) -> Unpushed:
        return Unpushed(self._repository, self._theirs, self._writer.commit_prefix)

    def _read(self, name: str) -> bytes:
        return self._blobs.read(name, limits.JSON_DUMP_BYTES) or b""

    def _steps(self, unpushed: Unpushed, commit: UnpushedCommit) -> Iterator[_Step]:
        for parent in unpushed.parents_of(commit):
            for path in self._repository.paths_in(parent, commit.name):
                old, new = (self._read(f"{at}:{path}") for at in (parent, commit.name))
                yield _Step(parent, path, old, new)

    def _publish(self, changeset: Changeset) -> None:
        publish(self._writer, changeset)
        commit_hand_edits(self._writer, self._repository)  # where `autoCommit` is off

    def _fold(self, is_last: Callable[[Unpushed, UnpushedCommit], bool], why: str) -> None:
        unpushed = self._unpushed()
        if not (commits := unpushed.to_fold(lambda commit: is_last(unpushed, commit))):
            return
        # Only history knows that a person deleted these, and a teammate may have them too.
        deleted = claims_made_and_deleted(self._repository.wiki, [c.name for c in commits])
        if deleted := deleted - self._marks:
            changeset = Changeset(self._workspace)
            changeset.append(MARKS_FILE, mark_lines(deleted))
            changeset.message = "record the claims that were deleted by hand"
            self._publish(changeset)
            unpushed = self._unpushed()
            commits = unpushed.commits
        unpushed.fold(commits)
        self._writer.notify(
            f"Folded {counted(len(commits), 'commit')} into one, to leave out {why}."
        )

    def _is_pushed(self, path: str, line: str) -> bool:
        if not self._theirs:
            return False
        if line in _lines(self._read(f"{self._theirs}:{path}")):
            return True
        asked = ("grep", "--quiet", "-F", "-f", "-", self._theirs, "--")
        return not self._repository.git(*asked, stdin=line.encode(errors="replace")).code

    # What was forgotten

    def leave_out_forgotten(self) -> None:
        if not self._marks:
            return
        if self._forgotten_at_head():  # a rebase or a pick by hand brings claims back
            with open_index(self._workspace, self._writer.notify) as index:
                remove_returned(self._writer, index)
            commit_hand_edits(self._writer, self._repository)
            if place := self._forgotten_at_head():
                raise MemwikiError(
                    f"Nothing was pushed, since {place} has text that was forgotten.\n"
                    "Take it out, or run that `memwiki forget` again, and sync again."
                )
        self._fold(self._is_a_forget, "what was forgotten")

    @cached_property
    def _marks(self) -> set[str]:
        workspace = self._workspace
        files = with_index(workspace, quiet, evidence.files_with_forgotten)
        return marks_in(workspace.read(file) or b"" for file in (*files, MARKS_FILE))

    def _forgotten_lines(self, path: str, data: bytes) -> dict[str, int]:
        if not path.lower().endswith(".md"):
            return {}
        page, banned = Page.from_bytes(path, data), self._configuration.redactor.banned
        lines = split_lines(text := page.render())
        numbers = [f.line for f in forgotten_findings(page, text, banned, self._marks)]
        numbers += [page.line_of(b) for b, c in page.claims() if b.sealed and c.id in self._marks]
        return {lines[number - 1].strip(): number for number in numbers}

    def _forgotten_at_head(self) -> str:
        if "forgotten" in self._configuration.team.rules_off:
            return ""
        head = self._repository.head()
        for path in self._repository.paths_since(self._theirs, head):
            for line, number in self._forgotten_lines(path, self._read(f"{head}:{path}")).items():
                if not self._is_pushed(path, line):
                    return f"{self._repository.wiki / path}:{number}"
        return ""

    def _is_a_forget(self, unpushed: Unpushed, commit: UnpushedCommit) -> bool:
        """A commit also forgets by merging a teammate's forget, or by taking out what came back."""
        is_by_hand = not own_change(commit.name, commit.message)
        if is_by_hand and self._configuration.redactor.banned.is_in(commit.message):
            return True
        for step in self._steps(unpushed, commit):
            if step.path.startswith(LEDGER):
                added = Counter(step.new.splitlines()) - Counter(step.old.splitlines())
                if any(b'"forgotten"' in line or b'"mark"' in line for line in added):
                    return True
            elif step.removed and step.removed & self._forgotten_lines(step.path, step.old).keys():
                return True
        return False

    # What earlier releases copied from conversations

    def released_text(self) -> str:
        """Say where the push has some that no claim rests on and the remote lacks, if anywhere."""
        if changes := self._thinned().changes():
            return f"{counted(len(changes), 'file')}, such as {changes[0].path}"
        unpushed = self._unpushed()
        is_in_history = any(self._drops_released(unpushed, commit) for commit in unpushed.commits)
        return "earlier versions of its pages" if is_in_history else ""

    def leave_out_released(self) -> None:
        if (changeset := self._thinned()).changes():
            changeset.describe("consolidate: thin the pages of earlier releases")
            self._publish(changeset)
        self._fold(self._drops_released, "what was said")

    def _thinned(self) -> Changeset:
        head = self._repository.head()
        changed = self._repository.paths_since(self._theirs, head)
        stems = {PurePosixPath(p).stem for p in changed if p.startswith(("sessions/", LEDGER))}
        paths = (f"sessions/{stem}.md" for stem in sorted(stems))
        if not (sessions := [path for path in paths if released_turns(self._ledger(head, path))]):
            return Changeset(self._workspace)

        def thin(index: Index) -> Changeset:
            tidying = Tidying(index)
            for path in sessions:
                thin_released(tidying, path, self._said_on_the_remote)
            return tidying.changeset

        changeset = with_index(self._workspace, quiet, thin, write=False)
        # Thinning reads and writes the files on disk, and these are not what would be pushed.
        touched = {*sessions, *(change.path for change in changeset.changes())}
        if held := touched & self._repository.uncommitted().keys():
            raise MemwikiError(
                f"Nothing was pushed, since {self._repository.wiki / min(held)} may hold what was "
                "said, and has an edit that is held back.\n"
                "Mend what `memwiki lint` finds there, and sync again."
            )
        return changeset

    def _ledger(self, commit: str, session: str) -> list[Entry]:
        return read_ledger(self._read(f"{commit}:{ledger_path(session)}")).entries

    def _drops_released(self, unpushed: Unpushed, commit: UnpushedCommit) -> bool:
        dropped = {mark for step in self._steps(unpushed, commit) for mark in self._dropped(step)}
        return bool(dropped and dropped - self._said_on_the_remote)

    def _dropped(self, step: _Step) -> Iterator[str]:
        """Give the ids of passages, and the marks of titles."""
        titles = []
        if step.path == LOG:
            links = LOGGED_SESSION.findall("\n".join(step.removed))
            titles = [t for t, page in links if released_turns(self._ledger(step.parent, page))]
        elif step.path.startswith("sessions/") and step.old:
            if not released_turns(ledger := self._ledger(step.parent, step.path)):
                return
            old, new = (Page.from_bytes(step.path, data) for data in (step.old, step.new))
            yield from released_passages(old, ledger) - {claim.id for _, claim in new.claims()}
            entries = {block.section for block, claim in old.claims() if entry_date(claim.text)}
            titles = [old.title, *(without_time(name) for section in entries for name in section)]
            kept = {new.title, *(heading_words(b) for b in new.blocks if b.kind == "heading")}
            titles = [title for title in titles if title not in kept]
        yield from (title_mark(title) for title in titles if not is_plain(title))

    @cached_property
    def _said_on_the_remote(self) -> set[str]:
        """Give the ids of passages and the marks of titles, also those pushed with the code."""
        wiki, patches = self._repository.wiki, (*PLAIN_LOG, "-p", "-U0", "--text", "--format=")
        places = [(wiki, self._theirs, "")] if self._theirs else []
        if name := setting(wiki, "remote.origin.memwikiFollows"):
            places.append((self._workspace.root, f"--remotes={name}", "wiki/"))
        found: set[str] = set()
        for folder, commits, prefix in places:
            patch = run_git(folder, *patches, commits, "--", f"{prefix}sessions", prefix + LOG).out
            text = patch.decode(errors="replace")
            titles = {without_time(heading_text(h)) for h in re.findall(r"(?m)^\+(#+ .*)", text)}
            titles |= {title for title, _ in LOGGED_SESSION.findall(text)}
            found |= {*map(title_mark, titles), *(claim for claim, _ in MARKER.findall(text))}
        return found

    # Secrets

    def without_secrets(self) -> str:
        """Refuse a push that has a secret, and give the commit that was checked."""
        unpushed, wiki = self._unpushed(), self._repository.wiki
        if "secret" in self._configuration.team.rules_off:
            return unpushed.head
        found = list(self._secrets(unpushed))
        places = [f"{wiki / finding.page}:{finding.line}" for finding in found]
        for commit in (c for c in unpushed.commits if not own_change(c.name, c.message)):
            if self._may_be_secret(re.sub(r"This reverts commit \w+", "", commit.message)):
                places.append(f"the message of {commit.name[:7]}")
        if places:
            folded = unpushed.folded_without(sorted({finding.page for finding in found}))
            self._repository.write("update-ref", f"refs/{_FOLDED}", folded)
            raise MemwikiError(
                f"Nothing was pushed, since a new commit has a secret: {places[0]}.\n"
                f"Take it off any page that still has it, run `git -C {wiki} reset "
                f"{_FOLDED}`, and sync again."
            )
        return unpushed.head

    def _may_be_secret(self, text: str) -> bool:
        return redact_secrets(text, self._configuration.redactor.patterns) != text

    def _secrets(self, unpushed: Unpushed) -> Iterator[Finding]:
        """Any author counts: an amend or a merge by hand looks like memwiki's own commit."""
        seen: dict[str, set[str]] = {}
        for path, data in self._versions(unpushed):
            is_newest, lines = path not in seen, split_lines(text_in(data))
            known = seen.setdefault(path, set())
            new = MARKER.sub("", "".join(line for line in lines if line not in known))
            known.update(lines)
            # Most earlier versions have few lines of their own, and need not be read as pages.
            if is_newest or self._may_be_secret(new) or self._may_be_secret(plain(new)):
                for finding, line in faults_in(path, data, self._configuration):
                    if finding.rule == "secret" and not self._is_pushed(path, line):
                        yield finding

    def _versions(self, unpushed: Unpushed) -> Iterator[tuple[str, bytes]]:
        """Give each file's newest first. A merge has only those that none of its parents has."""
        asked = ("--topo-order", "--format=", "--raw", "-c", "-z", "--no-abbrev", "--no-renames")
        for about, path in self._repository.git(*PLAIN_LOG, *asked, unpushed.range, "--").rows(2):
            if not path.startswith(LEDGER):
                yield path, self._blobs.read(about.split()[-2], limits.PAGE_BYTES) or b""
