"""What is told first, and what is never told."""

import pytest

from tests.conversations import claude_lines
from tests.project import DAY, MARCH, observation, page_text
from tests.scripted import filing
from tests.sources.test_transcripts import ingest
from tests.wiki.test_stored_formats import SECOND, restore

BILLING = "wiki/entities/billing.md"
NO_PUSH = "Never git push or open a PR without the maintainer's explicit permission"
MAY_I_PUSH = "May I push my branch and open a PR once the commits are ready?"


def told(project, task, *flags):
    lines = project.run("context", "--for", task, *flags).out.splitlines()
    return [line[2:] for line in lines if line.startswith("- ")]


@pytest.fixture
def with_passages(project):
    """Its session pages have passages that no claim cites, as the second release wrote them."""
    return restore(project, SECOND)


def test_an_old_wikis_unjudged_words_are_found_and_marked_but_never_told(with_passages):
    project, floats = with_passages, "Never store prices as floats."
    project.run("remember", NO_PUSH)
    assert told(project, MAY_I_PUSH)[0] == NO_PUSH
    asked = {
        MAY_I_PUSH: "Said by Person on 2026-03-06:\n- Push my branch",
        "Do we store prices as floats?": f"Proposed as a rule:\n- {floats}",
        "Do refunds wait in the ledger queue?": "Said by Agent on 2026-03-06:\n- Refunds wait in",
        "Why did refunds run twice after a timeout?": "Proposed:\n- Refunds ran twice",
    }
    project.run("install", "--hooks")
    unasked = project.run("context").out + project.fire("SubagentStart")
    for question, marked in asked.items():
        assert marked in project.run("context", "--for", question).out
        unasked += project.fire("UserPromptSubmit", prompt=question, session_id=question)
    unjudged = (floats, "my branch", "ledger queue", "ran twice", "Check before settling")
    assert [words for words in unjudged if words in unasked] == []
    assert "2026-03-06 work on `src/billing/rules.py`" in unasked


def test_an_old_rule_is_told_once_a_model_confirms_it(with_passages, model):
    floats = "Never store prices as floats."
    model.reply = filing(rules=[floats])
    ingest(with_passages, claude_lines(with_passages.root, [("user", f"Mend it. {floats}")], "new"))
    assert f"{floats} (2 sessions" in with_passages.run("context").out


def test_a_persons_rule_leads_and_what_was_said_follows_marked(project, model):
    steps = [
        ("user", "Push my branch and open a PR once the commits are ready"),
        ("assistant", "Let me push the branch and open the PR now."),
    ]
    ingest(project, claude_lines(project.root, steps))
    project.run("remember", NO_PUSH)
    assert told(project, MAY_I_PUSH)[0] == NO_PUSH
    marked = f"Said by Person on 2026-03-01:\n- {steps[0][1]}"
    assert marked in project.run("context", "--for", MAY_I_PUSH).out
    project.run("install", "--hooks")
    unasked = project.fire("UserPromptSubmit", prompt=MAY_I_PUSH) + project.run("context").out
    assert NO_PUSH in unasked and "the branch" not in unasked and "my branch" not in unasked


def test_a_claim_goes_first_and_what_was_said_fills_the_budget(project, agent):
    fact = "Refunds wait for two days before they leave the queue"
    project.offline(observation(1, fact))
    for day in range(30):
        agent.talk(
            "Why?", ("assistant", f"Refunds wait on lane {'xy' * day} here."), session=f"s{day}"
        )
    agent.capture()
    question = "How long do refunds wait in the queue?"
    few, many = (told(project, question, "--max-tokens", tokens) for tokens in (300, 3000))
    assert few[0] == many[0] == fact and 3 < len(few) < len(many) == 31


def test_of_two_things_that_were_said_and_disagree_the_newer_is_first(project, agent):
    old, new = "Exports time out after 30 seconds.", "Exports now time out after 90 seconds, mind."
    for name, said in (("a", old), ("b", new)):
        agent.talk("Why?", ("assistant", said), session=name)
    agent.capture()
    assert told(project, "When do exports time out?") == [new, old]


