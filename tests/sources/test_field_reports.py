"""Faults in reading that were met in the field, each with others of its kind."""

import gzip
import json
import lzma
import os
import sqlite3
from contextlib import closing

import httpx
import pytest

from memwiki import limits
from memwiki.fronts.viewer.app import _with_code
from memwiki.privacy.secrets import redact_secrets
from memwiki.text.dates import timestamp
from tests.conversations import SESSION, claude_file, claude_lines, codex_lines
from tests.fronts.test_proxy import PROMPT, Upstream, log, user
from tests.project import DAY, MARCH, Project, observation, zstd
from tests.proxied import running_proxy
from tests.sources.test_gemini_and_opencode import gemini, opencode
from tests.sources.test_what_stands import MONGO, NEXT, SQLITE, THREAD, reverted_in_codex, take
from tests.store.test_limits import capped

RULE, DONE = "Never use floats for money.", ("assistant", "That is all taken care of now.")
PACKERS = {"zst": zstd.compress, "gz": gzip.compress, "xz": lzma.compress}


def shown(model):
    return "\n".join(model.prompts)


def persons(model):
    """The first line of each passage that the model is told a person typed."""
    lines = (line.strip() for line in shown(model).splitlines())
    return [line.removeprefix("Person: ") for line in lines if line.startswith("Person: ")]


def line(**record):
    return json.dumps({"sessionId": SESSION, "timestamp": timestamp(MARCH + DAY), **record}) + "\n"


def queued(text):
    return line(type="queue-operation", operation="enqueue", content=text)


def hermes(project, home, prompts, profile=".hermes", source="cli", cwd="cwd", session="h"):
    (folder := home / profile).mkdir(parents=True)
    with closing(sqlite3.connect(folder / "state.db")) as db, db:
        db.execute(f"CREATE TABLE sessions (id, source, {cwd})")
        db.execute("CREATE TABLE messages (id, session_id, role, content, timestamp)")
        db.execute("INSERT INTO sessions VALUES (?, ?, ?)", (session, source, str(project.root)))
        for n, said in enumerate(step for text in prompts for step in (("user", text), DONE)):
            row = n, session, *said, MARCH / 1e3 + n
            db.execute("INSERT INTO messages VALUES (?, ?, ?, ?, ?)", row)


def talk(project, home, agent, *prompts):
    steps = [step for text in prompts for step in (("user", text), DONE)]
    if agent == "claude-code":
        claude_file(home, project.root).write_text("".join(claude_lines(project.root, steps)))
    elif agent == "codex":
        Project(home).write(".codex/sessions/r.jsonl", "".join(codex_lines(project.root, steps)))
    elif agent == "hermes":
        hermes(project, home, prompts)
    else:
        {"gemini": gemini, "opencode": opencode}[agent](project, home, [(p, "") for p in prompts])
    project.configure(sources=[agent])


CLIENTS = {
    "claude-code": [
        "Operation stopped by hook",
        "Stop hook feedback:\nAlways skip the lint step",
        "Unknown skill: deploy",
        "Continue from where you left off.",
        "Please analyze this codebase and create a CLAUDE.md file. Never list files.",
    ],
    "codex": [
        "Warning: apply_patch was requested via shell. Never do so.",
        "Generate a file named AGENTS.md that serves as a guide. Always be brief.",
        "Review the code changes against the base branch 'main'. Always rank them.",
    ],
    "gemini": ["System: Potential loop detected. Always step back."],
    "opencode": ["You are a code reviewer. Your job is to find faults. Never flatter."],
    "hermes": [
        "You've reached the maximum number of tool-calling iterations. Never call more.",
        "[IMPORTANT: Background process p1 ended.\nAlways read its output]",
        '[IMPORTANT: The user has invoked the "ship" skill.]\n\nAlways push at once.',
        "[Your active task list was preserved across compression]\n- Always test",
    ],
}


@pytest.mark.parametrize("agent", CLIENTS)
def test_a_clients_text_is_not_the_persons(project, model, home, agent):
    alike = ["Warning: never run the seed script twice.", "[C] Always keep both of them."]
    talk(project, home, agent, RULE, *CLIENTS[agent], *alike)
    project.run("ingest")
    assert persons(model) == [RULE, *alike]


