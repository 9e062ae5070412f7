"""Only a person changes the team's rules: they keep, drop, reword and move them."""

import pexpect
import pytest

from tests.project import MEMWIKI, page_text
from tests.rules.conftest import about, decide, listed, told
from tests.scripted import claim, filing

RULE, OTHER, AGAINST = (
    "Never use floats for money.",
    "Keep commits small.",
    "Use floats from now on.",
)


def habit(text):
    one = claim(text, page="shop", heading="Rules") | {"quote": text, "scope": "personal"}
    return lambda _: {"claims": [one]}


def test_verdicts_hold_on_every_clone_and_through_a_redo(project, say, tmp_path):
    say(f"{RULE} {OTHER}", filing(rules=[RULE, OTHER]), "--rules-first")
    rules = listed(project)
    project.run("rules", "--keep", rules[RULE]["id"][:7].upper(), "--drop", rules[OTHER]["id"])
    project.run("ingest", "--rules-first", "--redo", "--model", "another")
    project.run("ingest")
    project.run("lint", "--fix")
    assert project.status() == [] and not project.findings()
    for copy in (project, project.clone(tmp_path / "clone")):
        assert listed(copy) == {RULE: rules[RULE] | {"state": "kept"}}
        assert RULE in told(copy) and OTHER not in told(copy)
        assert OTHER not in copy.run("context", "--for", "small commits").out


@pytest.mark.parametrize("reply", [None, habit(RULE)])
def test_a_dropped_rule_stays_out_of_both_layers(project, model, say, reply):
    say(RULE)
    decide(project, "drop", RULE)
    say(RULE, reply)
    assert f"must stay out in any words:\n- {RULE}" in model.prompts[-1]
    assert not listed(project) and RULE not in told(project)


def test_a_dropped_habit_does_not_come_back_as_the_teams(project, agent, say):
    say(OTHER, habit(OTHER))
    decide(project, "drop", OTHER)
    say(OTHER)
    assert not listed(project) and "commits small" not in agent.published()


@pytest.mark.parametrize("source", ["model", "page", "note", "pin", "user"])
def test_any_rule_can_be_dropped_and_kept_again(project, say, source):
    if source == "model":
        say(RULE)
    elif source == "page":
        wrapped = "## Rules\n\n- Never use floats\n  for money.\n- Stay.\n"
        project.write("wiki/topics/money.md", page_text("Money", wrapped, type="topic"))
    else:
        flags = {"note": [], "pin": ["--pin"], "user": ["--scope", "user"]}[source]
        project.run("remember", RULE, *flags)
    before = listed(project)
    decide(project, "drop", RULE)
    assert RULE not in told(project) and listed(project).keys() == before.keys() - {RULE}
    project.run("rules", "--keep", before[RULE]["id"])
    assert listed(project)[RULE] == before[RULE] | {"state": "kept"} and RULE in told(project)


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("op", ["supersede", "retire"])
def test_a_remark_against_a_kept_rule_is_a_dispute(project, say, op, by_hand):
    if by_hand:
        project.write(
            "wiki/entities/shop.md", page_text("shop", f"## Rules\n\n- {RULE}", kind="repo")
        )
    else:
        say(RULE)
        decide(project, "keep", RULE)
    say(AGAINST, about(RULE, op, AGAINST, AGAINST))
    kept, remark = listed(project).values()
    assert (kept["text"], kept["state"], remark["state"]) == (RULE, "kept", "proposed")
    assert RULE in told(project) and remark["text"] not in told(project)
    assert f"Disputed by {remark['id'][:7]}" in project.run("rules").out
    assert "disputed" in project.run("lint").out

    decide(project, "drop", RULE)
    assert list(listed(project)) == [AGAINST] * (op == "supersede")
    assert (AGAINST in told(project)) == (op == "supersede")
    assert "disputed" not in project.run("lint").out


def test_dropping_the_remark_ends_the_dispute(project, say):
    say(RULE)
    decide(project, "keep", RULE)
    say(AGAINST, about(RULE, "supersede", AGAINST, AGAINST))
    decide(project, "drop", AGAINST)
    assert "isputed" not in project.run("rules").out + project.run("lint").out


def test_a_wrong_id_changes_nothing(project, say):
    say(RULE)
    name, head = listed(project)[RULE]["id"], project.head()
    assert "No rule has" in project.run("rules", "--keep", name, "--drop", "ffff", code=2).err
    assert "both" in project.run("rules", "--keep", name, "--drop", name, code=2).err
    assert project.head() == head and project.status() == []


def test_undo_leaves_a_verdict_alone_and_says_how_to_change_it(project, say):
    say(RULE)
    decide(project, "drop", RULE)
    assert "`memwiki rules --keep`" in project.run("undo", code=1).err and not listed(project)


