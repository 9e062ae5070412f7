"""`benchmarks/team.py` runs the same for 1,000 steps."""

import pytest

from tests.simulation.among_code import AmongCode
from tests.simulation.own_branch import OwnBranch


@pytest.mark.parametrize("mode", [AmongCode, OwnBranch])
def test_a_team_loses_nothing_and_gets_nothing_back(tmp_path, mode):
    team = mode(tmp_path, seed=1)
    try:
        team.run(60)
    finally:
        print(*team.log, sep="\n")
