"""A conversation claims only what the transcript shows, and keeps what the user said."""

import json

import pytest

from memwiki.sources.commands import effects_of
from memwiki.sources.events import message_events
from tests.capture.conftest import Agent
from tests.conversations import claude_lines, codex_lines, said
from tests.sources.test_transcripts import ingest

REJECTED = " ! [rejected] main -> main (fetch first)\nerror: failed to push some refs"
PUSH_FAILED = "`git push` failed: error: failed to push some refs"
DECLINED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
CARGO = "test result: FAILED. 40 passed; 2 failed\ntest result: ok. 3 passed; 0 failed"
LEAK = ("assistant", "The database in production is opened with tapir-horse as its login.")


@pytest.mark.parametrize(
    ("command", "output", "failed", "lines"),
    [
        ("git commit -m x | tail", "husky - pre-commit script failed", False, []),
        ("git commit -m x | tail", "[main abc1234] x", False, ["Committed `abc1234`: x"]),
        ("git commit -qm x; git log --oneline", "abc1234 x", False, ["Committed `abc1234`: x"]),
        ("git push 2>&1 | tail", REJECTED, False, []),
        ("git push 2>&1 | tail", "   abc1234..def5678  main -> main", False, ["`git push`"]),
        ("git push || true", "", False, []),
        ("git push", "", None, []),
        ("cargo test | tail", CARGO, False, ["`cargo test`: 43 passed, 2 failed"]),
        ("pytest", "ImportError: no cart", None, ["`pytest`: result not shown"]),
        ("pytest --version", "pytest 8.0.0", False, []),
        (
            "pytest && git push",
            f"12 passed\n{REJECTED}",
            True,
            ["`pytest`: 12 passed", PUSH_FAILED],
        ),
        ("ruff . && pytest", "Found 1 error.", True, ["`ruff . && pytest` failed: Found 1 error."]),
        (
            "pytest && git push",
            "1 failed",
            True,
            ["`pytest`: 1 failed", "`pytest` failed: 1 failed"],
        ),
        ("git commit -qm x && git push", REJECTED, True, ["Committed: x", PUSH_FAILED]),
    ],
)
def test_success_needs_evidence_and_no_other_output_is_kept(command, output, failed, lines):
    for text in (output, f"Jane Doe,123-45-6789\n{output}"):
        assert [line for _, line in effects_of(command, text, failed).lines] == lines


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Grep", {"pattern": "DB", "path": ".env"}),
        ("Grep", {"pattern": "DB", "path": "secrets"}),
        ("mcp__files__read_many", {"paths": ["secrets/prod.json"]}),
        ("Bash", {"command": "source .env && echo $DB"}),
        ("Bash", {"command": "jq . <secrets/prod.json"}),
        ("Bash", {"command": "git show HEAD:secrets/prod.json"}),
        ("Bash", {"command": "cd deploy && cat prod.json"}),
        ("Bash", {"command": "cd secrets && cat prod.json"}),
    ],
)
def test_any_call_that_names_an_excluded_path_withholds_all_of_the_turn(
    project, model, tool, given
):
    project.configure("wiki/memwiki.json", excludePaths=[".env", "secrets/**", "deploy/*.json"])
    steps = [("user", "See why the database is down"), (tool, given, "", False), LEAK]
    steps += [("user", "Explain the harmless module"), ("Bash", {"command": "ls src"}, "", False)]
    assert "Withheld 1" in ingest(project, claude_lines(project.root, steps)).err
    assert "tapir" not in project.text(".")
    for text in (*model.prompts, said(project)):
        assert "tapir" not in text and "harmless" in text


