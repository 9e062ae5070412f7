"""The wide queue of a recheck, and the ways in which it runs."""

import json
import re

import pytest

from memwiki.fronts.daemon import Watch, open_log
from memwiki.ingest.options import Options
from tests.drift.conftest import CODE, FILLER, RETRIES, TRIES
from tests.project import DAY, MARCH, observation
from tests.scripted import claim

PAGE = "entities/billing.md"
ROUNDS, NOW = "Billing rounds up in `round_total`", "Billing rounds down in `round_total`"
UP, DOWN = (f"round_total = {how}\n{FILLER}" for how in ("ceil", "floor"))


def verdicts(verdict, text=""):
    def reply(prompt):
        ids = re.findall(r"(?m)^\[(c\d+)\]", prompt)
        return {"verdicts": [{"claim": name, "verdict": verdict, "text": text} for name in ids]}

    return reply


@pytest.fixture
def rounding(shop):
    """A behaviour has changed, and every name has stayed."""
    shop.land({CODE: UP})
    shop.learn(ROUNDS)
    shop.changed_in = shop.land({CODE: DOWN})
    return shop


def test_a_name_on_a_changed_line_is_queued_and_marks_nothing(rounding, model):
    assert rounding.doubts() == [] and "up in round_total\n" in rounding.told("round_total")
    model.reply = verdicts("supersede", NOW)
    rounding.run("consolidate", "--recheck")
    assert "-round_total = ceil\n+round_total = floor" in model.prompts[0]
    assert rounding.claims(PAGE) == [NOW]
    assert rounding.changed_in in rounding.run("show", "billing", "--why").out
    assert "No claim waits" in rounding.run("consolidate", "--recheck").out


def test_a_confirmed_claim_is_asked_about_on_no_clone_until_its_lines_change(
    rounding, model, tmp_path
):
    model.reply = verdicts("confirm")
    rounding.run("consolidate", "--recheck")
    assert "floor" not in rounding.text() and rounding.status() == []
    rounding.land({CODE: f"{DOWN}def more(): ...\n"})
    for copy in (rounding, rounding.clone(tmp_path / "clone")):
        assert "No claim waits" in copy.run("consolidate", "--recheck", "--dry-run").out
    rounding.land({CODE: UP.replace("ceil", "int")})
    assert "Would send 1 claim" in rounding.run("consolidate", "--recheck", "--dry-run").out


def test_the_work_that_a_claim_tells_of_does_not_queue_it(shop):
    shop.land({CODE: UP})
    shop.offline(observation(1, NOW, created_at_epoch=MARCH + 2 * DAY - 60_000))
    shop.land({CODE: DOWN})
    assert "No claim waits" in shop.run("consolidate", "--recheck", "--dry-run").out


@pytest.mark.parametrize("on_its_session", [False, True])
def test_a_finished_open_item_is_retired(shop, model, on_its_session):
    task = "Billing still has to send a receipt"
    shop.land({CODE: FILLER})
    summary = {"sessions": [{"session": "s1", "title": "Billing", "open": [task]}]}
    model.replies(summary if on_its_session else {"claims": [claim(task, heading="Open")]})
    shop.ingest(observation(2, task, created_at_epoch=MARCH + DAY + 1000))
    shop.land({CODE: f"mail(payer)\n{FILLER}"})
    assert task in shop.run("context").out
    model.reply = verdicts("retire")
    assert "is retired" in shop.run("consolidate", "--recheck").out
    assert task not in shop.run("context").out and not shop.findings()


@pytest.mark.parametrize(
    ("reply", "calls"), [(verdicts("retire"), 1), (lambda _: {"verdict": "retire"}, 3)]
)
def test_several_claims_go_in_one_call_or_else_one_by_one(shop, model, reply, calls):
    shop.land({CODE: UP + RETRIES})
    shop.learn(ROUNDS, TRIES)
    shop.land({CODE: DOWN})
    model.reply = reply
    shop.run("consolidate", "--recheck")
    assert sum("# The claim" in prompt for prompt in model.prompts) == calls and not shop.claims(
        PAGE
    )


def test_an_agent_can_answer_the_prompts(rounding):
    rounding.configure(provider="offline")
    prompt = rounding.run("consolidate", "--recheck", "--prompt").out
    reply = rounding.write("../reply.json", json.dumps(verdicts("supersede", NOW)(prompt)))
    answer = ("consolidate", "--recheck", "--reply", reply)
    assert "superseded" in rounding.run(*answer).out and rounding.claims(PAGE) == [NOW]
    assert "No such prompt" in rounding.run(*answer, code=1).err
    assert rounding.run("consolidate", "--recheck", "--prompt").out == ""


