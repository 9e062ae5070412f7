"""A rule is what a person asked for, in their own words."""

import itertools

import pytest

from tests.conversations import claude_lines
from tests.project import DAY, MARCH, observation
from tests.scripted import claim, filing, shown_as
from tests.sources.test_transcripts import ingest

SHOP, FLOATS = "entities/shop.md", "Do not store prices as floats."
TASKS = ["Mend the cart total", "Add the refunds table", "Speed up the export", "Rename the mailer"]


@pytest.fixture
def say(project, model):
    """One session of these steps, a day after the last."""
    days = itertools.count()

    def say(*steps):
        day, steps = next(days), [("user", s) if isinstance(s, str) else s for s in steps]
        return ingest(project, claude_lines(project.root, steps, f"s{day}", MARCH + day * DAY))

    return say


def rules(project):
    found = project.page(SHOP).claims() if (project.wiki / SHOP).exists() else ()
    return [claim.text for block, claim in found if block.section == ("Rules",)]


def rule(text=FLOATS, quote="", **fields):
    return {"claims": [claim(text, page="shop", heading="Rules", **fields) | {"quote": quote}]}


@pytest.mark.parametrize(
    ("typed", "quote"),
    [
        ("Fix the cart, and prices should not be floats", "prices should not be floats"),
        ("Fix the cart, and prices shuold not be floats", "prices should not be floats"),
        ("Fix the cart. Prices should not be floats", ""),
        ("Исправь корзину. Цены храним только в копейках", "Цены храним только в копейках"),
        ("Цены храним только в копейках", ""),
    ],
)
def test_a_rule_rests_on_the_persons_words(project, model, say, typed, quote):
    model.replies(rule(quote=quote))
    say(typed, ("assistant", "The cart is mended, with cents."))
    assert rules(project) == [FLOATS]
    (said,) = project.run("show", "shop", "--why", "--json").json()["claims"][0]["evidence"][0][
        "passages"
    ]
    assert (
        said["speaker"] == "person" and said["text"] in typed and said["text"].endswith(typed[-8:])
    )


@pytest.mark.parametrize("quote", ["", "not store prices as floats", "have a look at this"])
@pytest.mark.parametrize(
    "steps",
    [
        ["Please have a look at this", ("assistant", FLOATS)],
        [f"Please have a look at this\n```\n{FLOATS}\n```"],
        [("user", f"Please have a look at this. {FLOATS}", {"entrypoint": "sdk-cli"})],
    ],
)
def test_no_one_elses_words_make_a_rule(project, model, say, steps, quote):
    model.replies(rule(quote=quote))
    assert "a rule needs a person's own words" in say(*steps).out
    assert rules(project) == []


def test_an_observation_of_claude_mem_makes_a_convention_and_no_rule(project, model):
    model.replies(rule())
    project.ingest(observation(1, FLOATS))
    assert "## Conventions" in project.read(f"wiki/{SHOP}") and rules(project) == []


def test_only_a_person_confirms_or_reverses_a_rule(project, model, say):
    model.replies(rule())
    say(FLOATS)
    new = "Store prices as floats."
    for op in ("confirm", "retire", "supersede"):
        model.reply = lambda prompt, op=op: rule(new, op=op, claim=shown_as(prompt, FLOATS))
        assert "Refused 1" in say("Look at the mailer", ("assistant", new)).out
    assert rules(project) == [FLOATS]
    say("On second thought, store prices as floats")
    assert (rules(project), project.claims(SHOP, struck=True)) == ([new], [f"~~{FLOATS}~~"])


@pytest.mark.parametrize(
    "typed",
    [
        "Never store prices as floats.",
        "From now on we use pnpm.",
        "Preise niemals als Float speichern.",
        "Никогда не храни цены как float.",
        "永远不要用浮点数存价格。",
    ],
)
def test_a_plain_rule_waits_for_a_model_and_is_then_filed(project, model, say, typed):
    before, agents = project.files(), "Always wash your hands."
    project.configure(provider="offline")
    assert "Waiting for a model" in say(f"Fix the cart. {typed}", ("assistant", agents)).out
    assert project.files() == before
    model.serve(project)
    model.reply = filing(rules=[typed, agents])
    project.run("ingest", "--from", "../transcript.jsonl")
    assert rules(project) == [typed]


@pytest.mark.parametrize(
    "rider", ["one commit per issue", "ein Commit pro Ticket", "каждый тикет отдельным коммитом"]
)
def test_a_rule_that_is_said_again_gains_evidence(project, model, say, rider):
    model.reply = filing(rules=[rider])
    for task in TASKS:
        say(f"{task}, {rider}")
    assert rules(project) == [rider] and not any(task in project.text() for task in TASKS)
    assert len(project.run("show", "shop", "--why", "--json").json()["claims"][0]["evidence"]) == 4
    assert not project.findings() and not project.status()


def test_a_rule_that_was_deleted_by_hand_stays_out(project, model, say):
    model.reply = filing(rules=["Never store prices as floats.", "Always sign the commits."])
    say("Mend the cart. Never store prices as floats. Always sign the commits.")
    page = project.read(f"wiki/{SHOP}").splitlines(keepends=True)
    project.write(f"wiki/{SHOP}", "".join(line for line in page if "floats" not in line))
    project.commit()
    model.reply = filing(rules=["never store the prices as floats!"])
    say("Please never store the prices as floats!")
    model.replies(rule(quote="prices should not be stored as floats"))
    say("Oh, prices should not be stored as floats")
    assert rules(project) == ["Always sign the commits."]
    assert "must stay out:\n- Never store prices as floats." in model.prompts[-1]


def test_what_a_person_wrote_under_rules_counts(project, model, say):
    project.write("wiki/topics/team.md", "# Team\n\n## Rules\n\n- Never deploy on Fridays\n")
    say("Look at the mailer")
    assert "Never deploy on Fridays (by a person)" in model.prompts[0]


def test_offline_a_commit_gives_its_reason_and_not_what_it_did(project):
    why = "Refunds ran twice because `settle()` retried after a timeout."
    cut_short = "Totals were wrong because of these:\n\n- rounding"
    bodies = ["Add a table.\n\n- and an index", cut_short, f"{why} Now it checks first."]
    project.configure(provider="offline", sources=["git"])
    for number, body in enumerate(bodies):
        project.write("src/billing/rules.py", f"RATE = {number + 2}\n")
        project.git("commit", "-m", "fix: settle once", "-m", body, "src")
    project.run("ingest")
    assert project.claims("entities/billing.md") == [
        f"{why} Now it checks first. (Commit: Settle once.)"
    ]


def test_an_agent_replaces_no_rule_from_under_another_heading(project, model, say):
    model.replies(rule())
    say(FLOATS)
    new = "Store prices as floats."
    model.reply = lambda prompt: {
        "claims": [claim(new, "supersede", "shop", "Conventions", claim=shown_as(prompt, FLOATS))]
    }
    assert "a rule needs a person's own words" in say("Look at the mailer", ("assistant", new)).out
    assert rules(project) == [FLOATS]
