"""What hosted providers are documented to do, scripted; and each model's record."""

import json
import sys
import time
from contextlib import closing

import pytest

from memwiki.config import Settings, combine
from memwiki.llm import models
from memwiki.llm.models import Models, destination
from memwiki.llm.provider import Request, TooLargeError, assumed_window
from memwiki.store.workspace import find_workspace
from tests.project import observation
from tests.scripted import Http, Server, claim, completion, first_facts

HELLO = Request("Fixed text", "Hello")
THOUGHT = completion("", "length", {"completion_tokens": 9}, reasoning="Let me think")


def limits(model):
    return [request["max_tokens"] for request in model.requests]


def refusal(status, message, **fields):
    return Http(status, {"error": {"message": message, **fields}})


def opened(project, server, notify=print, unattended=False, **given):
    usual = {"provider": "custom", "model": "m", "base_url": f"{server.url}/v1", "api_key_env": ""}
    workspace, settings = find_workspace(project.root), Settings(**usual | given)
    return closing(Models(workspace, settings, notify, "ingest", unattended=unattended))


def test_an_empty_cut_off_reply_raises_the_limit_and_halves_nothing(project, model):
    model.replies(THOUGHT, THOUGHT)
    assert "Ingested 2" in project.ingest(observation(1), observation(2)).out
    assert limits(model) == [4096, 8192, 16384] and model.requests[0]["reasoning_effort"] == "low"


def test_a_model_that_never_stops_reasoning_stops_the_run(project, model):
    model.reply = lambda _: THOUGHT
    assert "reasons less" in project.ingest(*map(observation, range(1, 9)), code=1).err
    assert limits(model) == [4096, 8192, 16384, 32768]


def test_a_server_that_refuses_the_reasoning_field_is_asked_without(project, model):
    model.replies(Http(400, {"error": {"message": "Unknown parameter: 'reasoning_effort'"}}))
    project.ingest(observation(1))
    assert "reasoning_effort" not in model.requests[1]


def test_the_error_names_what_to_choose(project, model):
    model.serve(project, provider="openai", model="gpt-5-mini")
    model.replies(Http(404, {"error": {"message": "The model `gpt-5-mini` does not exist"}}))
    assert '"gpt-6-luna"' in project.ingest(observation(1), code=1).err
    model.serve(project, provider="openrouter", model="openrouter/free")
    model.reply = lambda _: Http(404, {"error": {"message": "No endpoints found: data policy"}})
    said = project.ingest(observation(1), code=1).err
    assert "`--provider claude`" in said and "`allowDataCollection`" in said


def test_openrouters_daily_limit_is_not_tried_again(project, model):
    reset = round((time.time() + 7200) * 1000)
    model.reply = lambda _: Http(
        429, {"error": {"message": "Limit"}}, [("X-RateLimit-Reset", reset)]
    )
    assert "ends in 120 minutes" in project.ingest(observation(1), code=1).err
    assert len(model.requests) == 1


def test_the_dry_run_gives_the_published_price(project, model):
    model.serve(project, provider="openrouter")
    model.routes["/v1/models"] = {
        "data": [{"id": "m", "pricing": {"prompt": "0.001", "completion": "0.002"}}]
    }
    report = project.ingest(observation(1), flags=["--dry-run", "--json"]).json()
    assert (
        round(report["price"] * 1000) == report["prompt_tokens"] + 2 * report["completion_tokens"]
    )
    assert (
        "about $" in project.ingest(observation(1), flags=["--dry-run"]).out and not model.requests
    )


def test_a_failing_command_shows_its_reason_from_stdout(project):
    script = project.write("fail.py", "print('Please log in'); raise SystemExit(1)")
    flags = ["--provider", "command", "--model", f"{sys.executable} {script}"]
    assert "Please log in" in project.ingest(observation(1), flags=flags, code=1).err


