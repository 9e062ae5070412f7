"""A rule is what a person asked for, in their own words."""

import itertools

import pytest

from tests.conversations import claude_lines
from tests.project import DAY, MARCH, observation
from tests.scripted import claim, shown_as
from tests.sources.test_transcripts import ingest

SHOP, FLOATS = "entities/shop.md", "Do not store prices as floats."
TASKS = ["Mend the cart total", "Add the refunds table", "Speed up the export", "Rename the mailer"]


@pytest.fixture
def say(project):
    """One session of these steps, a day after the last."""
    days = itertools.count()

    def say(*steps, provider="offline"):
        day, steps = next(days), [("user", s) if isinstance(s, str) else s for s in steps]
        return ingest(
            project,
            claude_lines(project.root, steps, f"s{day}", MARCH + day * DAY),
            provider=provider,
        )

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
    say(typed, ("assistant", "The cart is mended, with cents."), provider="custom")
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
    assert "a rule needs a person's own words" in say(*steps, provider="custom").out
    assert rules(project) == []


def test_an_observation_of_claude_mem_makes_a_convention_and_no_rule(project, model):
    model.replies(rule())
    project.ingest(observation(1, FLOATS))
    assert "## Conventions" in project.read(f"wiki/{SHOP}") and rules(project) == []


def test_only_a_person_confirms_or_reverses_a_rule(project, model, say):
    model.replies(rule())
    say(FLOATS, provider="custom")
    new = "Store prices as floats."
    for op in ("confirm", "retire", "supersede"):
        model.reply = lambda prompt, op=op: rule(new, op=op, claim=shown_as(prompt, FLOATS))
        assert "Refused 1" in say("Look at the mailer", ("assistant", new), provider="custom").out
    assert rules(project) == [FLOATS]
    say("On second thought, store prices as floats", provider="custom")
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
def test_offline_a_plain_rule_is_filed_at_once(project, say, typed):
    say(f"Fix the cart. {typed}", ("assistant", "Always wash your hands."))
    assert rules(project) == [typed]


@pytest.mark.parametrize(
    "typed", ["Never mind the tests", "It always fails on Mondays", "Never used it, why?", "y"]
)
def test_offline_a_task_or_a_remark_is_filed_nowhere(project, say, typed):
    for task in TASKS:
        say(
            task,
            ("assistant", "The cart rounds in `cart.py` because the bank does."),
            typed,
            "commit and push it",
        )
    assert not project.files("wiki/entities")
    assert not any(
        words in line
        for line in project.text().splitlines()
        if line[:1] == "#"
        for words in (typed[:9] + " ", TASKS[0])
    )


@pytest.mark.parametrize(
    "rider", ["one commit per issue", "ein Commit pro Ticket", "каждый тикет отдельным коммитом"]
)
def test_offline_what_rides_along_with_three_tasks_is_a_rule(project, say, rider):
    filed = []
    for task in TASKS:
        say(f"{task}, {rider}")
        filed.append([text.lower() for text in rules(project)])
    assert filed[:2] == [[], []] and filed[2] == filed[3]
    assert [text.rstrip(".") for text in filed[3]] == [rider.lower()]
    assert len(project.run("show", "shop", "--why", "--json").json()["claims"][0]["evidence"]) == 4
    assert not project.findings() and not project.status()


def test_offline_a_script_that_sends_one_message_makes_no_rule(project, say):
    for number in range(4):
        say(
            f"Execute the workflow for story {number}.\nImplement all tasks. Update the checkboxes."
        )
    assert rules(project) == []


def test_offline_a_reversal_supersedes_and_another_rule_does_not(project, say):
    for typed in (
        "Always squash the commits.",
        "Always sign the commits.",
        "Never squash the commits.",
    ):
        say(typed)
    assert rules(project) == ["Never squash the commits.", "Always sign the commits."]


def test_a_rule_that_was_deleted_by_hand_stays_out(project, model, say):
    say("Mend the cart. Never store prices as floats. Always sign the commits.")
    page = project.read(f"wiki/{SHOP}").splitlines(keepends=True)
    project.write(f"wiki/{SHOP}", "".join(line for line in page if "floats" not in line))
    project.commit()
    say("Please never store the prices as floats!")
    model.replies(rule(quote="prices should not be stored as floats"))
    say("Oh, prices should not be stored as floats", provider="custom")
    assert rules(project) == ["Always sign the commits."]
    assert "must stay out:\n- Never store prices as floats." in model.prompts[0]


def test_what_a_person_wrote_under_rules_counts(project, model, say):
    project.write("wiki/topics/team.md", "# Team\n\n## Rules\n\n- Never deploy on Fridays\n")
    say("Never deploy on Fridays.")
    assert rules(project) == []
    say("Look at the mailer", provider="custom")
    assert "Never deploy on Fridays (by a person)" in model.prompts[0]


def test_offline_a_commit_gives_its_reason_and_not_what_it_did(project, say):
    why = "Refunds ran twice because `settle()` retried after a timeout."
    cut_short = "Totals were wrong because of these:\n\n- rounding"
    bodies = ["Add a table.\n\n- and an index", cut_short, f"{why} Now it checks first."]
    edit = ("Edit", {"file_path": "src/billing/rules.py"}, "ok", False)
    for body in bodies:
        commit = ("Bash", {"command": f"git commit -m 'fix: settle once' -m '{body}'"}, "", False)
        say("Mend it please", edit, commit)
    assert project.claims("entities/billing.md") == [
        f"{why} Now it checks first. (Commit: Settle once.)"
    ]
