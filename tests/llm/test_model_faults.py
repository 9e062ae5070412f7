import json
import os
import signal
import sys
import threading
import time

import pytest

from memwiki.llm import models
from tests.live.servers import wait_until
from tests.project import observation
from tests.scripted import Http, ScriptedModel, claim, completion, first_facts

GOOD = json.dumps({"claims": [claim("Billing applies rule 1 to invoices")]})
BILLING = "entities/billing.md"


def error(status, message="failed", headers=(), **fields):
    return Http(status, {"error": {"message": message, **fields}}, headers)


def set_aside(project):
    return json.loads(project.read(".memwiki/state.json")).get("set_aside", {})


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{GOOD}\n```",
        f'<think>Perhaps {{"claims": []}}</think>\n{GOOD}',
        f"Here you are: {GOOD} Anything else?",
        f'{{"reasoning": "Hmm", {GOOD[1:]}',
        completion("", reasoning_content=GOOD),
        completion([{"type": "text", "text": GOOD}]),
    ],
)
def test_a_wrapped_reply_is_read(project, model, reply):
    model.replies(reply)
    project.ingest(observation(1))
    assert (len(model.requests), len(project.claims(BILLING))) == (1, 1)


@pytest.mark.parametrize(
    "fault",
    [
        "",
        "safe",
        "{}",
        GOOD[:-9],
        '{"claims": [{"op": "delete", "evidence": []}]}',
        completion(None, refusal="No."),
        completion(GOOD, finish="error"),
        error(200, code=502),
        Http(200, {"choices": [{"error": {"code": 500, "message": "upstream"}}]}),
        Http(200, b"<html>gateway</html>"),
        error(500),
        error(503),
        error(429),
    ],
)
def test_a_passing_fault_is_retried(project, model, fault):
    model.replies(fault)
    project.ingest(observation(1))
    assert (len(model.requests), len(project.claims(BILLING))) == (2, 1)


def test_the_second_try_says_what_was_wrong_with_the_first(project, model):
    model.replies('{"claims": [{"evidence": []}]}')
    assert "claims.0.op" in project.ingest(observation(1)).err
    assert "claims.0.op" in model.prompts[1]


def test_retry_after_is_honoured(project, model, monkeypatch):
    pauses = []
    monkeypatch.setattr(models.time, "sleep", pauses.append)
    model.replies(error(429, headers=[("Retry-After", "7")]))
    project.ingest(observation(1))
    assert 7 in pauses


@pytest.mark.parametrize(
    "too_large",
    [
        completion(GOOD, finish="length"),
        error(400, "too big", type="exceed_context_size_error"),
        Http(200, {"error": "Trying to keep more tokens than the context length"}),
        completion(GOOD, usage={"prompt_tokens": 300}),
    ],
    ids=["cut off", "llama.cpp", "LM Studio", "Ollama cuts silently"],
)
def test_a_batch_that_is_too_large_is_split(project, model, too_large):
    model.serve(project, provider="ollama")
    model.reply = lambda prompt: too_large if "[o2]" in prompt else first_facts(prompt)
    project.ingest(*(observation(n, f"Billing has fact {n}") for n in range(4)))
    assert project.claims(BILLING) == [f"Billing has fact {n}" for n in range(4)]


def test_a_gateway_in_front_of_ollama_is_taken_to_have_its_least_window(project, model):
    model.serve(project, provider="ollama")
    project.ingest(*map(observation, range(15)))
    assert {request["max_tokens"] for request in model.requests} == {4096 // 3}


def test_refused_parameters_are_swapped_or_dropped_and_remembered(project, model):
    def strict(prompt):
        named = [
            f for f in ("max_tokens", "temperature", "response_format") if f in model.requests[-1]
        ]
        return error(400, f"Unsupported parameter: '{named[0]}'") if named else first_facts(prompt)

    model.reply = strict
    project.ingest(*map(observation, range(30)))
    assert len(model.requests) == 3 + 2
    assert model.requests[-1]["max_completion_tokens"] == 4096


@pytest.mark.parametrize(
    ("fault", "says", "calls"),
    [
        (error(401, "bad key hunter2-key"), "Check the API key", 1),
        (error(402), "Add credit", 1),
        (error(429, type="insufficient_quota"), "Add credit", 1),
        (error(429, headers=[("Retry-After", "86400")]), "HTTP 429", 1),
        (error(404, "no such model"), "Check `model`", 1),
        (error(503), "HTTP 503", 3),
        (error(500), "HTTP 500", 4),
        (error(400), "HTTP 400", 2),
    ],
)
def test_a_provider_that_is_down_sets_nothing_aside(
    project, model, monkeypatch, fault, says, calls
):
    monkeypatch.setenv("MEMWIKI_API_KEY", "hunter2-key")
    model.reply = lambda _: fault
    before = project.files()
    result = project.ingest(observation(1), observation(2), code=1)
    assert says in result.err
    assert "hunter2" not in result.err
    assert (len(model.requests), set_aside(project), project.files()) == (calls, {}, before)


def test_an_unreachable_provider_is_named(project):
    with ScriptedModel() as model:
        model.serve(project)
    assert f"Cannot reach {model.url}" in project.ingest(observation(1), code=1).err


def test_a_provider_that_hangs_is_given_up_on(project, model):
    project.configure(timeoutSeconds=0.2)
    over = threading.Event()
    model.reply = lambda _: over.wait(30) and ""
    assert "timeoutSeconds" in project.ingest(observation(1), code=1).err
    over.set()
    assert not set_aside(project)


@pytest.mark.parametrize(
    "fault",
    ["nonsense", error(500), error(403, "flagged by moderation"), Http(200, b" " * 5_000_000)],
    ids=["bad JSON", "500", "moderation", "endless"],
)
def test_one_bad_observation_is_set_aside_and_tried_again_by_hand(project, model, fault):
    rows = [observation(n, title="Poison" if n == 2 else f"Billing {n}") for n in range(6)]
    model.reply = lambda prompt: fault if "Poison" in prompt else first_facts(prompt)
    assert "Set aside 1 observation" in project.ingest(*rows, code=1).err
    assert len(project.ledger()) == 5
    assert "Poison" in project.ingest(*rows, code=1).err
    model.reply = first_facts
    project.ingest(*rows)
    assert (len(project.ledger()), set_aside(project)) == (6, {})


def test_a_model_that_only_talks_nonsense_is_soon_given_up_on(project, model):
    model.reply = lambda _: "nonsense"
    assert "in a row" in project.ingest(*map(observation, range(100)), code=1).err
    assert len(model.requests) < 25
    assert not project.ledger()


def test_fallback_models_are_tried_in_order(project, model):
    project.configure(fallbackModels=["second", "third"])
    faults = {"m": error(404), "second": "nonsense"}
    model.reply = lambda prompt: faults.get(model.requests[-1]["model"]) or first_facts(prompt)
    project.ingest(observation(1))
    assert [request["model"] for request in model.requests] == ["m", "second", "second", "third"]


def test_the_daily_cap_counts_failed_calls_and_holds_across_runs(project, model):
    project.configure(dailyTokenLimit=10_000)
    model.reply = lambda _: completion(
        "bad", usage={"prompt_tokens": 900, "completion_tokens": 100}
    )
    for _ in range(12):
        result = project.ingest(observation(1), code=1)
    assert "dailyTokenLimit" in result.err
    assert 8 <= len(model.requests) <= 10


def test_ctrl_c_keeps_the_finished_batches(project, model):
    over = threading.Event()
    model.reply = lambda prompt: (model.requests[1:] and over.wait(30)) or first_facts(prompt)
    rows = [observation(n) for n in range(30)]
    process = project.start("ingest", "--from", project.dump(*rows))
    wait_until(lambda: len(model.requests) == 2, "the second call")
    process.send_signal(signal.SIGINT)
    _, err = process.communicate(timeout=30)
    over.set()
    assert (process.returncode, len(project.ledger()), project.status()) == (130, 20, [])
    assert "Traceback" not in err
    model.reply = first_facts
    assert "Ingested 10" in project.ingest(*rows).out


def use_command(project, script):
    path = project.root.parent / "my model.py"
    path.write_text(script)
    project.configure(provider="command", model=f'"{sys.executable}" "{path}"')


def is_running(pid):
    try:
        os.kill(pid, 0)
        with open(f"/proc/{pid}/stat") as stat:
            return ") Z " not in stat.read()
    except ProcessLookupError:
        return False
    except FileNotFoundError:
        return not os.path.isdir("/proc")


def test_a_command_gets_the_prompt_and_gives_the_answer(project):
    use_command(project, f"import sys; assert '[o1]' in sys.stdin.read(); print({GOOD!r})")
    project.ingest(observation(1))
    assert len(project.claims(BILLING)) == 1


def test_a_failing_or_missing_command_says_why(project):
    use_command(project, "raise SystemExit('not logged in')")
    assert "not logged in" in project.ingest(observation(1), code=1).err
    assert (
        "no such program" in project.ingest(observation(1), flags=["--model", "nope"], code=1).err
    )
    assert not set_aside(project)


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
def test_a_command_that_hangs_leaves_no_child_behind(project, tmp_path, ending):
    pids = tmp_path / "pids"
    use_command(
        project,
        "import os, subprocess, time\nchild = subprocess.Popen(['sleep', '60'])\n"
        f"with open({str(pids)!r}, 'a') as f: print(os.getpid(), child.pid, file=f)\n"
        "time.sleep(60)",
    )
    project.configure(timeoutSeconds=60 if ending else 1.5)
    process = project.start("ingest", "--from", project.dump(observation(1)))
    wait_until(lambda: pids.exists() and pids.read_text(), "the command")
    if ending:
        process.send_signal(ending)
    process.communicate(timeout=30)
    deadline = time.monotonic() + 10
    while any(map(is_running, map(int, pids.read_text().split()))):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert process.returncode
