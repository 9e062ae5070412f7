"""Score the check against the code on labelled claims.

Each line of a claims file has a `text`, its `files`, the `date` of its evidence, the commit `head`
at which it is judged, and a `label`, "true" or "false".
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import MEMWIKI, environment, measure
from memwiki.drift.verdict import CHANGED, DRIFTED, Verdict, statement_of
from memwiki.drift.verdicts import Verdicts
from memwiki.store.workspace import find_workspace
from memwiki.text.dates import parse_moment


def _judged(clone: Path, claims_file: Path, early: int) -> Iterator[tuple[str, str, Verdict]]:
    claims = [json.loads(line) for line in claims_file.read_text("utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as name:
        project, env = Path(name, "project"), environment(Path(name, "home"), GIT_NO_LAZY_FETCH="1")
        measure(["git", "clone", "--quiet", "--shared", clone, project], Path(name), env)
        measure(["git", "checkout", "--quiet", "-B", "judged", claims[0]["head"]], project, env)
        measure([MEMWIKI, "install"], project, env)
        workspace = find_workspace(project)
        assert workspace.code
        statements = [
            statement_of(c["text"], "", c["files"], (parse_moment(c["date"]) or 0) - early)
            for c in claims
        ]
        found = Verdicts(workspace, workspace.code, None, False).fresh(statements)
    return ((c["label"], s.text, found[s]) for c, s in zip(claims, statements, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+", type=Path, metavar="CLONE CLAIMS")
    parser.add_argument(
        "--early", type=int, default=0, help="date all evidence so many minutes back"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="list misses and false alarms")
    given, counts = parser.parse_args(), Counter[tuple[str, str]]()
    for clone, claims in zip(given.pairs[::2], given.pairs[1::2], strict=True):
        for label, text, verdict in _judged(clone.resolve(), claims, given.early * 60_000):
            counts[label, verdict.level] += 1
            if given.verbose and (label == "true") == bool(verdict.level):
                print(f"{label}, {verdict.level or 'missed'}: {text}\n  {verdict.cause}")
    false = sum(count for (label, _), count in counts.items() if label == "false")
    print(f"{false} false claims, {counts.total() - false} true")
    for title, levels in (("drifted", [DRIFTED]), ("with hints", [DRIFTED, CHANGED])):
        right, wrong = (
            sum(counts[label, level] for level in levels) for label in ("false", "true")
        )
        precision = right / max(right + wrong, 1)
        print(f"{title}: finds {right}, with {wrong} false alarms ({precision:.0%} precision)")


if __name__ == "__main__":
    main()
