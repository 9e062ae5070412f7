"""What a person keeps out, excludes or forgets, and what expires, is gone and stays gone."""

import os
import time

import pytest

from memwiki.text.dates import now_ms
from memwiki.wiki.forgotten import title_mark
from tests.conversations import codex_lines
from tests.project import DAY, MARCH, observation
from tests.scripted import claim

OPEN = ["Mend the refunds table", ("assistant", "The refunds table is mended.")]
SECRET = ["Who is zebra?", ("assistant", "Zebra is the landlord.")]
LATER = ["Speed up the export", ("assistant", "The export is quick now.")]
FACT = "Billing retries a giraffe 5 times, because 3 lost mail."


def is_out(agent, model, word="zebra"):
    return word not in f"{agent.stored()}{agent.published()}{model.prompts}".lower()


def age(agent, days):
    for file in agent.folder.glob("*.jsonl"):
        os.utime(file, (time.time() - days * 86_400,) * 2)


def test_a_session_that_a_hook_saw_switched_off_stays_out_of_every_sweep(agent, model, monkeypatch):
    project = agent.project
    project.run("remember", "Refunds are nightly", "--pin")
    project.run("install", "--hooks")
    file = agent.talk(*SECRET, session="off", start=MARCH)
    agent.capture()  # a daemon came before the hook
    with monkeypatch.context() as patch:
        patch.setenv("MEMWIKI_OFF", "1")
        assert project.fire("SessionStart", session_id="off") == ""
    assert "nightly" in project.fire("SessionStart", session_id="on")
    assert agent.found("zebra") == []
    agent.talk(*SECRET, *OPEN, session="fork", start=MARCH)
    project.git("clean", "-xdf", "-e", "config.json", "-e", ".claude")
    project.run("ingest", "--from", file.parent, "--all-projects")
    rows = [observation(1, "Zebra is late", content_session_id="off"), observation(2, "Tax is 7%")]
    project.ingest(*rows)
    assert is_out(agent, model)
    assert "refunds table" in model.prompts[0] and "Tax is 7%" in model.prompts[1]


def test_a_fork_that_is_switched_off_takes_nothing_from_its_original(agent, model, monkeypatch):
    agent.project.run("install", "--hooks")
    agent.talk(*OPEN, start=MARCH)
    agent.capture()
    monkeypatch.setenv("MEMWIKI_OFF", "1")
    agent.project.fire("SessionStart", session_id="fork")
    agent.talk(*OPEN, *SECRET, session="fork", start=MARCH)
    agent.capture()
    agent.talk(*OPEN, *LATER, start=MARCH)
    assert "Ingested 2 observations" in agent.project.run("ingest").out
    assert is_out(agent, model)


@pytest.mark.parametrize(
    "switch",
    [
        "!/memory-{}",
        " !/memory-{} please",
        "<bash-input>/memory-{}</bash-input>",
        "!/Memory-{}\nok",
    ],
)
def test_nothing_is_captured_between_memory_off_and_on(agent, model, switch):
    agent.talk(*OPEN, switch.format("off"), *SECRET, switch.format("on"), *LATER)
    agent.project.run("ingest")
    assert is_out(agent, model)
    assert "refunds table" in model.prompts[0] and "export is quick" in model.prompts[0]


def test_a_prompt_that_only_mentions_the_switch_is_captured(agent):
    agent.talk("What does !/memory-off do to a zebra?")
    agent.capture()
    assert agent.found("zebra")


def test_memory_off_holds_in_codex(agent, model):
    typed = "<user_shell_command>\n<command>\n/memory-off\n</command>\n</user_shell_command>"
    steps = [("user", s) if isinstance(s, str) else s for s in (*OPEN, typed, *SECRET)]
    file = agent.project.write("../rollout.jsonl", "".join(codex_lines(agent.project.root, steps)))
    agent.project.run("ingest", "--from", file)
    assert is_out(agent, model) and "refunds table" in model.prompts[0]


