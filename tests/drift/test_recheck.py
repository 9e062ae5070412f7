import pytest

from tests.drift.conftest import CODE, FILLER, RETRIES, TRIES
from tests.project import observation
from tests.scripted import Http

PAGE = "entities/billing.md"
FIVE = TRIES.replace("3", "5")


def recheck(project, model, verdict="unsure", text="", *flags, code=0):
    model.reply = lambda _: {"verdict": verdict, "text": text}
    return project.run("consolidate", "--recheck", *flags, code=code)


def test_the_editor_sees_which_claims_drifted_but_no_code(outdated, model):
    outdated.ingest(observation(9, "Billing gives up on tries later now"))
    assert "which is 3 (2026-03-03) [drifted]" in model.prompts[0]
    outdated.run("consolidate")
    assert not any("step_1" in prompt or "is 5" in prompt for prompt in model.prompts)


def test_a_superseded_claim_rests_on_the_excerpt_and_its_commit(outdated, model):
    assert "superseded" in recheck(outdated, model, "supersede", FIVE).out
    assert "-MAX_TRIES = 3\n+MAX_TRIES = 5\n def step_0" in model.prompts[0]
    assert outdated.claims(PAGE) == [FIVE]
    assert outdated.claims(PAGE, struck=True) == [f"~~{TRIES}~~"]
    assert outdated.changed_in in outdated.run("show", "billing", "--why").out
    assert "`MAX_TRIES = 5 ⏎ def step_0" in outdated.text("wiki/sessions")
    assert (outdated.findings(), outdated.status()) == ([], [])
    told = outdated.run("context").out + outdated.told()
    assert "which is 5" in told and "Recheck" not in told and "step_0" not in told
    commit = outdated.land({CODE: RETRIES.replace("= 3", "= 6")})
    assert outdated.doubts() == [("drifted", f"`MAX_TRIES` was 5 and is 6 since {commit}")]


def test_a_confirmed_claim_loses_its_mark(shop, model):
    shop.land({CODE: f"send(invoice, weekly, reminder)\n{FILLER}"})
    shop.learn("Billing sends a weekly reminder for each invoice")
    shop.land({CODE: f"nudge(bill, every=WEEK)\n{FILLER}"})
    assert len(shop.doubts()) == 1
    assert "confirmed" in recheck(shop, model, "confirm").out
    assert shop.doubts() == [] and "each invoice\n" in shop.told("weekly reminder")


def test_a_claim_is_retired_and_undo_brings_it_back(retrying, model):
    retrying.land({CODE: FILLER})
    first, *later = recheck(retrying, model, "retire", "", "--json").json()["commits"]
    assert retrying.claims(PAGE) == []
    for _ in (first, *later):
        assert "--redo" not in retrying.run("undo").out
    assert retrying.claims(PAGE) == [TRIES]
    assert "No claim waits" in recheck(retrying, model, "retire").out


@pytest.mark.parametrize(
    "answer",
    [
        ("confirm", ""),
        ("supersede", f"{TRIES} today"),
        ("supersede", TRIES.replace("3", "77")),
        ("supersede", FIVE.replace("MAX_TRIES", "MAX_TRIE")),
        ("supersede", ""),
        ("unsure", ""),
    ],
)
def test_an_answer_that_the_code_does_not_bear_out_changes_nothing(outdated, model, answer):
    outdated.run("consolidate")
    before = outdated.files()
    assert "stays in doubt" in recheck(outdated, model, *answer).out
    assert outdated.files() == before
    model.requests.clear()
    recheck(outdated, model, *answer)
    assert model.requests == []


def test_the_excerpt_is_redacted_even_inside_a_secret_of_many_lines(retrying, model):
    body = "".join(f"{word * 8}\n" for word in ("MIIEvQIB", "ADANBgkq", "hkiG9w0B", "AQEFAASC"))
    key = f"-----BEGIN {'PRIVATE'} KEY-----\n{body}-----END PRIVATE KEY-----\n"
    retrying.land({CODE: key + RETRIES.replace("= 3", "= 5")})
    recheck(retrying, model, "supersede", FIVE)
    assert "MAX_TRIES = 5" in model.prompts[0]
    assert "AQEFAASC" not in model.prompts[0] + retrying.text()


def test_excluded_and_uncommitted_code_is_never_sent(retrying, model):
    retrying.write(CODE, FILLER)
    assert "not committed" in recheck(retrying, model).err
    retrying.land()
    retrying.configure(excludePaths=["rules.py"])
    recheck(retrying, model)
    assert model.requests == []


def test_a_persons_words_are_not_rechecked(outdated, model):
    outdated.edit(f"wiki/{PAGE}", "gives up", "always gives up")
    recheck(outdated, model, "retire")
    assert model.requests == []


def test_a_dry_run_shows_what_would_be_sent(outdated, model):
    before = outdated.files(".")
    assert "MAX_TRIES = 5" in recheck(outdated, model, "retire", "", "--dry-run").out
    assert (model.requests, outdated.files(".")) == ([], before)


def test_it_needs_a_model_that_answers(outdated, model):
    assert "needs a model" in recheck(outdated, model, "", "", "--provider", "offline", code=1).err
    model.reply = lambda _: Http(503, {})
    assert "503" in outdated.run("consolidate", "--recheck", code=1).err
    assert "superseded" in recheck(outdated, model, "supersede", FIVE).out


def test_a_value_that_became_a_secret_is_in_no_cause_prompt_or_page(shop, model):
    secret = "hunter2" + "Xk9mQ2vL8pR4"
    shop.land({CODE: f'DB_PASSWORD = "change_me"\n{FILLER}'})
    shop.learn("Billing ships with `DB_PASSWORD` set to `change_me`")
    shop.land({CODE: f'DB_PASSWORD = "{secret}"\n{FILLER}'})
    linted = shop.run("lint").out
    recheck(shop, model, "retire")
    assert "change_me" in linted and secret not in linted + model.prompts[0] + shop.text()


def test_an_answer_to_a_question_is_not_given_the_excerpt(outdated, model):
    recheck(outdated, model, "supersede", FIVE)
    model.reply = lambda _: "Five times [1]."
    outdated.run("query", "MAX_TRIES step_0", "--answer")
    assert "which is 5" in model.prompts[-1] and "def step_0" not in model.prompts[-1]
