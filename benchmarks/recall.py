"""Score what memory tells of a history: answers beside plain FTS5's, and the prompt hook."""

import argparse
import json
import random
import uuid
from collections.abc import Iterator
from pathlib import Path

from benchmarks.baseline import PlainSearch
from benchmarks.quality import read_lines
from memwiki.conversations.store import store_of
from memwiki.conversations.turns import turns_of
from memwiki.errors import quiet
from memwiki.fronts.hooks import run_hook
from memwiki.recall.memory import with_memory
from memwiki.recall.task_notes import context_for
from memwiki.sources.observation import Turn
from memwiki.store.layers import stack_around
from memwiki.store.settings import load_configuration
from memwiki.store.workspace import find_workspace
from memwiki.wiki.sessions import PERSON, TOOL


def turns_in(project: Path) -> Iterator[Turn]:
    workspace = find_workspace(project)
    store, redactor = store_of(workspace), load_configuration(workspace, quiet).redactor
    for conversation in filter(None, map(store.read, sorted(store.files()))):
        yield from turns_of(conversation, redactor)


def answers(project: Path, questions: Path, keep: Path | None) -> None:
    stack, rows = stack_around(find_workspace(project)), read_lines(questions)
    plain = PlainSearch(t for turn in turns_in(project) for who, t in turn.passages if who != TOOL)

    def told(question: str, tokens: int) -> str:
        return with_memory(stack, quiet, lambda m: context_for(m, question, print, tokens)).text

    kept = []
    for tokens in (500, 1000):
        counts = []
        for name, ask in (("context --for", told), ("plain FTS5", plain.told)):
            said = [row | {"by": name, "told": ask(row["question"], tokens)} for row in rows]
            right = sum(_bare(row["answer"]) in _bare(row["told"]) for row in said)
            counts.append(f"{name} {right}")
            kept += said if tokens == 500 else []
        print(f"of {len(rows)} questions, in {tokens} tokens: {', '.join(counts)}")
    if keep:
        keep.write_text("".join(json.dumps(row) + "\n" for row in kept), "utf-8")


def _bare(text: str) -> str:
    return " ".join(text.lower().replace("`", "").split())


def later_prompts(project: Path, whole: Path) -> list[str]:
    """What people typed in sessions that began after all of the project's, shuffled alike."""
    began: dict[str, int] = {}
    for turn in (turns := sorted(turns_in(whole), key=lambda turn: turn.at)):
        began.setdefault(turn.session, turn.at)
    last = max(began.get(turn.session, 0) for turn in turns_in(project))
    turns = [turn for turn in turns if began[turn.session] > last]
    typed = ("\n".join(t for who, t in turn.passages if who == PERSON) for turn in turns)
    prompts = list(dict.fromkeys(filter(None, typed)))
    random.Random(0).shuffle(prompts)
    return prompts


def replay(project: Path, prompts: list[str]) -> None:
    """Each opens a session of its own, which has had the brief."""
    start = {"cwd": str(project), "source": "compact"}  # which starts no ingest
    spoken = 0
    for prompt in prompts:
        session = {"session_id": str(uuid.uuid4())}
        run_hook("session-start", start | session)
        if said := run_hook("prompt", {**start, **session, "prompt": prompt}):
            notes = json.loads(said)["hookSpecificOutput"]["additionalContext"].partition("\n")[2]
            spoken += 1
            print(f"## {spoken}\nPROMPT: {prompt[:1500]}\nTOLD:\n{notes}\n")
    print(f"The hook spoke on {spoken} of {len(prompts)} prompts.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="with its history ingested; use a scratch HOME")
    kinds = parser.add_subparsers(dest="kind", required=True)
    asking = kinds.add_parser("questions")
    asking.add_argument("file", type=Path, help="JSON Lines with `question` and `answer`")
    asking.add_argument("--keep", type=Path, help="write what was told in 500 tokens, for a judge")
    kinds.add_parser("prompts").add_argument("file", type=Path, help="JSON Lines with `prompt`")
    later = kinds.add_parser("later")
    later.add_argument("whole", type=Path, help="the same project with all of its history")
    later.add_argument("part", metavar="FIRST:END", help="of the later prompts, once shuffled")
    given = parser.parse_args()
    project = given.project.resolve()
    if given.kind == "questions":
        answers(project, given.file, given.keep)
    elif given.kind == "prompts":
        replay(project, [row["prompt"] for row in read_lines(given.file)])
    else:
        part = slice(*map(int, given.part.split(":")))
        replay(project, later_prompts(project, given.whole.resolve())[part])


if __name__ == "__main__":
    main()
