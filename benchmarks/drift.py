"""Score the check against the code, its queue and a recheck, on labelled claims.

Each line of a claims file has a `text`, its `files`, the `date` of its evidence, the commit `head`
at which it is judged, a `label`, "true" or "false", and perhaps `is_open`. A wiki of them is made
in WORK, unless it is there. Run `memwiki consolidate --recheck` in it, and score again.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import MEMWIKI, environment, measure
from benchmarks.quality import read_lines
from memwiki.drift.verdict import CHANGED, DRIFTED
from memwiki.drift.verdicts import ChunkVerdicts
from memwiki.editors.editor import Add, Edit
from memwiki.errors import quiet
from memwiki.index import evidence, statements
from memwiki.index.database import open_index
from memwiki.index.schema import CURRENT
from memwiki.ingest.batch import edit_batch
from memwiki.ingest.recheck.questions import queue
from memwiki.publish.run import publish
from memwiki.publish.writer import writing
from memwiki.sources.observation import Row
from memwiki.store.settings import load_configuration
from memwiki.store.workspace import find_workspace
from memwiki.text.dates import parse_moment
from memwiki.wiki.claims import digest


def _key(claim: dict[str, Any]) -> str:
    return digest(claim["text"])[:16]


def _make(project: Path, clone: Path, claims: list[dict[str, Any]], early: int) -> None:
    env = environment(project.parent / "home", GIT_NO_LAZY_FETCH="1")
    measure(["git", "clone", "--quiet", "--shared", clone, project], project.parent, env)
    measure(["git", "checkout", "--quiet", "-B", "judged", claims[0]["head"]], project, env)
    measure([MEMWIKI, "install"], project, env)
    rows, operations = list[Row](), list[Any]()
    for claim in claims:
        at, section = (
            (parse_moment(claim["date"]) or 0) - early,
            "Open" if claim.get("is_open") else "Notes",
        )
        rows.append(
            Row(
                key=_key(claim),
                at=at,
                type="change",
                title="Work",
                project=project.name,
                session_ids=(str(at),),
                files_read=tuple(claim["files"]),
            )
        )
        operations.append(
            Add(evidence=(_key(claim),), page=project.name, section=(section,), text=claim["text"])
        )
    workspace, edit = find_workspace(project), Edit(operations, "labels", is_verbatim=True)
    with writing(workspace, "benchmark", quiet) as writer, open_index(workspace, quiet) as index:
        rows.sort(key=lambda row: row.at)
        publish(
            writer, edit_batch(index, edit, rows, True, writer.configuration.team).changeset, index
        )


def _scored(project: Path, claims: list[dict[str, Any]]) -> Iterator[dict[str, bool]]:
    workspace = find_workspace(project)
    with open_index(workspace, quiet) as index:
        redactor, verdicts = (
            load_configuration(workspace, quiet).redactor,
            ChunkVerdicts(index, None),
        )
        queued = {question.claim.claim for question in queue(index, redactor, quiet)}
        verdicts.check(statements.current_claims(index))
        for claim in claims:
            ids = evidence.claims_of(index, _key(claim))
            chunk, *_ = (chunk for one in ids for chunk in statements.of_claim(index, one))
            level = verdicts.of(chunk).level
            yield {
                "drifted": level == DRIFTED,
                "drifted or changed": level in (DRIFTED, CHANGED),
                "in the queue": chunk.claim in queued,
                "not told": chunk.standing != CURRENT or level == DRIFTED,
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("pairs", nargs="+", type=Path, metavar="CLONE CLAIMS")
    parser.add_argument(
        "--early", type=int, default=0, help="date the evidence so many minutes back"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="list each claim")
    given, counts = parser.parse_args(), dict[str, Counter[str]]()
    given.work.mkdir(parents=True, exist_ok=True)
    for clone, file in zip(given.pairs[::2], given.pairs[1::2], strict=True):
        project, claims = given.work.resolve() / file.name.partition(".")[0], read_lines(file)
        if not project.exists():
            _make(project, clone.resolve(), claims, given.early * 60_000)
        for claim, scores in zip(claims, _scored(project, claims), strict=True):
            for name, holds in {"claims": True, **scores}.items():
                counts.setdefault(name, Counter())[claim["label"]] += holds
            if given.verbose:
                print(claim["label"], [name for name in scores if scores[name]], claim["text"])
    for name, count in counts.items():
        print(f"{name}: {count['false']} false, {count['true']} true")


if __name__ == "__main__":
    main()
