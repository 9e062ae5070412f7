"""`ingest --rules-first` reads only what people typed, and leaves the turns pending."""

import json

import pytest

from tests.project import observation
from tests.scripted import claim, filing, shown_as, turns_in

SHOP, RULE = "entities/shop.md", "Do not store prices as floats."
SAYINGS = [
    "Fix the cart, and prices should not be floats",
    "Add refunds. Keep amounts in whole cents please",
    "Beträge bitte wieder nur ganzzahlig",
]
WORK = [
    ("assistant", "Let me look at the LEDGER first."),
    ("Bash", {"command": "pytest"}, "1 failed", True),
    ("assistant", f"The OPENING is long. {'More follows here. ' * 20}Shall I go on?"),
]
LISTED = f"{RULE}\n         said in 3 sessions"


def the_rule(prompt, **fields):
    """Cites every turn that has one of the sayings."""
    cited = [n for n, turn in turns_in(prompt).items() if any(said in turn for said in SAYINGS)]
    rule = {"op": "add", "text": RULE, "quote": "prices should not be floats", "evidence": cited}
    return {"claims": [rule | fields] if cited else []}


@pytest.fixture
def history(agent, model):
    for number, said in enumerate(SAYINGS):
        agent.talk(
            said, *WORK, "and my LANDLORD called", ("assistant", "I see."), session=f"s{number}"
        )
    agent.talk("What does the mailer do?", ("assistant", "It mails."), session="other")
    model.reply = the_rule
    return agent


def first_pass(project, *flags, **how):
    return project.run("ingest", "--rules-first", *flags, **how)


def evidence(project):
    (found,) = project.run("show", "shop", "--why", "--json").json()["claims"]
    return found["evidence"]


def test_only_typed_words_are_sent_with_the_end_of_what_the_agent_said(project, model, history):
    done = first_pass(project)
    (prompt,) = model.prompts
    assert all(said in prompt for said in SAYINGS) and "Shall I go on?\nPerson: and my" in prompt
    assert [word for word in ("LEDGER", "OPENING", "pytest", "It mails") if word in prompt] == []
    assert LISTED in done.out and "Read 0 of 7." in done.err


def test_restatements_count_in_any_words_and_only_the_quote_is_published(project, history):
    first_pass(project)
    assert len(evidence(project)) == len(list((project.wiki / "sessions").iterdir())) == 3
    assert f"{RULE} (3 sessions" in project.run("context").out
    published = history.published()
    assert "prices should not be floats" in published
    assert [word for word in ("cart", "cents", "beträge", "landlord") if word in published] == []
    assert not project.findings() and not project.status()


def test_a_second_first_pass_sends_only_what_is_new(project, model, history):
    first_pass(project)
    head = project.head()
    assert RULE in first_pass(project).out and (len(model.prompts), project.head()) == (1, head)
    history.talk("Rename the mailer now", ("assistant", "It is renamed."), session="later")
    (rule,) = first_pass(project, "--json").json()["rules"]
    assert (rule["text"], rule["scope"], rule["sessions"]) == (RULE, "team", 3)
    assert len(turns_in(model.prompts[1])) == 1 and shown_as(model.prompts[1], RULE)
    assert not project.status()


@pytest.mark.parametrize("op", ["confirm", "add"])
def test_the_full_reading_takes_every_turn_and_counts_no_saying_twice(project, model, history, op):
    first_pass(project)
    assert project.run("status", "--json").json()["pending"] == 7

    def again(prompt):
        fields = {"op": op, "heading": "Rules", "text": "Never use floats for prices."}
        return the_rule(prompt, **fields, claim=shown_as(prompt, RULE) if op == "confirm" else "")

    model.reply = lambda prompt: {"claims": [again(prompt)["claims"][0] | {"evidence": ["o1"]}]}
    report = project.run("ingest", "--json").json()
    assert (report["ingested"], report["refusals"]) == (7, [])
    assert project.claims(SHOP) == [RULE] and len(evidence(project)) == 3
    assert project.text().count("prices should not be floats") == 1


def test_turns_that_a_model_has_read_get_no_first_pass(project, model, history):
    model.reply = filing()
    project.run("ingest")
    assert first_pass(project, "--json").json()["pending"] == 0 and len(model.prompts) == 1


