"""What of a real history reaches a model, and what that costs. The model answers nothing."""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import MEMWIKI, environment
from benchmarks.quality import read_lines
from memwiki.text.tokens import estimate_tokens

_LISTENER = "import sys; open(sys.argv[1], 'ab').write(sys.stdin.buffer.read()); print(sys.argv[2])"


def prompts_of(project: Path, window: int, *flags: str) -> str:
    transcripts = project.with_name(f"{project.name}-transcripts")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        copy, prompts = shutil.copytree(project, scratch / project.name), scratch / "prompts.txt"
        settings = {"dailyTokenLimit": 10**9, "contextWindow": window}
        (copy / ".memwiki/config.json").write_text(json.dumps(settings))
        listener = shlex.join([sys.executable, "-c", _LISTENER, str(prompts), '{"claims": []}'])
        command = [str(MEMWIKI), "ingest", "--from", str(transcripts), "--all-projects"]
        command += ["--no-commit", "--provider", "command", "--model", listener, *flags]
        env = environment(scratch / "home")
        subprocess.run(command, cwd=copy, env=env, capture_output=True, check=True)
        return prompts.read_text("utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="as benchmarks.checkpoints made it")
    parser.add_argument("labels", type=Path, help="less `.rules.jsonl` and `.questions.jsonl`")
    parser.add_argument("--window", type=int, default=32_768)
    given = parser.parse_args()
    literals = {
        "rules' keys": [row["key"] for row in read_lines(Path(f"{given.labels}.rules.jsonl"))],
        "answers": [row["answer"] for row in read_lines(Path(f"{given.labels}.questions.jsonl"))],
    }
    for name, flags in (("first pass", ["--rules-first"]), ("full reading", [])):
        sent = prompts_of(given.project.resolve(), given.window, *flags)
        print(f"{name}: {estimate_tokens(sent):,} tokens in {sent.count('# The wiki now')} calls")
        words = " ".join(sent.lower().split())
        for kind, wanted in literals.items():
            found = sum(literal.lower() in words for literal in wanted)
            print(f"  {kind} in a prompt: {found} of {len(wanted)}")


if __name__ == "__main__":
    main()
