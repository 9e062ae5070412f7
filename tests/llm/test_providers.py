"""What hosted providers are documented to do, scripted; and each model's record."""

import sys
import time

from tests.project import observation
from tests.scripted import Http, claim, completion, first_facts

THOUGHT = completion("", "length", {"completion_tokens": 9}, reasoning="Let me think")


def limits(model):
    return [request["max_tokens"] for request in model.requests]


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