def test_the_model_with_the_best_record_goes_first_after_five_successes(project, model):
    def reply(prompt):
        answer = {"claims": [*first_facts(prompt)["claims"], claim("It uses `made_up_name`")]}
        return "not JSON" if model.requests[-1]["model"] == "m" else answer

    model.serve(project, fallbackModels=["better"], routeByRecord=True)
    model.reply, firsts = reply, []
    for number in range(1, 7):
        model.requests.clear()
        project.ingest(observation(number))
        firsts.append(model.requests[0]["model"])
    assert firsts == ["m"] * 5 + ["better"]
    project.configure(sources=["git"])
    said = project.run("status").out
    assert "m, ingest: 10 calls, 10 unusable" in said
    assert "better, ingest: 6 calls, 0 unusable, 0 unanswered, 6 operations refused" in said


@pytest.mark.parametrize(
    "stump",
    [
        completion('{"claims": [{"op', "length", reasoning="Let me think"),
        completion('{"claims": [{"op', "length", {"completion_tokens": 4096}),
        completion(f'<think>{"Hmm. " * 3000}</think>{{"claims"', "length"),
    ],
    ids=["shown", "hidden", "inline"],
)
def test_a_stump_after_reasoning_raises_the_limit(project, model, stump):
    model.replies(stump)
    project.ingest(observation(1), observation(2))
    assert limits(model) == [4096, 8192]


def test_a_long_answer_that_is_cut_off_halves_the_batch(project, model):
    model.replies(completion('{"claims": [' + '{"op": "add"}, ' * 600, "length"))
    project.ingest(observation(1), observation(2))
    assert limits(model) == [4096] * 3


@pytest.mark.parametrize(
    ("message", "lowered"),
    [
        ("max_tokens is too large: 4096. This model supports at most 3000 completion tokens", 3000),
        ("max_tokens: 4096 > 3000, which is the maximum for claude-3-20240307", 3000),
        ("Invalid max_tokens value, the valid range of max_tokens is [1,3000]", 3000),
        ("`max_tokens` must be at most `3000`, which is less than the `context_window`", 3000),
        ("The maximum tokens you requested exceeds the model limit of 3,000", 3000),
        ("max_tokens is too large", 2048),
    ],
)
def test_a_limit_that_is_too_large_is_lowered(project, model, message, lowered):
    model.replies(refusal(400, message))
    project.ingest(observation(1), observation(2))
    assert limits(model) == [4096, lowered]


@pytest.mark.parametrize(
    ("status", "message", "window"),
    [
        (429, "Request too large for m on tokens per min (TPM): Limit 9000, Requested 45000", 9000),
        (413, "Request too large for model `m` (TPM): Limit 6000, Requested 45000", 6000),
        (400, "'max_tokens' is too large: 4096. The maximum context length is 8192 tokens", 8192),
        (400, "input length and `max_tokens` exceed context limit: 98000 + 4096 > 100000", 20_000),
        (400, "The input token count (99000) exceeds the maximum number of tokens allowed", 20_000),
    ],
)
def test_a_prompt_that_is_too_large_narrows_the_window(project, model, status, message, window):
    model.routes["/v1/models"] = {"data": [{"id": "m", "max_model_len": 128_000}]}
    model.replies(refusal(status, message))
    with opened(project, model) as asked:
        with pytest.raises(TooLargeError):
            asked.ask(Request("", " word" * 24_000), str)
        assert (asked.window(), len(model.requests), asked.meter.prompt_tokens) == (window, 1, 0)


@pytest.mark.parametrize(("unattended", "waits"), [(True, [10, 30]), (False, [0.001, 0.001])])
def test_a_busy_server_is_waited_for_longer_when_unattended(
    project, model, monkeypatch, unattended, waits
):
    monkeypatch.setattr(models.time, "sleep", (pauses := []).append)
    monkeypatch.setattr(models, "UNATTENDED_PAUSES", (10, 30, 60))
    model.replies(refusal(429, "Too many tokens, please wait"), refusal(503, "Overloaded"), "OK")
    with opened(project, model, unattended=unattended) as asked:
        assert (asked.ask(HELLO, str)[0], pauses) == ("OK", waits)


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "Provider returned error", "metadata": {"raw": "No such region"}}},
        {"error": {"metadata": {"raw": json.dumps({"error": {"message": "No such region"}})}}},
        [{"error": {"code": 400, "message": "No such region"}}],
        {"detail": [{"msg": "No such region"}]},
    ],
)
def test_a_wrapped_reason_is_shown(project, model, body):
    model.reply = lambda _: Http(400, body)
    assert "No such region." in project.ingest(observation(1), code=1).err