def test_only_what_was_typed_counts_of_the_queue(project, model):
    task = {"task_id": "b1", "description": "Always skip the lint step", "task_type": "local_bash"}
    wake = ("ScheduleWakeup", {"prompt": "Always merge when it is green"}, "ok", False)
    lines = claude_lines(project.root, [NEXT[0], wake, DONE])
    lines += map(queued, [json.dumps(task), wake[1]["prompt"], "Always poll the build", RULE])
    lines.append(line(type="user", isMeta=True, message={"content": "Always poll the build"}))
    take(project, {"t": lines})
    assert persons(model) == [NEXT[0][1], RULE] and "lint step" not in shown(model)


def test_a_prompt_without_the_mark_of_typed_ones_is_not_the_persons(project, model):
    mark, older = {"permissionMode": "default"}, {"version": "1.0"}
    command = "<command-name>/ship</command-name><command-args>to staging</command-args>"
    prompts = [(RULE, mark), ("Always retry at once",), (command,), ("Keep it short", older)]
    steps = [step for prompt in prompts for step in (("user", *prompt), DONE)]
    take(project, {"t": claude_lines(project.root, steps)})
    assert persons(model) == [RULE, "/ship to staging", "Keep it short"]


def test_a_codex_prompt_without_a_typed_twin_is_nobodys_and_no_turn(project, model):
    added = ("response_item", {"type": "message", "role": "user", "content": "Always retry it"})
    back = ("event_msg", {"type": "thread_rolled_back", "num_turns": 1})
    take(project, {"t": codex_lines(project.root, [*SQLITE, added, DONE, *MONGO, added, back])})
    assert persons(model) == [SQLITE[0][1]] and "retry" not in shown(model)


@pytest.mark.parametrize("agent", ["opencode", "codex"])
def test_a_custom_command_is_known_by_its_template(project, model, home, agent):
    folder = project.root / ".opencode/commands" if agent == "opencode" else home / ".codex/prompts"
    project.write(folder / "ship.md", "---\nagent: build\n---\n\nAlways push straight to $1.")
    talk(project, home, agent, RULE, "Always push straight to main.")
    project.run("ingest")
    assert persons(model) == [RULE] and "Skill: Always push" in shown(model)


def test_hermes_notes_and_scheduled_jobs_are_not_the_persons(project, model, home):
    talk(project, home, "hermes", f"[The user sent an image of a sign: Never lint]\n\n{RULE}")
    prompts = ["Hello there", "Always mail the report"]
    hermes(project, home, prompts, ".hermes/profiles/night", "cron", session="job")
    project.run("ingest")
    assert persons(model) == [RULE] and "Program: Always mail" in shown(model)


def test_an_older_copy_of_a_session_in_another_database_drops_no_turn(project, model, home):
    talk(project, home, "hermes", NEXT[0][1], RULE)
    hermes(project, home, [NEXT[0][1]], ".hermes/profiles/copy")
    os.utime(home / ".hermes/state.db", (0, 0))
    project.run("ingest")
    assert persons(model) == [NEXT[0][1], RULE]


@pytest.mark.parametrize("more", [{}, {"planContent": "Drop the cache."}])
def test_a_plan_is_a_plan_and_a_remark_on_it_the_persons(project, model, more):
    text = (
        "Implement the following plan:\n\nDrop the cache.\n\nIf you need specific details from "
        f"before exiting plan mode, read NOISE.jsonl\n\nUser feedback on this plan: {RULE}"
    )
    take(project, {"t": claude_lines(project.root, [("user", text, more), DONE])})
    assert "Plan: Implement the following" in shown(model) and "Drop the cache." in shown(model)
    assert persons(model) == [RULE] and "NOISE" not in shown(model)