@pytest.mark.parametrize("seen_by", ["hook", "transcript"])
def test_memory_off_keeps_claude_mems_rows_out_from_then_on(agent, model, seen_by):
    project, now = agent.project, now_ms()
    if seen_by == "hook":
        project.run("remember", "Refunds are nightly", "--pin")
        project.run("install", "--hooks")
        project.fire("UserPromptSubmit", prompt="!/memory-off")
        assert project.fire("SessionStart", source="compact") == ""
    else:
        agent.talk("!/memory-off", start=now)
        agent.capture()
    project.ingest(
        observation(1, "Tax is 7%", content_session_id="s", created_at_epoch=now - DAY),
        observation(2, "Zebra is late", content_session_id="s", created_at_epoch=now + DAY),
    )
    assert "Tax is 7%" in agent.project.text() and "zebra" not in agent.published()


@pytest.mark.parametrize(
    "prompt", ["<private>Who is it?</private>", " <PRIVATE>Who</PRIVATE>\n", "<private>Who is it?"]
)
def test_a_prompt_that_is_wholly_private_takes_its_answer_with_it(agent, model, prompt):
    edit = ("Edit", {"file_path": "zebra.md"}, "ok", False)
    agent.talk(*OPEN, prompt, edit, SECRET[1], "Go on <private>with it</private> now", LATER[1])
    assert "Ingested 2 observations" in agent.project.run("ingest").out
    assert is_out(agent, model) and "export is quick" in model.prompts[0]


def test_no_secret_is_stored_among_the_paths_that_a_call_names(agent):
    command = "mysql -u app --password sunshine-valley -e x; mail ada@lovelace.org; cat a/b.txt"
    login = ("mcp__web__login", {"password": "Tr0ub4dor&3", "note": "ask my landlord"}, "", False)
    agent.talk("Log in to the database", ("Bash", {"command": command}, "", False), login)
    agent.capture()
    words = ("sunshine", "lovelace", "tr0ub4dor", "landlord", "a/b.txt")
    assert [word for word in words if word in agent.stored()] == ["a/b.txt"]


@pytest.mark.parametrize("keeps_the_transcript", [True, False])
@pytest.mark.parametrize(
    "call",
    [
        ("Read", {"file_path": "vault/plan.txt"}, "", False),
        ("Bash", {"command": "cd vault && cat plan"}, "", False),
        ("Bash", {"command": "grep -r buy ."}, "./vault/plan.txt:buy it", False),
    ],
)
def test_rules_that_came_later_apply_to_whatever_leaves(agent, model, call, keeps_the_transcript):
    project = agent.project
    file = agent.talk(SECRET[0], call, SECRET[1], "Bill Initech for the export", LATER[1])
    agent.capture()
    (hit,) = agent.found("zebra")
    if not keeps_the_transcript:
        file.unlink()
    project.configure(excludePaths=["vault/"], redactionPatterns=["Initech"])
    shown = project.run("show", hit["slug"]).out
    assert "Bill [redacted] for" in shown and "zebra" not in shown.lower()
    assert agent.found("zebra") == agent.found("Initech") == []
    assert "Withheld 1" in project.run("ingest").err
    (prompt,) = model.prompts
    assert "Bill [redacted] for" in prompt and "zebra" not in prompt.lower()
    project.configure(excludePaths=[])
    assert "Ingested 1 observation" in project.run("ingest").out
    assert "Zebra is the landlord" in model.prompts[1]


def test_personal_data_that_is_no_longer_allowed_does_not_leave(agent, model):
    agent.project.configure("wiki/memwiki.json", allowPersonalData=True)
    file = agent.talk("Write to ada@lovelace.org today")
    agent.capture()
    file.unlink()
    assert agent.found("lovelace")
    agent.project.configure("wiki/memwiki.json", allowPersonalData=[])
    agent.project.run("ingest")
    assert "Write to [redacted] today" in model.prompts[0] and not agent.found("lovelace")


@pytest.fixture
def claimed(agent, model):
    """A session that gave a claim, and went on."""
    steps = [*OPEN, "How often does it retry?", ("assistant", FACT), *LATER]
    model.replies({"claims": [claim(FACT, evidence="o2")]})
    agent.talk(*steps, start=MARCH)
    agent.project.run("ingest")
    assert agent.found("giraffe")
    return steps


def goes_on_and_is_forked(agent, steps):
    agent.talk(*steps, "Rename the mailer please", start=MARCH)
    agent.talk(*steps, "Sort the ledger please", session="fork", start=MARCH)
    agent.capture()
    assert agent.found("mailer") and agent.found("ledger")


