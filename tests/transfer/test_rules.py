"""`export --rules`: a block of rules in a file that agents load."""

import pytest

from tests.conversations import claude_lines, work
from tests.project import page_text
from tests.scripted import filing

RULE, MINE = "Never use floats for money.", "# Agents\n\nRun the tests first.\n"


@pytest.fixture
def ruled(project, model):
    model.reply = filing(rules=[RULE])
    project.write("talk.jsonl", "".join(claude_lines(project.root, work(project.root))))
    project.run("ingest", "--from", "talk.jsonl")
    project.run("rules", "--keep", project.run("rules", "--json").json()[0]["id"])
    project.write("AGENTS.md", MINE)
    return project


def export(project, file="AGENTS.md", **more):
    return project.run("export", "--rules", file, **more)


def stale(project):
    found = project.run("lint", "--json").json()["warnings"]
    return [finding["page"] for finding in found if finding["rule"] == "exported_rules"]


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_nothing_outside_the_block_changes(ruled, saved, newline):
    file = ruled.root / "AGENTS.md"
    file.write_text(MINE, saved, newline=newline)
    before = file.read_bytes()
    export(ruled)
    assert file.read_bytes().startswith(before) and f"- {RULE}" in file.read_text(saved)
    file.write_text(f"{file.read_text(saved)}\nAnd é last.", saved, newline=newline)
    ruled.run("remember", "Ask @ops before a release", "--pin")
    export(ruled)
    text = file.read_bytes().decode(saved)
    assert file.read_bytes().startswith(before) and text.endswith(f"{newline * 2}And é last.")
    assert "- Ask `@ops` before" in text and text.count("\n") == text.count(newline)
    assert "`wiki/entities/shop.md`" in text and "up to date" in export(ruled).out


def test_nothing_personal_is_written(ruled):
    for scope in ("user", "session"):
        ruled.run("remember", f"Call me SKIPPER {scope}", "--pin", "--scope", scope)
    ruled.run("remember", "Mail kim@firm.io first <private>SKIPPER</private>", "--pin")
    ruled.write("wiki/entities/kim.md", page_text("SKIPPER Kim", "Knows it.", kind="person"))
    export(ruled)
    assert RULE in ruled.read("AGENTS.md")
    assert "SKIPPER" not in ruled.read("AGENTS.md") and "kim@" not in ruled.read("AGENTS.md")
    assert "is private" in ruled.run("export", "--rules", "a.md", "--scope", "user", code=2).err


@pytest.mark.parametrize("file", ["AGENTS.md", ".github/copilot-instructions.md", ".clinerules"])
def test_lint_and_forget_say_when_it_is_out_of_date(ruled, file):
    export(ruled, file)
    ruled.commit()
    ruled.edit(file, "- Never use floats", "* Never use\n  floats")  # as a formatter may
    assert stale(ruled) == []
    assert file in ruled.run("forget", "--matching", "floats", "--yes").err
    assert stale(ruled) == [f"../{file}"] and f"\n{file}:" in "\n" + ruled.run("lint").out
    export(ruled, file)
    assert stale(ruled) == [] and "floats" not in ruled.read(file)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(RULE, f"{RULE}\n- Mine.", "has edited"), ("<!-- /memwiki:rules -->", "", "is missing")],
)
def test_a_block_that_a_person_changed_is_left_alone(ruled, old, new, cause):
    export(ruled)
    ruled.edit("AGENTS.md", old, new)
    before = ruled.read("AGENTS.md")
    assert cause in export(ruled, code=1).err and ruled.read("AGENTS.md") == before


def test_a_rule_is_told_though_the_agent_may_load_it_from_a_file(ruled):
    ruled.run("install", "--hooks")
    export(ruled)
    assert RULE in ruled.fire("SessionStart", session_id="a", transcript_path="a.jsonl")


def test_the_block_is_not_imported_ingested_or_pinned(ruled):
    export(ruled)
    ruled.write("wiki/topics/pins.md", page_text("Pins", "@AGENTS.md", type="topic", pinned=True))
    ruled.commit()
    told = ruled.run("context").out
    assert told.count(RULE) == 1 and "Run the tests first" in told
    ruled.run("import", "AGENTS.md")
    steps = [("user", f"Is this right?\n{ruled.read('AGENTS.md')}"), ("assistant", "It is fine.")]
    ruled.write("more.jsonl", "".join(claude_lines(ruled.root, steps, "other", 1_780_000_000_000)))
    prompt = ruled.run("ingest", "--from", "more.jsonl", "--prompt").out
    assert "Is this right?" in prompt and "Pages of the wiki" not in prompt
    assert "Pages of the wiki" not in ruled.text()


def test_notes_are_exported_and_a_changed_sign_counts(ruled):
    ruled.run("remember", "Pin numpy ==1.26", "--page", "Billing")
    export(ruled)
    ruled.edit("wiki/topics/billing.md", "==1", "!=1")
    assert "- Billing: Pin numpy ==1.26" in ruled.read("AGENTS.md") and stale(ruled)


def test_the_block_of_another_wiki_is_left_alone(ruled):
    export(ruled)
    (package := ruled.root / "api").mkdir()
    ruled.run("install", "-C", package)
    said = ruled.run("export", "--rules", "../AGENTS.md", cwd=package, code=1).err
    assert "another wiki" in said and RULE in ruled.read("AGENTS.md")
