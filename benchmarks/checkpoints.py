"""Load a project's history from a clone that keeps transcripts on a checkpoint branch."""

import argparse
import json
import os
import subprocess
from pathlib import Path

from benchmarks.harness import MEMWIKI, environment, measure
from memwiki.sources.transcripts.source import sessions_in

BRANCH = "entire/checkpoints/v1"


def _git(clone: Path, *arguments: str, stdin: str = "") -> bytes:
    """A partial clone may lack large files, and must not go to the network for them."""
    env = {**os.environ, "GIT_NO_LAZY_FETCH": "1"}
    command = ["git", "-C", str(clone), *arguments]
    return subprocess.run(command, input=stdin.encode(), env=env, capture_output=True).stdout


def _longest_copies(clone: Path, branch: str) -> dict[str, str]:
    """Each session's transcript. One recurs in every checkpoint that was made during it."""
    listed = _git(clone, "ls-tree", "-r", branch).decode().splitlines()
    blobs = {line.partition("\t")[2]: line.split()[2] for line in listed}
    absent = _git(clone, "rev-list", "--objects", "--missing=print", f"{branch}^{{tree}}").decode()
    copies = []
    for path, blob in blobs.items():
        if path.endswith("/full.jsonl") and f"?{blob}" not in absent:
            about = _git(
                clone, "cat-file", "blob", blobs[path.replace("full.jsonl", "metadata.json")]
            )
            size = int(_git(clone, "cat-file", "-s", blob))
            copies.append((size, Path(json.loads(about)["session_id"]).name, blob))
    return {session: blob for _, session, blob in sorted(copies)}


def load(clone: Path, project: Path, branch: str = BRANCH) -> Path:
    """Check the code out as `project`, install memwiki, and give the folder of transcripts."""
    names = (branch, f"origin/{branch}")
    found = next((n for n in names if _git(clone, "rev-parse", "--quiet", "--verify", n)), None)
    if not found:
        raise SystemExit(f"{clone} has no branch {branch}.")
    transcripts = project.with_name(f"{project.name}-transcripts")
    transcripts.mkdir(parents=True)
    for session, blob in _longest_copies(clone, found).items():
        (transcripts / f"{session}.jsonl").write_bytes(_git(clone, "cat-file", "blob", blob))
    env = environment(project.with_name("home"), GIT_NO_LAZY_FETCH="1")
    measure(["git", "clone", "--quiet", "--shared", clone, project], project.parent, env)
    measure([MEMWIKI, "install"], project, env)
    return transcripts


def in_order(transcripts: Path) -> list[Path]:
    """The sessions in the order in which they began, without subagents."""
    began = {
        path: next((event.at for event in session.events if event.at), 0)
        for path in transcripts.iterdir()
        for session in sessions_in(path)
        if not session.is_helper
    }
    return sorted(began, key=began.__getitem__)


def keep_only(transcripts: Path, wanted: slice) -> None:
    """Subagents' files stay, and do not count."""
    sessions = in_order(transcripts)
    for path in set(sessions) - set(sessions[wanted]):
        path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("project", type=Path, help="a new folder, named as in the transcripts")
    parser.add_argument("--branch", default=BRANCH)
    parser.add_argument("--sessions", metavar="FIRST:END", help="keep only these, counted from 0")
    given = parser.parse_args()
    transcripts = load(given.clone.resolve(), given.project.resolve(), given.branch)
    if given.sessions:
        keep_only(transcripts, slice(*map(int, given.sessions.split(":"))))
    print(f"{len(list(transcripts.iterdir()))} sessions. Try:")
    print(f"memwiki -C {given.project} ingest --from {transcripts} --dry-run")


if __name__ == "__main__":
    main()
