"""`benchmarks/team.py` runs the same for 1,000 steps."""

from contextlib import closing

import pytest

from tests.simulation.agents import AmongCodeWithAgents, OwnBranchWithAgents


@pytest.mark.parametrize("mode", [AmongCodeWithAgents, OwnBranchWithAgents])
def test_a_team_loses_nothing_and_gets_nothing_back(tmp_path, mode):
    with closing(mode(tmp_path, seed=1)) as team:
        try:
            team.run(70)
        finally:
            print(*team.log, sep="\n")
    assert [step.__name__ for step in team.own_steps() if step in team.steps_not_taken()] == []
