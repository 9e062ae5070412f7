"""Three clones do everyday things at random. Nothing may be lost, doubled or brought back."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from benchmarks.harness import environment
from tests.simulation.agents import AmongCodeWithAgents, OwnBranchWithAgents

MODES = {"among-code": AmongCodeWithAgents, "own-branch": OwnBranchWithAgents}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--check-every", type=int, default=100, metavar="STEPS")
    given, scratch = parser.parse_args(), Path(tempfile.mkdtemp(prefix="memwiki-team-"))
    variables = environment(scratch / "home", GIT_EDITOR="true", GIT_CONFIG_NOSYSTEM="1")
    os.environ.clear()
    os.environ.update(variables)
    (scratch / "home/.gitconfig").write_text(
        "[user]\nname = benchmark\nemail = benchmark@localhost\n[init]\ndefaultBranch = main\n"
    )
    team = MODES[given.mode](scratch, given.seed)
    try:
        team.run(given.steps, given.check_every)
        if lacking := team.what_never_happened():
            raise SystemExit(f"These never happened: {', '.join(lacking)}. Take more steps.")
    except BaseException:
        (scratch / "steps.log").write_text("\n".join(team.log))
        print(f"The clones and the steps are in {scratch}.")
        raise
    finally:
        team.close()
    print(f"{len(team.observed)} observations and {len(team.written)} edits by hand, all in place.")
    print(", ".join(f"{what}: {count}" for what, count in sorted(team.tally.items())))
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