def poll(project):
    options = Options(unattended=True, by_hook=True)
    Watch(project.root, options, open_log(project.root / ".memwiki")).poll(30)


def test_it_runs_by_itself_once_a_day_on_the_default_branchs_code(rounding, model):
    rounding.run("install", "--own-branch")
    rounding.git("switch", "-c", "mine")
    rounding.land({CODE: UP.replace("ceil", "UNMERGED")})
    rounding.write(CODE, "round_total = UNCOMMITTED\n")
    rounding.configure(sources=[str(rounding.dump(observation(2, ROUNDS)))], provider="offline")
    poll(rounding)
    model.serve(rounding)
    model.reply = verdicts("unsure")
    poll(rounding)
    assert model.prompts == []
    rounding.configure(autoRecheck=True)
    poll(rounding)
    (prompt,) = model.prompts
    assert "+round_total = floor" in prompt and "UN" not in prompt
    (rounding.root / ".memwiki/unsettled.json").unlink()
    poll(rounding)
    assert len(model.prompts) == 1


def test_it_runs_by_itself_while_the_source_is_empty(rounding, model):
    model.serve(rounding, autoRecheck=True, sources=[str(rounding.dump())])
    model.reply = verdicts("supersede", NOW)
    rounding.poll()
    assert rounding.claims(PAGE) == [NOW]


def test_an_empty_source_lets_no_hook_consolidate_among_the_code(rounding):
    rounding.configure(consolidateDaily=True, provider="offline", sources=[str(rounding.dump())])
    head = rounding.head()
    poll(rounding)
    assert rounding.head() == head
    rounding.poll()
    assert rounding.head() != head


def test_a_hook_does_not_recheck_a_wiki_among_the_code(rounding, model):
    rounding.configure(sources=[str(rounding.dump(observation(2, ROUNDS)))], provider="offline")
    rounding.run("ingest")
    model.serve(rounding, autoRecheck=True)
    head = rounding.head()
    poll(rounding)
    assert model.prompts == [] and rounding.head() == head


def sent(project):
    return project.run("consolidate", "--recheck", "--dry-run")


def test_code_that_this_branch_never_had_is_not_sent(shop):
    shop.land({CODE: FILLER})
    shop.git("switch", "-c", "mine")
    shop.learn("Billing sends a weekly reminder for each invoice")
    shop.land({CODE: f"send(invoice, weekly, reminder)\nUNMERGED = 1\n{FILLER}"})
    shop.git("reset", "--hard", "HEAD~1")
    assert "No claim waits" in sent(shop).out


def test_a_feature_branch_has_no_say_in_a_wiki_on_its_own_branch(retrying):
    retrying.run("install", "--own-branch")
    retrying.git("switch", "-c", "mine")
    retrying.land({CODE: RETRIES.replace("= 3", "= 5")})
    assert "No claim waits" in sent(retrying).out


@pytest.mark.parametrize(
    "files",
    [
        {CODE: f"# <private>ZEBRA pays less</private>\n{DOWN}"},
        {CODE: f"<private>\n# ZEBRA pays less\n{DOWN}</private>\n"},
        {CODE: DOWN, "vault/terms.py": "# ZEBRA pays less\n"},
        {CODE: f"ZEBRA = 'kim@firm.io'\n{DOWN}", "vault/a": ""},
        {CODE: f"\0\0# ZEBRA pays less\n{UP}"},
    ],
)
def test_what_has_become_private_or_unreadable_is_on_neither_side_of_the_diff(shop, files):
    shop.configure(excludePaths=["vault/"])
    shop.land({CODE: f"# ZEBRA pays less\n{UP}"})
    shop.learn(ROUNDS)
    shop.land(files)
    shown = sent(shop)
    assert "ZEBRA" not in shown.out and ("+round_total" in shown.out or "not sent" in shown.err)


def test_line_ends_are_no_uncommitted_change(rounding):
    (rounding.root / CODE).write_text(DOWN, newline="\r\n")
    assert "Would send 1" in sent(rounding).out


def test_a_useless_reply_leaves_it_in_the_queue_and_a_loose_one_counts(rounding, model):
    model.reply = lambda _: "nonsense"
    assert "no verdict" in rounding.run("consolidate", "--recheck").out
    model.reply = lambda _: {"verdicts": [{"claim": 1, "verdict": "Retire", "text": None}]}
    assert "is retired" in rounding.run("consolidate", "--recheck").out