@pytest.mark.parametrize("edited", ["- Invoices are mailed on Mondays", ""])
def test_what_a_person_corrected_or_deleted_stays_away(project, edited):
    wrong = "Invoices are mailed on Fridays"
    project.offline(observation(1, wrong, "Refunds take a week", narrative=f"{wrong}, we saw."))
    line = next(
        line for line in project.read(BILLING).splitlines() if line.startswith(f"- {wrong}")
    )
    project.edit(BILLING, line, line.replace(f"- {wrong}", edited) if edited else "")
    for command in (["context"], ["context", "--for"], ["query"]):
        question = ["When are invoices mailed?"] * (command != ["context"])
        assert "Fridays" not in project.run(*command, *question).out
    assert bool(told(project, "When are invoices mailed?")) == bool(edited)


def test_of_two_claims_that_disagree_the_newer_is_first(project):
    old, new = (
        "Exports time out after 30 seconds",
        "Exports to the archive time out after 90 seconds",
    )
    other = {"title": "Search", "files_modified": '["src/search/a.py"]'}
    project.offline(observation(1, old), observation(40, new, **other))
    assert told(project, "When do exports time out?") == [new, old]
    project.run("install", "--hooks")
    unasked = project.fire("UserPromptSubmit", prompt="Do exports time out after some seconds?")
    order = ["2026-04-10", new, "2026-03-02", old]
    assert sorted(order, key=unasked.index) == order


def test_a_procedure_comes_whole_and_in_order_or_not_at_all(project):
    steps = [f"Stop worker {name} and wait until its queue is drained." for name in "abcdef"]
    steps.insert(4, "Rotate the signing key.")
    body = "## Steps\n\n" + "".join(f"{n}. {step}\n" for n, step in enumerate(steps, 1))
    project.write("wiki/skills/upkeep.md", page_text("Upkeep", body, type="skill"))
    question = "How do I rotate the signing key?"
    assert told(project, question) == [f"{n}. {step}" for n, step in enumerate(steps, 1)]
    assert told(project, question, "--max-tokens", 90) == [
        "Its steps do not fit here: see `memwiki show skills/upkeep`."
    ]


def test_rules_open_the_brief_strongest_first_and_lose_their_dates_before_any_is_left_out(
    project, model
):
    project.write("README.md", "Shop sells things to people online.\n")
    things = [
        "cart",
        "mailer",
        "ledger",
        "search",
        "queue",
        "export",
        "import",
        "router",
        "cache",
        "theme",
        "login",
        "help",
    ]
    for day, thing in enumerate([*things, "cart", "cart"]):
        rule = f"Never deploy the {thing} without {thing}-specific checks."
        steps, model.reply = [("user", rule)], filing(rules=[rule])
        ingest(project, claude_lines(project.root, steps, f"s{day}", MARCH + (20 - day) * DAY))
    for tokens, ending in ((2000, "(3 sessions, last 2026-03-21)"), (400, "(3 sessions)")):
        about, rules, *_ = project.run("context", "--max-tokens", tokens, "--json").json()[
            "sections"
        ]
        assert (about["label"], rules["label"]) == ("What this is", "What people here asked for")
        assert rules["items"][0].endswith(f"cart-specific checks. {ending}")
        assert len(rules["items"]) == len(things)


def test_only_the_models_words_tell_of_a_session(project, model):
    model.reply = filing(title="The cart rounds to whole cents")
    said = "The cart now rounds to whole cents. Now let me verify that the build still works."
    steps = [("user", "Mend the cart"), ("assistant", said[:35]), ("assistant", said[36:])]
    ingest(project, claude_lines(project.root, steps))
    assert "let me" not in project.run("context").out
    assert "rounds to whole cents" in project.run("context").out
