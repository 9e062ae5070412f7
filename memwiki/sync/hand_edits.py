"""Commit what people changed in a wiki on its own branch, less what must not be shared."""

import re
from collections.abc import Iterable
from pathlib import Path

from memwiki import limits
from memwiki.errors import MemwikiError
from memwiki.git.run import PLAIN_LOG
from memwiki.git.tree_merge import settle_whole_files
from memwiki.git.wiki_repository import GitRefusedError, WikiRepository
from memwiki.lint.findings import Finding
from memwiki.lint.page_rules import text_findings
from memwiki.privacy.secrets import find_secrets
from memwiki.publish.writer import Writer, why_refused
from memwiki.store.settings import Configuration
from memwiki.text.encoding import text_in
from memwiki.text.lines import split_lines
from memwiki.wiki.names import LEDGER, TEAM_FILE
from memwiki.wiki.page import Page


def commit_hand_edits(writer: Writer, repository: WikiRepository) -> list[Finding]:
    """Gives the reasons for which files were held back."""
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
    """One that a person began, to settle a line that two people changed."""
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
    """Conflict markers, and secrets on lines that are not committed yet."""
    patterns = [re.compile(pattern) for pattern in configuration.team.redaction_patterns]
    rules = {"conflict_markers", "secret"} - configuration.team.rules_off
    found = []
    for path in sorted(paths):
        file = wiki / path
        is_plain = file.is_file() and not file.is_symlink()
        if path.startswith(LEDGER) or not is_plain or file.stat().st_size > limits.PAGE_BYTES:
            continue
        page = Page.from_bytes(path, file.read_bytes())
        if "\0" in (text := page.render()):
            continue
        # The team's settings hold the patterns themselves.
        asked = patterns * (path != TEAM_FILE)
        if findings := [f for f in text_findings(page, text, asked) if f.rule in rules]:
            old = text_in(repository.file_at("HEAD", path) if repository else None)
            lines = split_lines(text)
            found += [f for f in findings if lines[f.line - 1].strip() not in old]
    return found


def check_hand_commits(
    repository: WikiRepository, commits: str, configuration: Configuration
) -> None:
    """A push sends every version, also of a line that a later commit took out again."""
    if "secret" in configuration.team.rules_off:
        return
    by_people = ("--no-merges", "--invert-grep", "--grep=^Memwiki-Change:", "--format=%x00%h")
    patches = repository.git(*PLAIN_LOG, *by_people, "-p", "-U0", "-M", commits, "--", "*.md").out
    for commit, _, patch in (
        part.partition("\n") for part in patches.decode(errors="replace").split("\0")
    ):
        new, old = (re.findall(rf"(?m)^[{sign}](?!.*<!--mw:)(.*)", patch) for sign in "+-")
        if secret := next(find_secrets("\n".join(line for line in new if line not in old)), None):
            raise MemwikiError(
                f"Nothing was pushed, since commit {commit} has {secret.kind}.\n"
                f"Take it off the page, run `git -C {repository.wiki} reset --soft "
                f"{commits.partition('..')[0]}`, and sync again."
            )
