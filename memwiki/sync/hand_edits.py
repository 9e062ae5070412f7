"""Commit what people changed in a wiki on its own branch, less what must not be shared."""

import re
from collections.abc import Iterable
from pathlib import Path

from memwiki import limits
from memwiki.errors import MemwikiError
from memwiki.git.merge import settle_whole_files
from memwiki.git.wiki_repository import GitRefusedError, WikiRepository
from memwiki.lint.findings import Finding
from memwiki.lint.page_rules import text_findings
from memwiki.publish.writer import Writer, why_refused
from memwiki.store.settings import Configuration
from memwiki.text.encoding import text_in
from memwiki.text.lines import split_lines
from memwiki.wiki.names import LEDGER, TEAM_FILE
from memwiki.wiki.page import Page


def commit_hand_edits(writer: Writer, repository: WikiRepository) -> list[Finding]:
    """Give the reasons for which files were held back."""
    status = repository.uncommitted()
    if "D" in status.get(TEAM_FILE, ""):
        raise MemwikiError(
            f"{repository.wiki / TEAM_FILE} is gone, as if the wiki had been emptied by mistake.\n"
            f"`git -C {repository.wiki} checkout HEAD -- .` brings every committed file back."
        )
    held = unfit_to_share(repository.wiki, status, repository, writer.configuration)
    if any("D" in code for code in status.values()) and any(status[f.page] == "??" for f in held):
        status = {}  # half of a rename would take the page from the team
    if repository.unfinished():
        _conclude_merge(writer, repository, held)
    elif status := {p: code for p, code in status.items() if all(f.page != p for f in held)}:
        what = "edit by hand" if repository.head() else "start the wiki"
        hooks = writer.configuration.settings.commit_hooks
        message = f"{writer.commit_prefix} {what}".strip()
        try:
            writer.commits.append(repository.commit(status, {}, message, hooks))
        except GitRefusedError as error:
            raise MemwikiError(f"Not committed: {why_refused(error)}.") from None
    return held


def _conclude_merge(writer: Writer, repository: WikiRepository, held: list[Finding]) -> None:
    """A person began it, to settle a line that two people changed."""
    if held:
        places = "".join(f"\n  {f.as_line(str(repository.wiki / f.page))}" for f in held)
        raise MemwikiError(f"A merge is in progress. Mend this, and sync again:{places}")
    settle_whole_files(repository)
    repository.write("add", "--all")
    message = f"{writer.commit_prefix} sync, with lines settled by hand".strip()
    repository.write(*repository.identity, "commit", "--quiet", "--message", message)


def unfit_to_share(
    wiki: Path,
    paths: Iterable[str],
    repository: WikiRepository | None,
    configuration: Configuration,
) -> list[Finding]:
    """Find conflict markers, and secrets on lines that are not committed yet."""
    found = []
    for path in sorted(paths):
        file = wiki / path
        is_plain = file.is_file() and not file.is_symlink()
        if path.startswith(LEDGER) or not is_plain or file.stat().st_size > limits.PAGE_BYTES:
            continue
        if faults := faults_in(path, file.read_bytes(), configuration):
            old = text_in(repository.file_at("HEAD", path) if repository else None)
            found += [finding for finding, line in faults if line not in old]
    return found


def faults_in(path: str, data: bytes, configuration: Configuration) -> list[tuple[Finding, str]]:
    """Find conflict markers and secrets in one version of a file, each with its line."""
    page, team = Page.from_bytes(path, data), configuration.team
    if "\0" in (text := page.render()):
        return []
    # The team's settings hold the patterns themselves.
    patterns = [] if path == TEAM_FILE else list(map(re.compile, team.redaction_patterns))
    rules, lines = {"conflict_markers", "secret"} - team.rules_off, split_lines(text)
    findings = text_findings(page, text, patterns)
    return [(f, lines[f.line - 1].strip()) for f in findings if f.rule in rules]