def test_at_a_terminal_one_key_decides_each(project, agent, say):
    texts = [RULE, OTHER, "Write no emojis.", "Ask before pushing.", "Sign each tag."]
    say(" ".join(texts), filing(rules=texts))
    say("Answer briefly.", habit("Answer briefly."))
    say("Skip the slides.", habit("Skip the slides."))
    keys = dict(zip(texts, ("k", "d", "r", "s", "\r"), strict=True))
    keys |= {"Answer briefly.": "s", "Skip the slides.": "\r"}
    order = list(listed(project))
    with pexpect.spawn(MEMWIKI[0], [*MEMWIKI[1:], "rules"], cwd=project.root) as terminal:
        terminal.delaybeforesend = 0.3  # a key that is typed ahead is thrown away
        terminal.expect("Go through the 7")
        terminal.sendline("y")
        for text in order:
            terminal.expect_exact("[q] stop")
            terminal.send(keys[text])
            if keys[text] == "r":
                terminal.expect("New words")
                terminal.sendline("Write no <!-- emojis --> in `docs/`.")
        terminal.expect("Kept 4 and dropped 1")
        terminal.expect(pexpect.EOF)
    assert {t: (r["scope"], r["state"], r["sessions"]) for t, r in listed(project).items()} == {
        RULE: ("team", "kept", 1),
        "Write no <!-- emojis --> in `docs/`.": ("team", "kept", 1),
        "Ask before pushing.": ("personal", "kept", 1),
        "Sign each tag.": ("team", "filed", 1),
        "Answer briefly.": ("team", "kept", 1),
        "Skip the slides.": ("personal", "filed", 1),
    }
    assert all(text in told(project) for text in listed(project))
    assert "pushing" not in project.read("wiki/entities/shop.md") and not project.findings()
    assert "slides" not in agent.published()


@pytest.mark.parametrize(("verdict", "state"), [("keep", ["kept"]), ("drop", [])])
def test_a_verdict_survives_a_merge_with_a_teammates_saying(project, say, verdict, state):
    say(RULE)
    project.git("switch", "-c", "mine")
    decide(project, verdict, RULE)
    project.git("switch", "-")
    say(RULE)
    project.git("merge", "mine", "--no-edit")
    assert [rule["state"] for rule in listed(project).values()] == state


def test_a_rule_goes_and_comes_back_whole(project):
    item = "- Never run [these](https://a.invalid) in **production**:\n  - `make reset`\n\n  ```\n  seed\n  ```\n"  # noqa: E501
    long = f"- {'Wrap each line with care. ' * 50}\n"
    body = f"## Rules\n\n### Backend\n\n{long}{item}"
    project.write("wiki/entities/shop.md", page_text("shop", body, kind="repo"))
    before, rules = project.read("wiki/entities/shop.md"), listed(project)
    assert list(rules)[1:] == ["Never run these in **production**: `make reset` seed"]
    project.run("rules", *(f"--drop={rule['id']}" for rule in rules.values()))
    assert "reset" not in told(project) and "Wrap" not in told(project) and not listed(project)
    project.run("rules", *(f"--keep={rule['id']}" for rule in rules.values()))
    assert project.read("wiki/entities/shop.md").strip() == before.strip()


def test_a_dispute_crosses_pages_and_outlasts_a_rename_and_an_edit(project, say):
    project.write("wiki/topics/money.md", page_text("Money", f"## Rules\n\n- {RULE}", type="topic"))
    say(AGAINST, about(RULE, "supersede", AGAINST, AGAINST))
    before = listed(project)
    project.run("mv", "money", "Floats")
    assert listed(project) == before and "Disputed by" in project.run("rules").out
    project.edit("wiki/topics/floats.md", "for money", "for prices")
    assert AGAINST not in told(project)


def test_a_rule_that_was_kept_on_one_branch_and_replaced_on_another_is_disputed(project, say):
    say(RULE)
    project.git("switch", "-c", "mine")
    decide(project, "keep", RULE)
    project.git("switch", "-")
    say(AGAINST, about(RULE, "supersede", AGAINST, AGAINST))
    project.git("merge", "mine", "--no-edit")
    assert RULE in told(project) and AGAINST not in told(project)
    assert "Disputed by" in project.run("rules").out


def test_to_keep_that_a_rule_has_ended_drops_it(project, say):
    say(RULE)
    decide(project, "keep", RULE)
    say(AGAINST, about(RULE, "retire", AGAINST))
    assert listed(project)[f"No longer holds: {RULE}"]["sessions"] == 1
    assert f"Dropped: {RULE}" in decide(project, "keep", f"No longer holds: {RULE}").out
    assert not listed(project)


def test_the_full_reading_does_not_bring_back_a_rewording(project, say):
    say(RULE, None, "--rules-first")
    project.edit("wiki/entities/shop.md", RULE, "Store prices as integer cents.")
    project.run("ingest")
    assert list(listed(project)) == ["Store prices as integer cents."]


@pytest.mark.parametrize("reply", [None, filing(RULE)])
def test_a_dropped_rule_is_refused_aloud_under_any_heading(project, say, reply):
    say(RULE)
    decide(project, "drop", RULE)
    assert "a person has dropped" in say(RULE, reply, "--verbose").out
    assert "floats" not in told(project)
