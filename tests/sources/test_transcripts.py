import json
from unittest import mock

import pytest

from memwiki.sources.commands import effects_of
from memwiki.sources.transcripts import claude_code
from tests.conversations import (
    FIX,
    SESSION,
    check_the_page_of_work,
    claude_file,
    claude_lines,
    codex_lines,
    edit_of_work,
    said,
    work,
)
from tests.project import DAY, MARCH, Project, observation, shared
from tests.scripted import Http, Server, every_line, filing

LATER = [
    ("user", "Why do refunds wait?"),
    ("assistant", "Refunds wait since `settle()` is nightly."),
]
AGENTS = pytest.mark.parametrize("lines_of", [claude_lines, codex_lines])


def ingest(project, lines, *flags, code=0):
    """By the editor that the project is set to use, such as the `model` fixture."""
    file = project.write("../transcript.jsonl", "".join(lines))
    return project.run("ingest", "--from", file, *flags, code=code)


@AGENTS
def test_a_session_gives_a_thin_page_and_a_conversation_to_search(project, model, lines_of):
    model.reply = edit_of_work
    ingest(project, lines_of(project.root, work(project.root)))
    check_the_page_of_work(project)


def test_model_sees_the_conversation_and_no_tool_output(project, model):
    ingest(project, claude_lines(project.root, work(project.root)))
    (prompt,) = model.prompts
    assert FIX in prompt and "5 passed" in prompt and "NOISE" not in prompt
    assert "Commit: Round to even" in prompt


@AGENTS
@pytest.mark.parametrize("step", [1, 3, 7])
def test_growing_session_gives_each_part_once(project, model, lines_of, step):
    model.reply = filing(LATER[1][1])
    lines = lines_of(project.root, work(project.root) + LATER)
    for end in range(4, len(lines), step):
        half_written = lines[end][:40]
        ingest(project, [*lines[:end], half_written], "--no-commit")
    ingest(project, lines)
    project.git("add", "-A")
    project.git("commit", "--allow-empty", "-m", "The rest")
    head = project.head()
    assert "Nothing new" in ingest(project, lines).out
    (page,) = (project.wiki / "sessions").iterdir()
    assert page.read_text().count(":** Refunds wait") == 1
    for text in ("".join(model.prompts), said(project)):
        parts = ("Commit: Round to even", "Tool: `pytest`: 5 passed", "Agent: Refunds wait")
        assert [text.count(words) for words in parts] == [1, 1, 1]
    assert project.head() == head
    clone = project.clone(project.root.parent / "clone" / "shop")
    model.serve(clone)
    assert "Nothing new" in ingest(clone, lines).out


def test_resumed_session_does_not_repeat_the_old_one(project, model):
    ingest(project, claude_lines(project.root, work(project.root)))
    resumed = claude_lines(project.root, work(project.root) + LATER, session="another")
    assert "Ingested 1 observation" in ingest(project, resumed).out


def test_damaged_line_is_named_and_the_rest_is_taken(project, model):
    model.reply = filing(FIX)
    lines = claude_lines(project.root, work(project.root))
    odd = [{"type": "user", "message": {"content": [1, None, {"type": "tool_use"}]}}, [], "x"]
    lines[3:3] = ["{broken\n", *(json.dumps(record) + "\n" for record in odd)]
    assert "transcript.jsonl:4: not valid JSON" in ingest(project, lines, code=1).err
    assert FIX in project.text()


@pytest.mark.parametrize("first", ["claude-mem", "transcript"])
def test_session_that_claude_mem_also_recorded_is_taken_once(project, model, first):
    row = observation(1, "Billing rounds to even", content_session_id=SESSION)
    runs = [
        lambda: project.offline(row),
        lambda: ingest(project, claude_lines(project.root, work(project.root))),
    ]
    runs[first == "transcript"]()
    before = project.files()
    assert "both claude-mem and a transcript" in runs[first != "transcript"]().err
    assert project.files() == before


def test_private_things_stay_out(project, model):
    key, model.reply = "ghp_" + "a1B2" * 9, every_line
    project.configure("wiki/memwiki.json", excludePaths=["vault/"])
    steps = [
        ("user", f"Deploy it with {key}. <private>Ask Initech. They pay well.</private>"),
        ("Bash", {"command": f"TOKEN={key} make deploy K={key}"}, f"Error: bad {key}", True),
        ("assistant", f"The deploy must use the token {key} from `deploy.py`."),
        ("user", "What is in the vault?"),
        ("Bash", {"command": "cat vault/plan.txt"}, "", False),
        ("assistant", "The plan is to buy Initech because `money` is cheap."),
    ]
    assert "Withheld 1" in ingest(project, claude_lines(project.root, steps)).err
    assert "`make deploy" in project.text()
    seen = project.text(".") + "".join(model.prompts)
    assert not any(secret in seen for secret in (key[4:12], "Initech", "pay well"))


def test_injected_memory_is_not_learnt_again(project, model):
    project.offline(
        observation(1, "Billing must use `Decimal` because floats drift", type="bugfix")
    )
    before, brief = project.read("wiki/entities/billing.md"), project.run("context").out
    lines = claude_lines(
        project.root,
        [
            ("user", f"{brief}\n\nTell me about billing now"),
            ("assistant", "Billing must use `Decimal` because floats drift."),
            ("user", "And what else is known about it?"),
            ("mcp__memwiki__wiki_search", {"query": "billing"}, "…", False),
            ("assistant", "Billing requires `Decimal` values, since floats would drift."),
        ],
    )
    model.reply = filing("Billing must use `Decimal`", "Billing requires `Decimal` values")
    hook = {"type": "hook_additional_context", "content": [brief]}
    ingest(project, [json.dumps({"type": "attachment", "attachment": hook}) + "\n", *lines])
    assert project.read("wiki/entities/billing.md") == before
    assert project.text("wiki/sessions").count("drift") == 1
    for text in (model.prompts[0].partition("# Observations")[2], said(project)):
        assert "Tell me about billing now" in text and "drift" not in text


