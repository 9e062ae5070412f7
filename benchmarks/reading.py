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

_LISTENER = "import sys; open(sys.argv[1], 'ab').write(sys.stdin.buffer.read()); print(sys.argv[2])"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="as benchmarks.checkpoints made it")
    parser.add_argument("rules", type=Path, help="JSON Lines, each with a literal `key`")
    parser.add_argument("--prompts", type=Path, help="keep the prompts in this file")
    given = parser.parse_args()
    transcripts = given.project.resolve().with_name(f"{given.project.name}-transcripts")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        project = shutil.copytree(given.project, scratch / given.project.name)
        prompts = (given.prompts or scratch / "prompts.txt").resolve()
        prompts.write_bytes(b"")
        (project / ".memwiki/config.json").write_text('{"dailyTokenLimit": 1000000000}')

        def ingest(*flags: str) -> dict[str, int]:
            command = [MEMWIKI, "ingest", "--from", transcripts, "--all-projects", "--json", *flags]
            env = environment(scratch / "home")
            done = subprocess.run(command, cwd=project, env=env, capture_output=True, check=True)
            report = json.loads(done.stdout)
            return {**report, "sessions": len(report["sessions"])}

        plan = ingest("--dry-run")
        listener = [sys.executable, "-c", _LISTENER, str(prompts), '{"claims": []}']
        ingest("--no-commit", "--provider", "command", "--model", shlex.join(listener))
        sent = " ".join(prompts.read_text("utf-8").lower().split())
    keys = [json.loads(line)["key"] for line in given.rules.read_text("utf-8").splitlines()]
    missed = [key for key in keys if key.lower() not in sent]
    print(f"dry run: {plan['prompt_tokens'] // plan['sessions']:,} prompt tokens a session")
    print(f"rules' keys in a prompt: {len(keys) - len(missed)} of {len(keys)}", *missed, sep="\n  ")


if __name__ == "__main__":
    main()
