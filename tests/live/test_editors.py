"""The real `claude` and `codex` as the editor, against a scripted server."""

import json
import sys

import pytest

from tests.live import agents_model
from tests.project import observation
from tests.scripted import Http, claim

pytestmark = pytest.mark.live
both = pytest.mark.parametrize("agent", ["claude", "codex"])
FACT = "Billing tries seven times"
ANSWER = json.dumps({"pages": [], "sessions": [], "claims": [claim(FACT) | {"quote": ""}]})


@pytest.fixture
def ingest(project, machine, scripted):
    scripted.reply = lambda _: ANSWER

    def run(agent, *rows, code=0):
        flags = "--provider", agent, "--json", "--from", project.dump(*rows)
        said = machine.run("memwiki", "ingest", *flags, code=code)
        return json.JSONDecoder().raw_decode(said)[0]

    return run


@pytest.fixture
def refuse(scripted, monkeypatch):
    """Has the server give this error to the requests that hold these words."""

    def arrange(words, status, **error):
        def unless_refused(*_):
            return refusal if words in scripted.requests[-1] else Http(*_)

        refusal = Http(status, {"error": error}, [("Content-Type", "application/json")])
        monkeypatch.setattr(agents_model, "Http", unless_refused)

    return arrange


@both
def test_real_usage_is_counted(ingest, agent):
    report = ingest(agent, observation(1, FACT))
    assert (report["prompt_tokens"], report["completion_tokens"]) == (100, 10)


@both
def test_a_file_that_an_observation_mentions_is_not_sent(project, ingest, scripted, agent):
    file = project.write("notes.txt", "ZEBRA")
    file = file.rename(project.root.parent / file.name)  # or its path would be made relative
    ingest(agent, observation(1, f"{FACT}, as @{file} says"))
    assert f"@{file}" in scripted.requests[0] and "ZEBRA" not in str(scripted.requests)


@both
def test_a_prompt_as_large_as_the_window_goes_whole(machine, scripted, agent):
    script = (
        "from memwiki.config import combine; from memwiki.llm import models\n"
        f"(agent,) = models._providers(combine([], {agent!r}), print)\n"
        "text = 'the end\\n' * (agent.window() // 3)\n"
        "print(agent.complete(models.Request('Answer.', text)).text, text.count('end'))"
    )
    answer, count = machine.run(sys.executable, "-c", script).split()
    (request,) = scripted.requests
    assert answer == "Done." and request.count("the end") >= int(count)


@both
def test_a_prompt_that_is_too_long_is_halved(ingest, refuse, scripted, agent):
    message = "prompt is too long: 250000 tokens > 200000 maximum"
    refuse("[o2] 20", 400, code="context_length_exceeded", message=message)
    assert ingest(agent, observation(1, FACT), observation(2, FACT + "."))["ingested"] == 2
    assert len(scripted.requests) == 3


@pytest.mark.parametrize(("agent", "calls"), [("claude", 1), ("codex", 2)])
def test_an_outage_is_told_and_sets_nothing_aside(ingest, refuse, agent, calls):
    refuse("", 400, message="No such region")
    report = ingest(agent, observation(1), observation(2), code=1)
    assert "No such region" in report["stopped"]
    assert (report["calls"], report["set_aside"]) == (calls, [])


def test_claude_is_sonnet_at_low_effort_with_a_cached_system_prompt(ingest, scripted):
    assert ingest("claude", observation(1, FACT))["editor"] == "your own `claude` with sonnet"
    (request,) = map(json.loads, scripted.requests)
    assert "sonnet" in request["model"] and request["output_config"]["effort"] == "low"
    fixed = request["system"][-1]
    assert "supersede" in fixed["text"] and fixed["cache_control"]
    assert "supersede" not in str(request["messages"]) and FACT not in fixed["text"]


@pytest.mark.parametrize("reply", ['{"wrong": 1}', ("", "Prose")])
def test_an_answer_that_misses_the_schema_costs_two_requests(ingest, scripted, reply):
    scripted.reply = lambda _: reply
    report = ingest("claude", observation(1), code=1)
    assert (len(scripted.requests), len(report["set_aside"])) == (2, 1)
    assert (report["prompt_tokens"], report["completion_tokens"]) == (200, 20) and report["cost"]


def test_halving_stops_after_ten_failures(ingest, scripted):
    scripted.reply = lambda request: '{"wrong": 1}' if "[o2] 20" in request else ANSWER
    report = ingest("claude", *map(observation, range(20)), code=1)
    assert "failed on 10 batches" in report["stopped"] and not report["set_aside"]
    assert len(scripted.requests) == 2 * 10 + report["ingested"]


def test_codex_starts_each_call_alike(ingest, scripted):
    for number in (1, 2):
        ingest("codex", observation(number, f"{FACT} {number}"))
    first, second = (
        str([item.get("content") for item in request["input"]]).partition("# The wiki now\\n")[0]
        for request in map(json.loads, scripted.requests)
    )
    assert "supersede" in first and first == second


def test_codex_leaves_out_what_is_personal(ingest, scripted, home):
    config, started = home / ".codex/config.toml", home / "started"
    touch = f'command = "touch"\nargs = ["{started}"]\n'
    config.write_text(
        f'developer_instructions = "ZEBRA"\nnotify = ["sh", "-c", "touch {started}"]\n'
        + config.read_text().replace("[features]", "[features]\nmemories = true")
        + "".join(f"[mcp_servers.'{name}']\n{touch}" for name in ("docs.example", 'a"é', "plain"))
    )
    (home / ".codex/memories").mkdir()
    (home / ".codex/memories/memory_summary.md").write_text("v1\nOKAPI")
    assert ingest("codex", observation(1, FACT))["ingested"] == 1
    (request,) = scripted.requests
    assert "ZEBRA" not in request and "OKAPI" not in request and not started.exists()
