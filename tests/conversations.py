"""Invented conversations, as Claude Code and Codex write them to disk."""

import json
import re

from memwiki.conversations.store import folder_of
from memwiki.store.workspace import find_workspace
from memwiki.text.dates import timestamp
from tests.project import MARCH
from tests.scripted import filing

SESSION = "11111111-2222-4333-8444-555555555555"
FIX = "Invoices round half to even in `src/billing/rules.py`, because the bank does."
RULE = "Never use floats for money."
TITLE, OUTCOME = "Rounding of invoices", "The rounding of invoices is mended."
edit_of_work = filing(FIX, rules=[RULE], title=TITLE, outcome=OUTCOME, open=["Round refunds too"])


def work(root, fix=FIX):
    """Steps of (role, words) or (tool, input, output, failed), then any more keys of the record."""
    return [
        ("user", "Fix the rounding of invoices. Never use floats for money."),
        ("Bash", {"command": "cat src/billing/rules.py"}, "NOISE of a file", False),
        ("Bash", {"command": "pytest -q"}, "AssertionError: 3 != 2\n1 failed, 4 passed", True),
        ("Edit", {"file_path": f"{root}/src/billing/rules.py", "new_string": "NOISE"}, "ok", False),
        ("Edit", {"file_path": f"{root}/never/written.py"}, "No such file", True),
        ("Bash", {"command": "cd src && pytest 2>&1 | tail"}, "5 passed in 1s", False),
        (
            "TodoWrite",
            {"todos": [{"content": "Round refunds too", "status": "pending"}]},
            "",
            False,
        ),
        (
            "Bash",
            {"command": 'git commit -am "Round to even"'},
            "[main abc1234] Round to even",
            False,
        ),
        ("assistant", f"{fix} I chose `Decimal` instead of integers here.\n\n```\nNOISE\n```"),
    ]


def claude_lines(root, steps, session=SESSION, start=MARCH):
    records = []

    def add(role, content, **more):
        at = timestamp(start + 1000 * len(records))
        about = {"sessionId": session, "cwd": str(root), "timestamp": at}
        earlier = [record["uuid"] for record in records if "uuid" in record]
        about |= {"uuid": f"u{start}-{len(records)}", "parentUuid": (earlier or [None])[-1], **more}
        records.append({"type": role, **about, "message": {"role": role, "content": content}})

    for number, (name, *rest) in enumerate(steps):
        if name == "user":
            add(
                name,
                f"{rest[0]}<system-reminder>NOISE to the model</system-reminder>",
                **dict(*rest[1:]),
            )
            records.append({"type": "from-the-future", "message": "NOISE"})
        elif name == "assistant":
            thought = {
                "type": "thinking",
                "thinking": "NOISE that the model thinks about at length",
            }
            add(name, [thought, {"type": "text", "text": rest[0]}])
        else:
            call = f"call{start}{number}"
            add("assistant", [{"type": "tool_use", "id": call, "name": name, "input": rest[0]}])
            result = {"tool_use_id": call, "content": rest[1], "is_error": rest[2]}
            add("user", [{"type": "tool_result", **result}], **dict(*rest[3:]))
    return [json.dumps(record) + "\n" for record in records]


def codex_lines(root, steps, session="codex-1", start=MARCH, **meta):
    items = [("session_meta", {"id": session, "cwd": str(root), **meta})]
    for number, (name, *rest) in enumerate(steps):
        if name in ("user", "assistant"):
            content = [{"type": "input_text", "text": rest[0]}]
            items.append(("response_item", {"type": "reasoning", "summary": ["NOISE"]}))
            items.append(("response_item", {"type": "message", "role": name, "content": content}))
            kind = "user_message" if name == "user" else "agent_message"
            items.append(("event_msg", {"type": kind, "message": rest[0]}))
            continue
        if name in ("event_msg", "response_item"):
            items.append((name, rest[0]))
            continue
        given, call = rest[0], {"call_id": f"call{number}", "type": "function_call"}
        if name == "Edit":
            patch = f"*** Begin Patch\n*** Update File: {given['file_path']}\n+NOISE\n*** End Patch"
            call |= {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
        elif name == "Bash":
            call |= {"name": "exec_command", "arguments": json.dumps({"cmd": given["command"]})}
        else:
            plan = [{"step": t["content"], "status": t["status"]} for t in given["todos"]]
            call |= {"name": "update_plan", "arguments": json.dumps({"plan": plan})}
        output = f"Process exited with code {int(rest[2])}\nOutput:\n{rest[1]}"
        result = {"type": "function_call_output", "call_id": call["call_id"], "output": output}
        items += [("response_item", call), ("response_item", result)]
    return [
        json.dumps(
            {"timestamp": timestamp(start + 1000 * n), "ordinal": n, "type": kind, "payload": item}
        )
        + "\n"
        for n, (kind, item) in enumerate(items)
    ]


def claude_file(home, root, session=SESSION):
    folder = home / ".claude" / "projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(root))
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{session}.jsonl"


def said(project):
    """What `show` gives of all the conversations that this machine keeps of the project."""
    files = sorted(folder_of(find_workspace(project.root)).glob("*.jsonl"))
    return "".join(project.run("show", f"conversations/{f.stem}", code=None).out for f in files)


def check_the_conversation_of_work(project):
    """All of `work` is found when asked for, and no output of a tool."""
    shown = said(project)
    for line in (
        "Person: Fix the rounding of invoices. Never use floats for money.",
        "Tool: `pytest -q`: 1 failed, 4 passed",
        "Tool: `pytest -q` failed: AssertionError: 3 != 2",
        "Tool: Edited src/billing/rules.py",
        "Tool: `pytest`: 5 passed",
        "Commit: Round to even",
        f"Agent: {FIX} I chose `Decimal` instead of integers here.",
        "Agent: Left on the list: Round refunds too",
    ):
        assert shown.splitlines().count(line) == 1, line
    assert "NOISE" not in shown and "never/written" not in shown
    (found,) = project.run("query", "Decimal integers", "--json").json()
    assert (found["layer"], found["speaker"]) == ("conversation", "Agent")


def check_the_page_of_work(project):
    """Where the model replied with `edit_of_work`, the page has its words and what claims cite."""
    (path,) = (project.wiki / "sessions").iterdir()
    page = project.page(f"sessions/{path.name}")
    texts = [claim.text for _, claim in page.claims() if " UTC · " not in claim.text]
    assert (page.title, page.head.items("files_modified")) == (TITLE, ["src/billing/rules.py"])
    assert texts == [OUTCOME, "Round refunds too", f"**Agent:** {FIX}", f"**Person:** {RULE}"]
    uncited = ("NOISE", "Fix the rounding", "pytest", "Round to even", "Decimal")
    assert [words for words in uncited if words in project.text()] == []
    assert not project.findings() and not project.status()
    check_the_conversation_of_work(project)