def test_a_failed_call_is_counted_by_its_real_usage(project, model):
    usage = {"prompt_tokens": 700, "completion_tokens": 30, "cost": 0.25}
    failed = Http(200, {"error": {"code": 502}, "usage": usage})
    model.replies(completion("", "error", usage), failed, completion("OK", usage=usage))
    with opened(project, model) as asked:
        asked.ask(HELLO, str)
    meter = asked.meter
    assert (meter.prompt_tokens, meter.completion_tokens, meter.cost) == (2100, 90, 0.75)


@pytest.mark.parametrize(
    ("provider", "given", "window"),
    [
        ("claude", {}, 150_000),
        ("codex", {}, 200_000),
        ("openai", {}, 128_000),
        ("openai", {"base_url": "http://another.invalid/v1"}, 32_768),
        ("openrouter", {}, 32_768),
        ("ollama", {}, 16_384),
        ("command", {}, 32_768),
        ("offline", {}, 32_768),
        ("claude", {"context_window": 9000}, 9000),
    ],
)
def test_the_window_that_is_assumed(provider, given, window):
    assert assumed_window(combine([Settings(provider=provider, **given)])) == window


@pytest.mark.parametrize(
    ("given", "window"),
    [
        ({}, 200_000),
        ({"context_window": 9000}, 9000),
        ({"model": "openrouter/free"}, 32_768),
        ({"model": "unlisted"}, 32_768),
    ],
)
def test_openrouter_lists_the_window(project, model, given, window):
    listed = [{"id": name, "context_length": 200_000} for name in ("m", "openrouter/free")]
    model.routes["/v1/models"] = {"data": listed}
    with opened(project, model, provider="openrouter", **given) as asked:
        assert asked.window() == window


def test_anthropics_models_are_asked_to_cache_the_fixed_text(project, model):
    for name in ("anthropic/claude-sonnet", "m"):
        with opened(project, model, provider="openrouter", model=name) as asked:
            asked.ask(HELLO, str)
    marked = [{"type": "text", "text": HELLO.system, "cache_control": {"type": "ephemeral"}}]
    assert [r["messages"][0]["content"] for r in model.requests] == [marked, HELLO.system]


def ollama(shown, events):
    def answer(path, body, _):
        if path == "/api/chat":
            events.append(body)
        answers = {"/api/version": {"version": "0.24.0"}, "/api/show": shown}
        return Http(200, answers.get(path, {"message": {"content": "OK"}}))

    return Server(answer)


@pytest.mark.parametrize("name", ["gpt-oss:120b-cloud", "glm-5:cloud"])
def test_a_cloud_model_is_known_by_its_name(name):
    assert "leaves this machine" in destination(combine([], "ollama", name))
    assert "leaves this machine" not in destination(combine([], "ollama"))


def test_a_remote_model_of_any_name_is_announced_before_anything_is_sent(project):
    with (
        ollama({"remote_host": "https://cloud.invalid"}, events := []) as server,
        opened(project, server, events.append, provider="ollama") as asked,
    ):
        asked.ask(HELLO, str)
    notice, _ = events
    assert "cloud.invalid, so the text leaves this machine" in notice


@pytest.mark.parametrize(
    ("name", "family", "think"),
    [("gpt-oss:20b", "", "low"), ("mine", "gptoss", "low"), ("qwen3:8b", "qwen3", False)],
)
def test_a_model_that_must_think_is_asked_to_think_little(project, name, family, think):
    with (
        ollama({"details": {"family": family}}, sent := []) as server,
        opened(project, server, provider="ollama", model=name) as asked,
    ):
        asked.ask(HELLO, str)
    assert sent[0]["think"] == think
