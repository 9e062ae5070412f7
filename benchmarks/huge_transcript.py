"""Memory while one huge transcript is ingested, beside a small one."""

import json
import random
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks.harness import MEMWIKI, environment, measure, new_project
from benchmarks.synthetic import WORDS, sentence
from memwiki.text.dates import timestamp


def _messages(root: Path) -> Iterator[tuple[str, object]]:
    """Turns of about 60 KB, nearly all of it tool output, as in real transcripts."""
    chance = random.Random(0)
    outputs = ["\n".join(sentence(chance, 10) for _ in range(80)) for _ in range(20)]
    for turn in count():
        file = f"src/{WORDS[3000 + turn % 40]}/main.py"
        yield "user", f"{sentence(chance, 12)}."
        for step in range(10):
            name, given = "Bash", {"command": "pytest -q" if step == 9 else f"cat {file}"}
            if step == 5:
                name, given = "Edit", {"file_path": f"{root}/{file}"}
            call = f"call-{turn}-{step}"
            yield "assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}]
            result = {"tool_use_id": call, "content": chance.choice(outputs)}
            yield "user", [{"type": "tool_result", **result}]
        yield "assistant", " ".join(f"{sentence(chance, 12)} in `{file}`." for _ in range(4))


def _write(path: Path, root: Path, megabytes: int) -> Path:
    with path.open("w", encoding="utf-8") as file:
        for number, (role, content) in enumerate(_messages(root)):
            at = timestamp(1_767_603_600_000 + number * 1000)
            about = {"type": role, "sessionId": "long", "cwd": str(root), "timestamp": at}
            file.write(json.dumps({**about, "message": {"role": role, "content": content}}) + "\n")
            if file.tell() > megabytes * 10**6:
                break
    return path


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch, costs = Path(name), []
        env = environment(scratch / "home")
        for megabytes in (2, 200):
            project = new_project(scratch / str(megabytes) / "shop", env)
            file = _write(scratch / "transcript.jsonl", project, megabytes)
            command = [MEMWIKI, "ingest", "--from", str(file), "--provider", "offline"]
            costs.append(measure(command, project, env))
            print(f"{megabytes} MB: {costs[-1]}; {costs[-1].against(costs[0])}")


if __name__ == "__main__":
    main()
