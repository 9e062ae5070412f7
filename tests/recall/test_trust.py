"""What is told first, and what is never told."""

import pytest

from memwiki.wiki.claims import Claim, claim_id
from memwiki.wiki.sessions import AGENT, passage_line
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


def test_a_persons_rule_leads_and_an_old_prompt_is_no_answer(with_passages):
    assert "Push my branch and open a PR" in with_passages.text("wiki/sessions")
    with_passages.run("remember", NO_PUSH)
    first, *rest = told(with_passages, MAY_I_PUSH)
    assert first == NO_PUSH and not any("branch" in line for line in rest)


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


@pytest.mark.usefixtures("with_passages")
def test_a_passage_fills_only_what_claims_leave_unanswered(project):
    assert "**Agent:** Refunds wait in the ledger queue." in project.text("wiki/sessions")
    project.offline(observation(1, "Refunds wait for two days before they leave the queue"))
    assert told(project, "How long do refunds wait in the queue?") == [
        "Refunds wait for two days before they leave the queue"
    ]
    assert "40 a minute" in told(project, "What limit has the mailer?")[0]


@pytest.mark.usefixtures("with_passages")
def test_a_passage_with_most_of_the_question_goes_before_a_remark_with_one_rare_word(project):
    full = (
        "The export of invoices waits for the nightly lock, which the backup holds until its copy "
        "of the whole database has reached the second site, and so it can be late by an hour."
    )
    said = ["Stalls, stalls: both stalls were mine, a typo in yaml.", full]
    said += [f"Invoices of shop {n} have their export in the ledger folder." for n in range(2)]
    said += [f"Mailer {n} has a limit of its own each minute." for n in range(20)]
    page = project.page("sessions/2026-03-06-cf4c4732.md")
    for text in said:
        page.add(Claim(claim_id("k", text), passage_line(AGENT, text)), page.blocks[-1].section)
    project.write(f"wiki/{page.path}", page.to_bytes())
    assert told(project, "What stalls the export of invoices, the lock?")[0] == full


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


def test_rules_open_the_brief_strongest_first_in_half_of_it(project, model):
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
    brief = project.run("context", "--max-tokens", 400, "--json").json()["sections"]
    assert [part["label"] for part in brief[:2]] == ["What this is", "What people here asked for"]
    assert brief[1]["items"][0].endswith("cart-specific checks. (3 sessions, last 2026-03-21)")
    assert 2 < len(brief[1]["items"]) < len(things) and brief[1]["tokens"] <= 400 // 2


def test_only_the_models_words_tell_of_a_session(project, model):
    model.reply = filing(title="The cart rounds to whole cents")
    said = "The cart now rounds to whole cents. Now let me verify that the build still works."
    steps = [("user", "Mend the cart"), ("assistant", said[:35]), ("assistant", said[36:])]
    ingest(project, claude_lines(project.root, steps))
    assert "let me" not in project.run("context").out
    assert "rounds to whole cents" in project.run("context").out