def test_a_turn_that_goes_on_is_not_read_for_rules_again(project, model, agent):
    model.reply = the_rule
    agent.talk(SAYINGS[0], WORK[0])
    first_pass(project)
    agent.talk(SAYINGS[0], *WORK)
    assert first_pass(project, "--json").json()["pending"] == 0


def test_batches_follow_the_window(project, model, agent):
    for number in range(6):
        steps = [s for n in range(40) for s in (f"Task {n}: {'mend it ' * 40}", WORK[0])]
        agent.talk(*steps, session=f"s{number}")
    calls = {}
    for window in (8000, 200_000):
        model.serve(project, contextWindow=window)
        calls[window] = first_pass(project, "--dry-run", "--json").json()["calls"]
    assert calls[8000] > 5 and calls[200_000] == 1 and not model.prompts
    model.reply = filing()
    first_pass(project)
    assert model.requests[0]["max_tokens"] > 4096  # all of a history's rules must fit


def test_it_files_nothing_but_rules(project, model, history):
    page = {"title": "Cart", "evidence": ["o1"], "lead": "The cart."}
    others = {"pages": [page], "sessions": [{"session": "s1", "title": "Fix the cart"}]}
    model.replies({"claims": [claim("Fix the cart.", page="shop")], **others})
    done = first_pass(project)
    assert "files only rules" in done.out and "No rule was found" in done.out
    assert "cart" not in history.published() and not list((project.wiki / "sessions").iterdir())


def test_any_agent_can_do_it_through_prompt_and_reply(project, history):
    project.configure(provider="offline")
    assert "Only a model" in first_pass(project, code=1).err
    prompt = first_pass(project, "--prompt").out
    reply = project.write("../reply.json", json.dumps(the_rule(prompt)))
    assert LISTED in project.run("ingest", "--reply", reply).out
    assert not first_pass(project, "--prompt").out and project.run("ingest", "--prompt").out


def test_redo_reads_again_after_an_undo_or_with_another_model(project, model, history):
    first_pass(project)
    project.run("undo")
    assert RULE not in first_pass(project).out
    assert LISTED in first_pass(project, "--redo").out
    assert first_pass(project, "--redo", "--json").json()["pending"] == 0
    model.reply = filing()
    report = first_pass(project, "--redo", "--model", "better", "--json").json()
    assert (report["ingested"], report["rules"][0]["sessions"]) == (7, 3)
    assert "prices should not be floats" in project.text() and not project.findings()


def test_forgetting_a_rule_erases_the_turns_behind_it(project, model, history):
    first_pass(project)
    project.run("forget", RULE, "--yes")
    assert "floats" not in history.stored() and "whole cents" not in history.stored()
    project.run("ingest")
    assert not any(said in model.prompts[-1] for said in SAYINGS)


@pytest.mark.parametrize("scope", ["team", "personal"])
def test_a_rule_goes_when_its_prompt_is_rewound(project, model, agent, scope):
    model.reply = lambda prompt: the_rule(prompt, scope=scope)
    steps = ["Look at the cart", ("assistant", "It is fine."), SAYINGS[0], WORK[0]]
    file = agent.talk(*steps)
    assert RULE in first_pass(project).out
    parent = json.loads(file.read_text().splitlines()[2])["uuid"]
    agent.talk(*steps, ("user", "Look at the mailer", {"parentUuid": parent}), WORK[0])
    project.run("ingest")
    assert RULE not in project.run("context").out


def test_claude_mem_keeps_a_session_that_only_the_first_pass_has_read(project, model, history):
    first_pass(project)
    row = observation(1, content_session_id="s0")
    assert project.offline(row, flags=["--json"]).json()["ingested"] == 1


def test_without_conversations_it_says_where_to_get_them(project, model):
    assert "--from" in first_pass(project, code=1).err


def test_the_full_reading_may_find_a_second_rule_in_a_turn(project, model, agent):
    rules = ["Run the tests before you commit.", "Run the linter before you commit."]
    agent.talk(" ".join(rules), WORK[0])
    model.reply = filing(rules=rules[:1])
    first_pass(project)
    model.reply = filing(rules=rules)
    project.run("ingest")
    assert project.claims(SHOP) == rules
