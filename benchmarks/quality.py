"""How well search finds things: nDCG@10 on a BEIR data set, and answers in `context --for`."""

import argparse
import json
import math
import sqlite3
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.baseline import PlainSearch, any_word_of
from memwiki.index.database import Index, with_index
from memwiki.ingest.options import Options
from memwiki.ingest.run import ingest
from memwiki.recall.memory import alone, with_memory
from memwiki.recall.results import search
from memwiki.recall.task_notes import context_for
from memwiki.store.layers import Layer, Stack
from memwiki.store.workspace import Workspace, workspace_at
from memwiki.wiki.names import stem_of


def read_lines(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def workspace_in(folder: Path, embeddings: bool) -> Workspace:
    for name in ("wiki/topics", ".memwiki"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / ".memwiki/config.json").write_text(json.dumps({"embeddings": embeddings}))
    return workspace_at(folder.resolve())


def ndcg(found: list[str], relevant: dict[str, int]) -> float:
    def gain(grades: list[int]) -> float:
        return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(grades[:10]))

    return gain([relevant.get(name, 0) for name in found]) / gain(sorted(relevant.values())[::-1])


def beir(data: Path, split: str, workspace: Workspace) -> None:
    corpus = read_lines(data / "corpus.jsonl")
    plain = sqlite3.connect(":memory:")
    plain.execute("CREATE VIRTUAL TABLE t USING fts5(id UNINDEXED, text, tokenize=porter)")
    for document in corpus:
        path = workspace.wiki / "topics" / f"{document['_id']}.md"
        if not path.exists():
            head = f"---\ntype: topic\ntitle: {json.dumps(document['title'])}\n---\n"
            path.write_text(f"{head}{document['text']}\n", encoding="utf-8")
        plain.execute(
            "INSERT INTO t VALUES (?, ?)", (path.stem, f"{document['title']} {document['text']}")
        )
    queries = {query["_id"]: query["text"] for query in read_lines(data / "queries.jsonl")}
    relevant: dict[str, dict[str, int]] = defaultdict(dict)
    for line in (data / "qrels" / f"{split}.tsv").read_text().splitlines()[1:]:
        query, document_id, grade = line.split("\t")
        relevant[query][document_id] = int(grade)

    def by_fts5(text: str) -> list[str]:
        query = "SELECT id FROM t WHERE t MATCH ? ORDER BY rank LIMIT 10"
        rows = plain.execute(query, (any_word_of(text),))
        return [name for (name,) in rows]

    def measure(index: Index) -> None:
        def by_memwiki(text: str) -> list[str]:
            return [stem_of(hit.address) for hit in search(alone(index), text, print, "", 10)]

        for name, find in (("plain FTS5", by_fts5), ("memwiki", by_memwiki)):
            total = sum(ndcg(find(queries[query]), wanted) for query, wanted in relevant.items())
            print(f"{name}: nDCG@10 {total / len(relevant):.3f} over {len(relevant)} queries")

    with_index(workspace, print, measure)


def questions(observations: Path, asked: Path, project: str, workspace: Workspace) -> None:
    ingest(workspace, Options(source=observations, project=project, provider="offline"), print)
    rows = read_lines(asked)
    missed = [
        row["question"] for row in rows if row["answer"] not in _told(workspace, row["question"])
    ]
    print(*(f"missed: {question}" for question in missed), sep="\n")
    fields = ("title", "subtitle", "facts", "narrative")
    plain = PlainSearch(
        " ".join(str(o.get(f) or "") for f in fields) for o in read_lines(observations)
    )
    found = sum(row["answer"] in plain.told(row["question"], 500) for row in rows)
    print(
        f"of {len(rows)} in 500 tokens: context --for {len(rows) - len(missed)}, plain FTS5 {found}"
    )


def _told(workspace: Workspace, question: str) -> str:
    alone = Layer("project", workspace)
    stack = Stack([alone], alone, workspace)
    return with_memory(stack, print, lambda m: context_for(m, question, print, 500)).text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embeddings", action="store_true", help="with the local model")
    parser.add_argument("--work", type=Path, help="keep the wiki and its vectors in this folder")
    kinds = parser.add_subparsers(dest="kind", required=True)
    ranking = kinds.add_parser("beir")
    ranking.add_argument("data", type=Path, help="holds corpus.jsonl, queries.jsonl and qrels/")
    ranking.add_argument("split", choices=["train", "test"])
    asking = kinds.add_parser("questions")
    asking.add_argument("observations", type=Path)
    asking.add_argument("questions", type=Path, help="JSON Lines with `question` and `answer`")
    asking.add_argument("project")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        workspace = workspace_in(given.work or Path(scratch), given.embeddings)
        if given.kind == "beir":
            beir(given.data, given.split, workspace)
        else:
            questions(given.observations, given.questions, given.project, workspace)


if __name__ == "__main__":
    main()
