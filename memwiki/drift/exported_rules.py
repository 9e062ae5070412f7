"""What the block of rules in the code's repository should say, and where it says otherwise."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from memwiki import limits
from memwiki.drift.verdicts import ChunkVerdicts
from memwiki.errors import MemwikiError, Notify, quiet
from memwiki.git.folders import OWN_BRANCH
from memwiki.git.run import run_git
from memwiki.index import lookup
from memwiki.index.database import Index, with_index
from memwiki.privacy.redactor import Redactor
from memwiki.rules.listing import Rule, rules_of
from memwiki.store.files import read_limited
from memwiki.store.privacy_rules import bans_of
from memwiki.store.settings import load_team
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import text_in
from memwiki.text.tokens import estimate_tokens
from memwiki.text.words import fold
from memwiki.wiki import rules_block
from memwiki.wiki.inert import code_span, inert

_RULES_TOKENS, _PAGES = 1500, 20
_FILES = ("*.md", "*.mdc", "*.txt", "*rules")
_NOTE = "`memwiki export --rules` writes this part. To change it, edit the wiki and run that again."


class Exported(NamedTuple):
    body: str
    left_out: int
    """So many rules are not agreed on."""


def block_for(workspace: Workspace, notify: Notify) -> Exported:
    """From the project's wiki alone: no personal layer has a say."""
    team = load_team(workspace, notify)
    redactor = Redactor(team.redaction_patterns, team.exclude_paths, bans_of(workspace))

    def line(text: str) -> str:
        return f"- {inert(redactor.from_a_source(text))}"

    def read(index: Index) -> tuple[list[str], list[str], int]:
        folder = "" if workspace.on_own_branch else _from_the_top(workspace)
        pages = lookup.fullest_pages(index, _PAGES)
        listed = [f"{line(page.title)}: {code_span(folder + page.path)}" for page in pages]
        found = rules_of(index)
        lines = [*dict.fromkeys(map(line, _rules(index, found)))]
        return lines, sorted(listed, key=fold), sum(not rule.is_agreed for rule in found)

    rules, pages, left_out = with_index(workspace, notify, read)
    room = _RULES_TOKENS
    fitting = [rule for rule in rules if (room := room - estimate_tokens(rule)) >= 0]
    where = (
        f"The wiki is on the branch `{OWN_BRANCH}`. Its `index.md` lists all pages."
        if workspace.on_own_branch
        else f"{code_span(f'{_from_the_top(workspace)}index.md')} lists all pages."
    )
    more = "The wiki has more, under the heading Rules." if fitting != rules else ""
    parts = [rules_block.RULES_HEADING, _NOTE, "\n".join(fitting) or "There are none yet.", more]
    parts += [rules_block.PAGES_HEADING, where, "\n".join(pages)]
    return Exported("\n\n".join(filter(None, parts)), left_out)


def _from_the_top(workspace: Workspace) -> str:
    wiki, top = workspace.wiki, workspace.top
    inner = wiki.relative_to(top).parts if wiki.is_relative_to(top) else ("wiki",)
    return "".join(f"{part}/" for part in inner)


def _rules(index: Index, rules: list[Rule]) -> Iterator[str]:
    """What people pinned, the strongest rules, then what `remember` filed."""
    agreed = [rule for rule in rules if rule.is_agreed]
    (verdicts := ChunkVerdicts(index, None)).check([rule.chunk for rule in agreed])
    return (rule.text for rule in agreed if not verdicts.has_drifted(rule.chunk))


def says_the_same(one: str, other: str) -> bool:
    """The order does not count, since rules change places as people repeat them."""
    seals = [{*map(rules_block.seal_of, rules_block.items_in(body))} for body in (one, other)]
    return seals[0] == seals[1]


def out_of_date(workspace: Workspace) -> Iterator[tuple[Path, int]]:
    """Each file whose block is, and the line on which that starts."""
    body = ""
    for file in _candidates(workspace) if not workspace.is_global else ():
        text = ""
        with suppress(OSError, MemwikiError):
            text = "" if file.is_symlink() else text_in(read_limited(file, limits.PAGE_BYTES))
        if found := rules_block.BLOCK.search(text):
            body = body or block_for(workspace, quiet).body
            if is_this_wikis(found["body"], body) and not says_the_same(found["body"], body):
                yield file, text.count("\n", 0, found.start()) + 1


def is_this_wikis(found: str, own: str) -> bool:
    """In a monorepo, a package's file may have the block of the package's wiki."""
    indexes = [re.findall(r"`(\S+/index\.md)`\s+lists", body) for body in (found, own)]
    return not all(indexes) or indexes[0] == indexes[1]


def _candidates(workspace: Workspace) -> list[Path]:
    """Those that git tracks, and those at the top."""
    root, names = workspace.root, list[str]()
    if workspace.code:
        names = run_git(root, "grep", "-lzF", "--no-color", rules_block.START, "--", *_FILES).fields
    names += [p.name for p in root.iterdir() if any(fnmatch(p.name, kind) for kind in _FILES)]
    return sorted(root / name for name in set(names) if (root / name).is_file())