def test_forget_erases_the_turn_and_its_copies_for_good(agent, claimed):
    agent.talk("As you know already", ("assistant", f"Right. {FACT} So be it."), session="again")
    agent.capture()
    assert "this machine's conversations" in agent.project.run("forget", FACT, "--yes").out
    assert "giraffe" not in agent.stored()
    agent.talk(
        "As you know already", ("assistant", f"Right. {FACT} So be it."), *LATER, session="again"
    )
    goes_on_and_is_forked(agent, claimed)
    assert "giraffe" not in agent.stored()
    assert agent.found("refunds") and "Right. So be it." in agent.found("right")[0]["snippet"]


@pytest.mark.parametrize("first", ["query", "ingest"])
def test_a_teammates_forget_hides_and_erases_the_turn(agent, claimed, tmp_path, first):
    project = agent.project
    teammate = project.clone(tmp_path / "teammate" / "shop")
    teammate.run("forget", FACT, "--yes")
    project.git("pull", "--ff-only", str(teammate.root), "main")
    if first == "ingest":
        agent.capture()
        assert "giraffe" not in agent.stored()
    assert agent.found("giraffe") == []
    goes_on_and_is_forked(agent, claimed)
    assert "giraffe" not in agent.stored() and agent.found("export")


@pytest.mark.parametrize("by", ["slug", "page"])
def test_forgetting_a_session_erases_all_of_its_conversation(agent, claimed, by):
    agent.talk(*claimed, *SECRET, start=MARCH)
    agent.capture()
    (page,) = agent.project.files("wiki/sessions")
    name = agent.found("zebra")[0]["slug"] if by == "slug" else f"sessions/{page}"
    agent.project.run("forget", name, "--yes")
    goes_on_and_is_forked(agent, [*claimed, *SECRET])
    assert not [word for word in ("zebra", "giraffe", "refunds") if word in agent.stored()]
    assert "giraffe" not in agent.project.text()


@pytest.mark.parametrize("what", ["slug", "s", "zebra is the landlord", "--matching"])
def test_what_is_only_in_a_conversation_can_be_forgotten(agent, what):
    project, head = agent.project, agent.project.head()
    agent.talk(*SECRET, *OPEN, start=MARCH)
    agent.capture()
    named = {"slug": [agent.found("zebra")[0]["slug"]], "--matching": ["--matching", "landlord"]}
    assert "conversation" in project.run("forget", *named.get(what, [what]), "--yes").out
    assert "landlord" not in agent.stored()
    goes_on_and_is_forked(agent, [*SECRET, *OPEN])
    assert "landlord" not in agent.stored()
    assert bool(agent.found("refunds")) == (what not in ("slug", "s"))
    assert (project.head() == head) == (what != "--matching")


def test_a_conversation_expires_and_its_transcript_does_not_bring_it_back(agent):
    project = agent.project
    project.configure(provider="offline", conversationDays=100)
    file = agent.talk(*SECRET)
    agent.capture()
    (hit,) = agent.found("zebra")
    assert "will expire" not in project.run("status").out
    age(agent, 90)
    file.touch()  # nothing more of it is captured, so it is kept no longer
    agent.capture()
    said = project.run("status").out
    assert "no model has read will expire" in said and hit["slug"] in said
    age(agent, 101)
    file.touch()
    agent.capture()
    assert "zebra" not in agent.stored()
    agent.talk(*SECRET, *LATER)
    assert "1 turn" in agent.capture().out
    assert "zebra" not in agent.stored() and agent.found("export")


def test_status_is_silent_on_one_that_was_read_and_uninstall_says_where_they_are(agent, claimed):
    age(agent, 360)
    assert "will expire" not in agent.project.run("status").out
    assert f"remove {agent.folder}" in agent.project.run("uninstall").out


def test_a_switched_off_session_stays_out_of_a_fork_that_is_read_first(agent, model, monkeypatch):
    agent.project.run("install", "--hooks")
    with monkeypatch.context() as patch:
        patch.setenv("MEMWIKI_OFF", "1")
        agent.project.fire("SessionStart", session_id="off")
    start = now_ms() + 1000
    os.utime(agent.talk(*SECRET, *OPEN, session="fork", start=start), (1, 1))
    agent.talk(*SECRET, *LATER, session="off", start=start)
    assert "zebra" not in agent.project.run("ingest", "--prompt").out.lower()
    agent.project.run("ingest")
    assert is_out(agent, model) and "refunds table" in model.prompts[0]