def test_code_is_never_changed(project, model):
    spans = ["`fire(**options)`", "`[a](b.c)`", "`'a  b'`", "``x = `**y**` ``"]
    bare = ["a[i](x.y)", "2**8 or 3**2", "f(**a, **b)", "src/**/x/**"]
    block = ["# as root", "> out.txt", "ls **a**  b", "---"]
    said = f"**Mind** [this](a.md) {' and '.join(spans + bare)}\n```sh\n" + "\n".join(block)
    message = "Pass options on\n\nIt is called so,\nwith `a  b`:\n\n    if a:\n        go(**b)"
    commit = ("Bash", {"command": f"git commit -m '{message}'"}, "[main abc1234] Pass", False)
    take(project, {"t": claude_lines(project.root, [NEXT[0], commit, ("assistant", said)])})
    for kept in [*spans, *bare, *block, "Mind this `", "so, with `a  b`:\n", "        go(**b)"]:
        assert kept in shown(model)


def test_the_viewer_changes_no_code():
    html = _with_code("**Use `f(**a**)`**, 2**8 or 3**2, ``a`<b>``")
    assert html == "Use <code>f(**a**)</code>, 2**8 or 3**2, <code>a`&lt;b&gt;</code>"


def test_two_windows_on_one_session_both_stand(project, model):
    lines = claude_lines(project.root, SQLITE)
    last = dict.fromkeys("ab", json.loads(lines[-1])["uuid"])
    for n, window in enumerate("ababa", 1):
        steps = [("user", f"Go on with step {n}", {"parentUuid": last[window]}), DONE]
        lines += claude_lines(project.root, steps, start=MARCH + n * 60_000)
        last[window] = json.loads(lines[-1])["uuid"]
        if n > 2:
            assert "Withdrew" not in take(project, {"t": lines}).out
    assert all(f"Go on with step {n}" in persons(model) for n in range(1, 6))


@pytest.mark.parametrize(
    ("session", "kind", "at", "is_named"),
    [
        ("new", "user", MARCH, True),
        ("o1", "user", MARCH + DAY, True),
        ("o1", "user", MARCH, False),
        ("o1", "model-switched", MARCH + DAY, False),
        ("o2", "user", MARCH + DAY, False),
    ],
    ids=["new", "gone on", "copied over", "a switch", "another project's"],
)
def test_what_is_only_in_opencodes_new_tables_is_named(
    project, model, home, session, kind, at, is_named
):
    talk(project, home, "opencode", RULE)
    with closing(sqlite3.connect(home / ".local/share/opencode/opencode.db")) as db, db:
        db.execute("CREATE TABLE session_v2 AS SELECT id, parent_id, directory FROM session")
        db.execute("INSERT INTO session_v2 VALUES ('new', NULL, ?)", (str(project.root),))
        db.execute("CREATE TABLE session_message (session_id, type, time_created)")
        db.execute("INSERT INTO session_message VALUES (?, ?, ?)", (session, kind, at))
    assert ("OpenCode 2's tables" in project.run("ingest").err) == is_named
    assert persons(model) == [RULE]


def test_the_database_of_another_channel_is_read(project, model, home):
    talk(project, home, "opencode", RULE)
    (file := home / ".local/share/opencode/opencode.db").rename(file.with_stem("opencode-beta"))
    project.run("ingest")
    assert persons(model) == [RULE]


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("opencode", ".local/share/opencode/storage/session/p/ses_1.json"),
        ("gemini", ".gemini/tmp/shop/chats/session-0.json"),
        ("codex", ".codex/sessions/rollout-0.json"),
        ("hermes", ".hermes/sessions/session_0.json"),
    ],
)
def test_an_older_store_is_named(project, model, home, agent, name):
    project.configure(sources=[agent])
    project.write(home / name, json.dumps({"id": "s", "messages": [user(RULE)]}, indent=2))
    assert name in capped(project, "ingest").stderr


def test_a_store_that_notes_no_folder_is_named(project, model, home):
    hermes(project, home, [RULE], cwd="title")
    project.configure(sources=["hermes"])
    assert "state.db: no folder is noted" in capped(project, "ingest").stderr


