"""A 135M model tests the protocol, and that nonsense does no harm. It says nothing of quality."""

import pytest

from tests.live.llama import running_llama
from tests.project import observation, page_text

pytestmark = pytest.mark.live


def test_a_real_server_takes_the_request_and_nonsense_does_no_harm(project, tmp_path):
    project.write("wiki/entities/billing.md", page_text("Billing", "Ask ops first."))
    with running_llama(tmp_path / "llama", window=4096) as url:
        project.configure(provider="custom", model="", baseUrl=url, apiKeyEnv="", maxTokens=400)
        report = project.ingest(observation(1), flags=["--json"], code=None).json()
    assert not report["stopped"]
    assert report["prompt_tokens"] > 500
    assert report["ingested"] + len(report["set_aside"]) == 1
    assert len(project.ledger()) == report["ingested"]
    assert "Ask ops first." in project.read("wiki/entities/billing.md")
    assert project.errors() == []


def test_a_real_overflow_is_recognised_and_writes_nothing(project, tmp_path):
    with running_llama(tmp_path / "llama", window=512) as url:
        project.configure(provider="custom", baseUrl=url, apiKeyEnv="", contextWindow=8192)
        assert "exceeds the available context size" in project.ingest(observation(1), code=1).err
    assert not project.ledger()


def test_a_real_server_takes_a_recheck_and_a_wrong_value_is_not_confirmed(project, tmp_path):
    project.write("src/billing/rules.py", "MAX_TRIES = 3\n")
    project.commit()
    project.offline(observation(1, "Billing gives up after `MAX_TRIES`, which is 3", type="bugfix"))
    project.write("src/billing/rules.py", "MAX_TRIES = 5\n")
    project.commit()
    with running_llama(tmp_path / "llama", window=4096) as url:
        project.configure(provider="custom", model="", baseUrl=url, apiKeyEnv="", maxTokens=400)
        report = project.run("consolidate", "--recheck", "--json").json()
    assert len(report["rechecked"]) == 1
    assert "which is 3" not in project.run("context", "--for", "billing gives up tries").out
    assert project.errors() == []