@pytest.fixture
def on_disk(project, model, home, tmp_path):
    """Sessions of this repository, of its worktree, and of another with the same name."""
    model.reply = every_line
    project.commit()
    project.git("worktree", "add", tmp_path / "tree")
    namesake = Project.create(tmp_path / "other" / "shop")
    for number, root in enumerate([project.root, tmp_path / "tree", namesake.root]):
        steps = work(root, f"Invoices of place{number} are rounded in `rules.py`.")
        lines = claude_lines(root, steps, f"s{number}", MARCH + number * DAY)
        claude_file(home, root, f"s{number}").write_text("".join(lines))
    (home / ".codex/sessions/2026/03").mkdir(parents=True)
    for name, root in (("ours", project.root / "src"), ("theirs", namesake.root)):
        lines = codex_lines(root, [("user", f"Explain the {name} module")], name)
        (home / f".codex/sessions/2026/03/rollout-{name}.jsonl").write_text("".join(lines))
    return project


def test_sources_setting_reads_this_repositorys_sessions(on_disk, home):
    on_disk.configure(sources=["Claude Code", "codex"])
    on_disk.run("ingest")
    taken = [name in on_disk.text() for name in ("place0", "place1", "ours", "place2", "theirs")]
    assert taken == [True, True, True, False, False]
    assert "tree/src" not in on_disk.text()

    with mock.patch.object(claude_code, "events", side_effect=AssertionError("read again")):
        assert "Nothing new" in on_disk.run("ingest").out
    with claude_file(home, on_disk.root, "s0").open("a") as file:
        goes_on = [(*LATER[0], {"parentUuid": "lost in a crash"}), LATER[1]]
        file.writelines(claude_lines(on_disk.root, goes_on, "s0", MARCH + 9 * DAY))
    assert "Ingested 1 observation" in on_disk.run("ingest").out
    on_disk.git("reset", "--hard", "HEAD~2")
    assert "Ingested 4 observations" in on_disk.run("ingest").out


def test_without_a_worker_install_and_ingest_point_to_transcripts(on_disk):
    with Server(lambda *_: Http(404, {})) as nobody:
        on_disk.configure(claudeMemUrl=nobody.url)
        for told in (on_disk.run("install").out, on_disk.run("ingest", code=1).err):
            assert "2 Claude Code sessions and 1 Codex session" in told
            assert '"sources": ["claude-code", "codex"]' in told
        on_disk.configure(sources=["claude-mem", "transcripts", "clod"])
        failed = on_disk.run("ingest", code=1).err
    assert "Cannot reach" in failed and "`clod` is no file" in failed
    assert "place0" in on_disk.text()


@pytest.mark.parametrize(
    ("command", "output", "lines"),
    [
        ("grep -r pytest . ; echo 'git push'", "", []),
        ("git log; git merge-base a b; git stash list; git tag", "", []),
        ("npm test 2>&1 | tail", "done", ["`npm test`: result not shown"]),
        (
            "CI=1 uv run pytest -x",
            "3 passed, 1 skipped",
            ["`uv run pytest -x`: 3 passed, 1 skipped"],
        ),
        ("go test ./... | cat", "--- FAIL: TestA", ["`go test ./...`: failed"]),
        ("git commit -m \"$(cat <<'E'\nA; b\n\ngit push\nE\n)\"", "", ["Committed: A; b"]),
    ],
)
def test_commands_are_read_as_a_shell_would(command, output, lines):
    assert [line for _, line in effects_of(command, output, False).lines] == lines


def test_real_transcripts_give_a_clean_wiki(model, tmp_path):
    project = Project.create(tmp_path / "bmad-module-skill-forge")
    model.serve(project)
    model.reply = lambda prompt: {
        "claims": [c | {"page": project.root.name} for c in every_line(prompt)["claims"][:20]]
    }
    flags = ("--from", shared("transcripts"))
    project.run("ingest", *flags)
    assert len(list((project.wiki / "sessions").iterdir())) == 3
    assert "never exists on disk" in project.run("context", "--for", "test report lookup").out
    project.run("ingest", *flags, "--all-projects")
    assert len(list((project.wiki / "sessions").iterdir())) == 5
    assert not project.findings()
    seen = project.text() + said(project) + "".join(model.prompts)
    assert "**Agent:**" in project.text("wiki/sessions")
    assert not any(noise in seen for noise in ("/home/dev", "/Users/", "Chunk ID"))


def test_from_a_folder_opens_no_unchanged_file_and_names_other_projects_again(
    project, model, monkeypatch
):
    project.write("talks/a.jsonl", "".join(claude_lines(project.root, work(project.root))))
    project.write("talks/b.jsonl", "".join(claude_lines("/x/other", work("/x/other"), "b", 5)))
    assert "Ingested 1" in project.run("ingest", "--from", "talks").out
    with monkeypatch.context() as patch:
        patch.setattr("memwiki.capture.redaction.SessionCapture", None)
        again = project.run("ingest", "--from", "talks")
    assert "Nothing new" in again.out and "1 session from other folders: other" in again.err
    more = claude_lines(project.root, [("user", "Always sign the tags.")], start=1_780_000_000_000)
    (project.root / "talks/c.jsonl").write_text("".join(more))
    assert "Ingested 1" in project.run("ingest", "--from", "talks").out