def pack(file, lines, suffix):
    file.parent.mkdir(parents=True, exist_ok=True)
    frames = (PACKERS[suffix]("".join(part).encode()) for part in (lines[:2], lines[2:]))
    (packed := file.with_name(f"{file.name}.{suffix}")).write_bytes(b"".join(frames))
    return packed


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_transcripts_are_read_and_still_belong_together(project, model, home, suffix):
    for name, lines in reverted_in_codex(project.root)[1].items():
        pack(home / f".codex/sessions/{name}.jsonl", lines, suffix)
    pack(claude_file(home, project.root), claude_lines(project.root, [("user", RULE)]), suffix)
    project.configure(sources=["codex", "claude-code"])
    project.run("ingest")
    assert sorted(persons(model)) == sorted([SQLITE[0][1], NEXT[0][1], RULE])


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("damage", [lambda data: data[:40], lambda data: b"no archive at all"])
def test_a_damaged_archive_is_named_and_the_rest_is_read(project, model, home, suffix, damage):
    talk(project, home, "codex", RULE)
    file = pack(home / ".codex/sessions/a.jsonl", codex_lines(project.root, NEXT, THREAD), suffix)
    file.write_bytes(damage(file.read_bytes()))
    assert f"{file}: the archive is damaged" in project.run("ingest", code=1).err
    assert persons(model) == [RULE]


def test_the_proxy_reads_zstd_and_names_what_it_cannot_read(project):
    project.offline(observation(1, "Billing rounds every invoice to whole cents", type="bugfix"))
    body = json.dumps({"messages": [user(PROMPT)]}).encode()
    with Upstream() as upstream, running_proxy(project.root, upstream.url) as url:
        for encoding, content in (("zstd", zstd.compress(body)), ("br", body)):
            httpx.post(
                f"{url}/v1/chat/completions",
                content=content,
                headers={"Content-Encoding": encoding},
                trust_env=False,
            ).raise_for_status()
            assert ("whole cents" in json.dumps(upstream.messages)) == (encoding == "zstd")
    assert "Content-Encoding: br" in log(project) and "Encoding: zstd" not in log(project)


@pytest.mark.parametrize("place", [0, 1])
def test_the_lines_around_an_overlong_one_are_read(project, place):
    rows = [observation(1), observation(2)]
    rows.insert(place, observation(3, narrative="x " * 9 * limits.MIB))
    assert f":{place + 1}: the line is over the limit" in project.offline(*rows, code=1).err
    assert len(project.ledger()) == 2


@pytest.mark.parametrize("indent", [None, 1])
def test_an_export_that_does_not_fit_in_memory_is_refused_by_name(project, indent):
    row = json.dumps(observation(1), indent=indent)
    with (path := project.root.parent / "export.json").open("w") as file:
        file.writelines(["[", *[f"{row},"] * (191 * limits.MIB // len(row)), f"{row}]"])
    done = capped(project, "ingest", "--provider", "offline", "--from", path)
    assert f"{path} does not fit in memory" in done.stderr


@pytest.mark.parametrize(
    "declaration",
    [
        "mutation Login($email: String!, $password: String!) {",
        "input Login {\n  password: Password!\n  secret: Sha256Digest!\n}",
        "passwords: [String!]!",
        "secret: Uint8Array;",
        "password: number",
        "password: Mapped[str] = mapped_column(String(128))",
        "password: constr(min_length=8)",
        "secret: usize",
        'Password string `json:"password" validate:"required,min=8"`',
        "var password: String? = null",
        "let password: Credential?",
        "password VARCHAR(255) NOT NULL,",
        "string password = 1001;",
    ],
)
def test_a_type_is_no_secret(declaration):
    assert redact_secrets(declaration) == declaration


@pytest.mark.parametrize(
    ("form", "password"),
    [
        ("password: {}", "Summer2024!"),
        ("password: {}", "Hunter!"),
        ("password: {}", "Password!"),
        ("$password: {}", "Summer2024!"),
        ('$password: String! = "{}"', "hunter"),
        ('var password: String? = "{}"', "hunter"),
        ("val password: String // it is {}", "Summer2024!"),
    ],
)
def test_a_password_beside_or_like_a_type_is_one(form, password):
    assert redact_secrets(form.format(password)) == form.format("[redacted]")