def test_codex_commands_count_when_and_as_they_end(project, model):
    running = "Wall time: 1 seconds\nProcess running with session ID {}\nOutput:\n"
    ended = "Wall time: 1 seconds\nProcess exited with code 1\nOutput:\n"
    calls = [
        ("exec_command", {"cmd": "npm test"}, running.format(7) + "3 failed, 9 passed\n"),
        ("exec_command", {"cmd": "git push"}, running.format(8)),
        ("write_stdin", {"session_id": 7}, ended),
        ("write_stdin", {"session_id": 8}, ended + REJECTED),
        ("exec_command", {"cmd": "pytest"}, "aborted by user after 12.3s"),
        ("shell", {"command": "git reset --hard"}, "exec command rejected by user"),
        ("apply_patch", {"input": "*** Update File: a.py"}, "apply_patch verification failed: x"),
    ]
    items = []
    for number, (name, given, output) in enumerate(calls):
        call = {"call_id": f"c{number}", "name": name, "arguments": json.dumps(given)}
        items += [{"type": "function_call", **call}]
        items += [{"type": "function_call_output", "call_id": f"c{number}", "output": output}]
    steps = [("user", "Ship it please"), *(("response_item", item) for item in items)]
    ingest(project, codex_lines(project.root, steps))
    (prompt,) = model.prompts
    lines = [line[6:] for line in prompt.splitlines() if line.startswith(("Tool: ", "Commit: "))]
    assert lines == [
        "`npm test`: 3 failed, 9 passed",
        "`npm test` failed: 3 failed, 9 passed",
        PUSH_FAILED,
    ]


def test_it_ends_on_the_last_result_and_keeps_rules_given_on_the_way(project, model):
    red = ("Bash", {"command": "pytest"}, "1 failed, 4 passed", True)
    rule = "Never edit the tax table by hand."
    steps = [
        ("user", "[System design] Mend the flaky cart tests"),
        red,
        ("Bash", {"command": "pytest"}, "5 passed", False),
        ("Bash", {"command": "npm test"}, DECLINED, True),
        ("Edit", {"file_path": "tax.py"}, f"{DECLINED} To go on, the user said:\n{rule}", True),
        ("Write", {"file_path": "/home/me/other/shop/x.py"}, "ok", False),
        ("user", "Run them once more"),
        red,
    ]
    queued = {"type": "queued_command", "prompt": "Never use floats for money."}
    last = json.dumps({"type": "attachment", "attachment": queued}) + "\n"
    ingest(project, [*claude_lines(project.root, steps), last])
    for text in (*model.prompts, said(project)):
        assert text.index("`pytest`: 5 passed") < text.rindex("`pytest`: 1 failed, 4 passed")
        assert all(words in text for words in (rule, queued["prompt"], "flaky cart"))
        assert not any(words in text for words in ("npm test", "/x.py", " x.py"))


@pytest.mark.parametrize("tag", ["`<thinking>`", "<thinking>"])
def test_tag_that_is_talked_about_cuts_nothing(tag):
    words = f"Keep the {tag} tag. Never strip it."
    message = {"role": "assistant", "content": f"{words}\n<thinking>NOISE</thinking>"}
    assert [event.text for event in message_events(message, 0)] == [words]


@pytest.mark.parametrize(
    ("command", "output", "has_failed"),
    [
        ("npm run lint:all 2>&1 | tail -5", 'npm error Missing script: "lint:all"', True),
        ("make site 2>&1 | tail", "make: *** No rule to make target 'site'.  Stop.", True),
        ("ruff check . | head", "/bin/bash: line 1: ruff: command not found", True),
        ("gh run view 7 --log | tail", "npm error code 1", False),
        ("npm run build | tail", "built in 2 s, with 0 errors", False),
    ],
)
def test_a_failure_is_seen_through_a_pipe(project, home, command, output, has_failed):
    agent = Agent(project, home)
    agent.talk("Check the site.", ("Bash", {"command": command}, output, False))
    agent.capture()
    assert (f"`{' '.join(command.split()[:2])}" in (shown := said(project))) == has_failed
    assert (f"failed: {' '.join(output.split())}" in shown) == has_failed
