"""What the live tests of Copilot CLI do not reach. The records have the form of its 1.0.102."""

import json

import pytest

from memwiki.text.dates import timestamp
from tests.project import MARCH, Project


def user(text, **more):
    return "user.message", {"content": text, **more}


def agent(text):
    return "assistant.message", {"content": text}


def bash(command, output):
    call = {"toolCallId": command}
    return (
        ("tool.execution_start", call | {"toolName": "bash", "arguments": {"command": command}}),
        ("tool.execution_complete", call | {"success": True, "result": {"content": output}}),
    )


@pytest.fixture
def write(project, home):
    project.configure(provider="offline", sources=["copilot"], excludePaths=["secrets/"])

    def write(*steps, session="c1", folder=project.root):
        start = "session.start", {"sessionId": session, "context": {"cwd": str(folder)}}
        lines = (
            json.dumps({"type": kind, "data": data, "timestamp": timestamp(MARCH + number)})
            for number, (kind, data) in enumerate((start, *steps))
        )
        Project(home / ".copilot/session-state").write(f"{session}/events.jsonl", "\n".join(lines))

    return write


def test_only_what_a_person_typed_is_theirs(project, write):
    write(
        user("Fix the rounding"),
        user("Use cents", delivery="steering"),
        user("Always tag releases", source="skill-release"),
        user("Keep going", isAutopilotContinuation=True),
        agent("Done."),
    )
    prompt = project.run("ingest", "--prompt").out
    assert "Person: Fix the rounding" in prompt and "Person: Use cents" in prompt
    assert "Program: Keep going" in prompt and "Person: Always tag" not in prompt


def test_a_session_may_pass_from_a_program_to_a_person(project, write):
    alone = "system.message", {"content": "You are running in non-interactive mode."}
    write(
        *(user("Fix the rounding"), alone, agent("Rounded.")),
        *(user("Add a discount"), agent("Added.")),
        *(user("Add a refund"), ("system.message", {"content": "You help."}), agent("Added.")),
    )
    prompt = project.run("ingest", "--prompt").out
    for line in ("Program: Fix the", "Program: Add a discount", "Person: Add a refund"):
        assert line in prompt


def test_a_command_that_still_runs_has_neither_passed_nor_failed(project, write):
    write(
        user("Test it"),
        *bash("pytest tests/slow", "<command started in background with shellId: 0>"),
        *bash("pytest tests/quick", "AssertionError: 3\n<shellId: 1 completed with exit code 1>"),
        agent("One fails."),
    )
    prompt = project.run("ingest", "--prompt").out
    assert "`pytest tests/quick` failed: AssertionError: 3" in prompt and "tests/slow" not in prompt


def test_a_fork_adds_only_its_own_turns_and_another_project_none(project, write, home):
    shared = user("Fix the rounding"), agent("Rounded.")
    write(*shared)
    write(*shared, user("Add a discount"), agent("Added."), session="fork")
    write(user("Feed the OKAPI"), agent("Fed."), session="other", folder=home)
    prompt = project.run("ingest", "--prompt").out
    assert [prompt.count(f"Person: {word}") for word in ("Fix", "Add", "Feed")] == [1, 1, 0]


ASKED, LISTED = "What does the plan say?", "./secrets/plan.md:the plan"
ATTACHED = [{"type": "selection", "filePath": "secrets/plan.md"}]
BY_HAND = {"isUserRequested": True, "success": True, "result": {"content": LISTED}}


@pytest.mark.parametrize("is_excluded", [True, False])
@pytest.mark.parametrize(
    "shown",
    [
        [("tool.user_requested", {"arguments": {"command": "cat secrets/plan.md"}}), user(ASKED)],
        [("tool.execution_complete", BY_HAND), user(ASKED)],
        [user(ASKED, attachments=ATTACHED)],
        [user(ASKED), user("", attachments=ATTACHED)],
        [user(ASKED), user("Look at this", delivery="steering", attachments=ATTACHED)],
        [user(ASKED), *bash("grep -r plan .", LISTED)],
        [user(ASKED), *bash("grep -r plan .", f"{LISTED}\n<command with shellId: 0 still runs>")],
    ],
)
def test_a_turn_that_saw_an_excluded_file_stays_out(project, write, shown, is_excluded):
    project.configure(excludePaths=["secrets/" if is_excluded else "other/"])
    write(user("Fix the rounding"), agent("Rounded."), *shown, agent("We buy ZEBRA next month."))
    prompt = project.run("ingest", "--prompt").out
    assert "Fix the rounding" in prompt and ("ZEBRA" not in prompt) == is_excluded
