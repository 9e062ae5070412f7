"""Take real sessions in pairs, each on a branch, and merge the two as a forge would."""

import argparse
import json
import shutil
import subprocess
import tempfile
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from benchmarks.harness import MEMWIKI, Command, commit_all, environment


def sessions_of(source: Path, scratch: Path) -> list[Path]:
    """A file for each, from claude-mem's rows."""
    rows = sorted(
        map(json.loads, source.read_bytes().splitlines()), key=lambda r: r["created_at_epoch"]
    )
    sessions: dict[Path, list[str]] = defaultdict(list)
    for row in rows:
        sessions[scratch / f"{row['memory_session_id']}.jsonl"].append(json.dumps(row))
    for path, lines in sessions.items():
        path.write_text("\n".join(lines))
    return list(sessions)


def _run(folder: Path, env: dict[str, str], command: Command) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="a repository with an empty wiki; it is copied")
    parser.add_argument("source", type=Path, help="claude-mem's rows, as JSON Lines")
    given, tally, waiting = parser.parse_args(), Counter[str](), list[set[str]]()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        project = shutil.copytree(
            given.project, scratch / given.project.resolve().name, symlinks=True
        )
        env = environment(
            scratch / "home",
            EMAIL="benchmark@localhost",
            GIT_AUTHOR_NAME="benchmark",
            GIT_COMMITTER_NAME="benchmark",
        )
        run = partial(_run, project, env)
        run(["git", "switch", "-C", "main"])
        commit_all(project, env)
        for session in sessions_of(given.source.resolve(), scratch):
            run(["git", "switch", "-C", f"pull-{len(waiting)}", "main"])
            run([MEMWIKI, "ingest", "--provider", "offline", "--from", session])
            if changed := run(["git", "diff", "--name-only", "main", "HEAD"]).stdout.split():
                waiting.append(set(changed))
            if len(waiting) == 2:
                attributes = project / ".git/info/attributes"
                attributes.write_text("* merge=text\n")
                conflicts = run(
                    ["git", "merge-tree", "--write-tree", "pull-0", "pull-1"]
                ).returncode
                attributes.unlink()
                pages = "a page in common" if waiting.pop() & waiting.pop() else "no page in common"
                tally[f"{pages}, {'conflict' if conflicts else 'clean'}"] += 1
                run(["git", "switch", "main"])
                for branch in ("pull-0", "pull-1"):
                    run(["git", "merge", "--no-edit", branch]).check_returncode()
                run([MEMWIKI, "lint", "--fix"])
                run(["git", "commit", "-am", "Catch up"])
    print(
        f"{tally.total()} pairs", *(f"{what}: {n}" for what, n in sorted(tally.items())), sep="\n"
    )


if __name__ == "__main__":
    main()