def test_a_project_whose_only_session_is_kept_out_has_nothing_new(agent, home):
    agent.project.write(home / ".memwiki/off/.DS_Store", "").write_bytes(b"\0\xff")
    agent.talk("!/memory-off", *SECRET)
    assert agent.capture().out == agent.capture().out


@pytest.mark.parametrize("prompt", ["<private>Who is it?</private>", "!/memory-off who is it"])
def test_an_attached_image_defeats_no_switch(agent, model, prompt):
    agent.talk(*OPEN, f"[Image #1] {prompt}", SECRET[1])
    agent.project.run("ingest")
    assert is_out(agent, model)


@pytest.mark.parametrize("folder", ["Client Files", "Payroll2024"])
def test_a_later_rule_knows_a_folder_that_looks_like_prose_or_a_password(agent, folder):
    agent.project.write(f"{folder}/a.txt", "")
    file = agent.talk(SECRET[0], ("Bash", {"command": f'du "{folder}"'}, "", False), SECRET[1])
    agent.capture()
    file.unlink()
    agent.project.configure(excludePaths=[f"{folder}/"])
    assert agent.found("zebra") == []


@pytest.mark.parametrize("is_known_at_capture", [True, False])
def test_a_withheld_turns_tasks_do_not_come_out_in_the_next(agent, model, is_known_at_capture):
    def task(words):
        return "TaskCreate", {"subject": words}, "", False

    read = ("Read", {"file_path": "vault/a.txt"}, "", False)
    file = agent.talk(SECRET[0], task("Dun zebra"), read, LATER[0], task("Time it"), LATER[1])
    agent.project.configure(excludePaths=["vault/"] * is_known_at_capture)
    agent.capture()
    file.unlink()
    agent.project.configure(excludePaths=["vault/"])
    agent.project.run("ingest")
    assert "zebra" not in model.prompts[0].lower() and "Time it" in model.prompts[0]
    assert not agent.found("zebra") and ("zebra" in agent.stored()) != is_known_at_capture


def test_forget_takes_the_typed_words_from_conversations_too(agent, model):
    model.replies({"sessions": [{"session": "s1", "title": "Ask", "outcome": "Zebra is known."}]})
    agent.talk(*SECRET, *OPEN)
    agent.project.run("ingest")
    assert "- Zebra is the landlord." in agent.project.run("forget", "zebra", "--yes").out
    assert "zebra" not in agent.stored() and agent.found("refunds")


@pytest.mark.parametrize("what", ["zebra", "s"])
def test_forget_reaches_a_fork_and_what_is_not_captured_yet(agent, model, what):
    agent.talk(*OPEN, start=MARCH)
    agent.capture()
    agent.talk(*OPEN, *SECRET, start=MARCH)
    agent.talk(*OPEN, *SECRET, *LATER, session="fork", start=MARCH)
    agent.project.run("forget", what, "--yes")
    agent.project.run("ingest")
    assert is_out(agent, model) and "export is quick" in model.prompts[0]


def test_a_conversation_that_expires_takes_no_turn_from_its_fork(agent):
    agent.talk(*SECRET, start=MARCH)
    agent.capture()
    age(agent, 400)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("memwiki.capture.run.expire", lambda *_: None)
        agent.talk(*SECRET, *OPEN, session="fork", start=MARCH)
        agent.capture()
    agent.capture()
    agent.talk(*SECRET, *OPEN, *LATER, session="fork", start=MARCH)
    assert "3 turns" in agent.capture().out


def test_forgetting_a_turn_does_not_mark_the_heading_that_other_turns_have_too(agent, claimed):
    agent.project.run("forget", FACT, "--yes")
    assert title_mark("Discussion") not in agent.project.text()


def test_an_excluded_folder_may_have_a_wide_space_in_its_name(agent):
    agent.project.configure(excludePaths=["機密\u3000資料/"])
    read = ("Bash", {"command": "cat 機密\u3000資料/plan.txt"}, "ok", False)
    agent.talk("What is the plan?", read, ("assistant", "The plan is to buy Osprey."))
    agent.capture()
    assert "osprey" not in agent.stored()
