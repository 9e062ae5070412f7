"""The clone that holds a wiki on its own branch, and the history that is moved into it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from memwiki.errors import MemwikiError
from memwiki.git.folders import OWN_BRANCH, add_local_excludes, own_git_dir
from memwiki.git.remote import BRANCH, commit_at
from memwiki.git.run import PLAIN_LOG, run_git
from memwiki.git.wiki_repository import WikiRepository
from memwiki.wiki.names import OWN_DOT_NAMES, TEAM_FILE

_NEVER_SHARED = [
    *(".*", "*~", r"\#*#", "Thumbs.db"),
    *(f"!/{name}" for name in (*OWN_DOT_NAMES, ".gitignore", ".github", ".gitlab-ci.yml")),
]
"""Editors and systems leave these in a folder, such as `.obsidian/` and swap files."""
_WHO_COMMITS = r"^(user\.|gpg\.|commit\.gpgsign$)"
_MOVING = "refs/memwiki/moving"


def make_clone(code: Path, wiki: Path) -> WikiRepository:
    """This is safe to repeat. A deleted folder's files come back from the last commit."""
    git_dir = own_git_dir(code)
    asked = ("rev-parse", "--show-object-format", "--git-path", "info/exclude")
    object_format, excludes = run_git(code, *asked).text.split("\n")
    add_local_excludes(code / excludes, [".memwiki/"])
    wiki.mkdir(parents=True, exist_ok=True)
    there = (f"--git-dir={git_dir}", f"--work-tree={wiki}")
    if not (git_dir / "config").exists():
        made = run_git(wiki, *there, "init", "--template=", f"--object-format={object_format}")
        if made.code:
            raise MemwikiError(f"Cannot make a repository in {git_dir}: {made.cause}")
    # With no absolute path in it, the code's folder can be moved.
    run_git(wiki, *there, "config", "--unset", "core.worktree")
    if not (wiki / ".git").exists():
        if run_git(wiki, *there, "rev-parse", "--verify", "HEAD").code:
            run_git(wiki, *there, "symbolic-ref", "HEAD", BRANCH)
        run_git(wiki, *there, "checkout-index", "--all", "--index", "--quiet")
        link = Path(os.path.relpath(git_dir.resolve(), wiki)).as_posix()
        (wiki / ".git").write_bytes(os.fsencode(f"gitdir: {link}\n"))
    repository = own_repository(code, wiki)
    repository.exclude(_NEVER_SHARED)
    for field in run_git(code, "config", "--local", "-z", "--get-regexp", _WHO_COMMITS).fields:
        repository.git("config", *field.split("\n", 1))
    return repository


def own_repository(code: Path, wiki: Path) -> WikiRepository:
    """It is never the code's, which git would find from a folder that has lost its `.git`."""
    repository = WikiRepository.around(wiki)
    if not repository or repository.git_dir.resolve() != own_git_dir(code).resolve():
        raise MemwikiError(
            f"{wiki} is not the clone of the branch {OWN_BRANCH}.\n"
            "Move it away, and run `memwiki install`."
        )
    return repository


def branches_with_the_wiki(old: WikiRepository) -> list[str]:
    refs = old.git("for-each-ref", "--format=%(refname)", "refs/heads").text.split()
    asked = "".join(f"{ref}:{old.prefix}{TEAM_FILE}\n" for ref in refs)
    found = old.git("cat-file", "--batch-check=%(objecttype)", stdin=os.fsencode(asked)).text
    return [ref for ref, kind in zip(refs, found.splitlines(), strict=True) if kind == "blob"]


def copy_history(old: WikiRepository, ref: str, new: WikiRepository) -> str:
    """Copy the wiki's part of a branch of the code into `new`, and give its tip if it has one.

    Every clone makes the same commits of the same history, and reuses those with the same files,
    so that teammates who each move their wiki have ancestors in common.
    """
    listed = new.git(*PLAIN_LOG, "--reverse", "--format=%T %H", "HEAD", "--").text
    known = dict(line.split() for line in listed.splitlines())
    commits = list(_commits_of(old, ref))
    copies: dict[str, str] = {}
    script, trees = [], []
    for number, (commit, tree, parents, heading) in enumerate(commits, 1):
        parents = list(dict.fromkeys(copies[parent] for parent in parents if copies.get(parent)))
        if not tree or tree in known:
            copies[commit] = known.get(tree) or "".join(parents[:1])
            continue
        copies[commit] = f":{number}"
        lines = [f"{'merge' if n else 'from'} {parent}" for n, parent in enumerate(parents)]
        script += [f"reset {_MOVING}\ncommit {_MOVING}\nmark :{number}\n".encode(), heading]
        script += ["\n".join([*lines, f'M 040000 {tree} ""', "", ""]).encode()]
        trees.append(tree)
    tip = copies[commits[-1][0]] if commits else ""
    if not tip.startswith(":"):
        return tip
    pack = old.git("pack-objects", "--revs", "--stdout", stdin="\n".join([*trees, ""]).encode())
    if pack.code:
        raise MemwikiError(f"Cannot read the history of {old.wiki}: {pack.cause}")
    new.write("index-pack", "--stdin", stdin=pack.out)
    script.append(f"reset {_MOVING}\nfrom {tip}\n".encode())
    new.write("fast-import", "--quiet", "--force", "--date-format=raw", stdin=b"".join(script))
    tip = commit_at(new.wiki, _MOVING)
    new.git("update-ref", "-d", _MOVING)
    return tip


def _commits_of(old: WikiRepository, ref: str) -> Iterator[tuple[str, str, list[str], bytes]]:
    """Give each commit, parents first, with the wiki's tree, its parents and its heading."""
    layout = "--format=%H %P%nauthor %an <%ae> %ad%ncommitter %cn <%ce> %cd%n%B"
    order = ("-z", "--reverse", "--topo-order", "--parents", "--date=raw", "--no-mailmap")
    rows = [f.split("\n", 3) for f in old.git(*PLAIN_LOG, *order, layout, ref, "--", ".").fields]
    asked = "".join(f"{row[0].split()[0]}:{old.prefix}\n" for row in rows)
    trees = old.git("cat-file", "--batch-check", stdin=os.fsencode(asked)).text.splitlines()
    for (hashes, author, committer, message), tree in zip(rows, trees, strict=True):
        commit, *parents = hashes.split()
        body = os.fsencode(message)
        heading = os.fsencode(f"{author}\n{committer}\ndata {len(body)}\n") + body + b"\n"
        yield commit, "".join(re.findall(r"^(\w+) tree ", tree)), parents, heading


def commit_folder(folder: Path, parent: str, new: WikiRepository, message: str) -> str:
    """Commit the files on disk after `parent`. An earlier commit serves if it has the same."""
    with new.spare_index() as index:
        if parent:
            new.write("read-tree", parent, index=index)
        there = ("-C", str(folder), f"--git-dir={new.git_dir}", "--work-tree=.")
        new.write(*there, "-c", "core.safecrlf=false", "add", "--all", index=index)
        tree = new.write("write-tree", index=index)
    tips = [tip for tip in (parent, new.head()) if tip]
    listed = new.git(*PLAIN_LOG, "--format=%T %H", *tips, "--").text if tips else ""
    same = re.search(rf"(?m)^{tree} (\w+)", listed)
    return same[1] if same else new.commit_tree(tree, [parent], message)
