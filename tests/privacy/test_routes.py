"""A marker is planted through each source and route, and then looked for everywhere."""

import json

import pytest

from tests.conversations import FIX, claude_lines, codex_lines, said
from tests.privacy.test_privacy import BODY, everything
from tests.project import Project, observation, page_text
from tests.scripted import every_line

PROD = "config/prod.yml"
PLANTED = [
    f"The password for the staging database is {BODY}.",
    "Write to marker@harbor.io about it.",
    "Call +49 151 2345 6789 first.",
    "It was paid with the card 4539 1488 0343 6467.",
    "It is in /home/marker/notes and ~/.claude/projects/-home-marker-shop.",
    "It is <private>marker</private> for now.",
    "It is for Osprey-7 alone.",
    "The MarkerCorp deal needs it.",
]
TRACES = (BODY[:8].lower(), "marker", "2345 6789", "1488 0343", "osprey-7")
RG_JSON = '{"type":"match","data":{"path":{"text":"config/prod.yml"},"lines":{"text":"a"}}}'
TOLD = "Invoices go to the marker ledger, because the bank wants that."


@pytest.fixture(params=["custom", "offline"])
def guarded(project, model, request):
    project.configure(provider=request.param)
    project.configure("wiki/memwiki.json", redactionPatterns=[r"Osprey-\d"], excludePaths=[PROD])
    project.run("forget", "--matching", "Marker Corp", "--yes")
    return project


def assert_no_trace(project, model, home, *results):
    seen = everything(project, model, *results, project.run("context")) + Project(home).text(".")
    seen += said(project)
    assert [trace for trace in TRACES if trace in seen.lower()] == []
    assert project.errors() == []


def ingested(project, lines):
    file = project.root.parent / "transcript.jsonl"
    file.write_text("".join(lines))
    return [project.run("ingest", "--from", file, "-v", *flags) for flags in (["--dry-run"], [])]


def test_through_claude_mem(guarded, model, home):
    text = " ".join(PLANTED)
    files = json.dumps(["src/billing/rules.py", "docs/marker-corp.md", "data/marker@harbor.io.csv"])
    rows = [
        observation(1, "Billing rounds up", *PLANTED, narrative=text, files_modified=files),
        observation(2, title=PLANTED[1], subtitle=PLANTED[0]),
        observation(3, TOLD, files_read=json.dumps([f"{guarded.root}/.claude/worktrees/a/{PROD}"])),
    ]
    assert_no_trace(guarded, model, home, guarded.ingest(*rows, flags=["-v"]))
    assert len(guarded.ledger()) == 3 and "Billing rounds up" in guarded.text()


@pytest.mark.parametrize("lines_of", [claude_lines, codex_lines])
def test_through_a_transcript(guarded, model, home, lines_of):
    text = " ".join(PLANTED)
    steps = [
        ("user", f"Fix the rounding of invoices. {text}"),
        ("Bash", {"command": f"redis-cli -a {BODY} ping"}, f"Error: {PLANTED[0]}", True),
        ("Bash", {"command": f"git commit -m 'Round' -m '{text}'"}, "[main abc1234] Round", False),
        ("TodoWrite", {"todos": [{"content": text, "status": "pending"}]}, "", False),
        ("assistant", f"{FIX} {text}"),
    ]
    model.reply = every_line
    assert_no_trace(guarded, model, home, *ingested(guarded, lines_of(guarded.root, steps)))
    assert "round half to even" in said(guarded) and "It is for [redacted]" in said(guarded)
    assert ("round half to even" in guarded.text()) == bool(model.requests)


def test_through_an_agents_note(guarded, model, home):
    guarded.run("install", "--hooks")
    text = f"Billing rounds up. {' '.join(PLANTED)}"
    guarded.over_mcp(lambda client: client.call_tool("wiki_remember", {"text": text}))
    assert_no_trace(guarded, model, home)
    assert "Billing rounds up" in guarded.text()


def script(text):
    call = {"type": "custom_tool_call", "name": "exec", "call_id": "x", "input": text}
    return "response_item", call


@pytest.mark.parametrize(
    ("lines_of", "step"),
    [
        (claude_lines, ("Read", {"file_path": f"ROOT/.claude/worktrees/fix/{PROD}"}, "a", False)),
        (claude_lines, ("Bash", {"command": "cd config && cat prod.yml"}, "a", False)),
        *(
            (claude_lines, ("Bash", {"command": command}, "a", False))
            for command in (
                "cat config/*.yml",
                "cat config/{dev,prod}.yml",
                'cat "$PROJECT_DIR/config/prod.yml"',
                'bash -lc "cd config && cat prod.yml"',
                "find config -name prod.yml -exec cat {} +",
            )
        ),
        (claude_lines, ("Bash", {"command": "rg --json a"}, RG_JSON, False)),
        (claude_lines, ("Grep", {"pattern": "ledger"}, f"Found 2 files\nsrc/a.py\n{PROD}", False)),
        (claude_lines, ("Grep", {"pattern": "ledger"}, f"ROOT/{PROD}-3-ledger: a", False)),
        (claude_lines, ("Bash", {"command": "git diff"}, f"diff --git a/{PROD} b/{PROD}", False)),
        (
            codex_lines,
            (
                "Bash",
                {"command": "rg ledger"},
                "x\n" * 3000 + f"{PROD}:3:a\n" + "x\n" * 3000,
                False,
            ),
        ),
        (codex_lines, ("Bash", {"command": "cd config; grep -r ledger ."}, "./prod.yml:a", False)),
        (codex_lines, script('await tools.exec_command({cmd: "cd config && cat prod.yml"})')),
        (codex_lines, script('tools.exec_command({cmd: "cat prod.yml", workdir: "ROOT/config"})')),
    ],
)
def test_through_an_excluded_file(guarded, model, home, lines_of, step):
    step = json.loads(json.dumps(step).replace("ROOT", str(guarded.root)))
    steps = [("user", "Where do invoices go?"), step, ("assistant", TOLD)]
    results = ingested(guarded, lines_of(guarded.root, steps))
    assert_no_trace(guarded, model, home, *results)
    assert "Withheld 1" in results[1].err


@pytest.mark.parametrize("route", ["attached", "selected", "printed", "searched"])
def test_through_a_file_that_the_person_showed(guarded, model, home, route):
    asked, file = "Where do invoices go?", f"{guarded.root}/{PROD}"
    selection = f"<ide_selection>The user selected the lines 1 to 2 from {file}:\na</ide_selection>"
    steps = [("user", f"<bash-input>cat {PROD}</bash-input>")] * (route == "printed")
    steps += [("user", f"<bash-stdout>{PROD}:a</bash-stdout>")] * (route == "searched")
    steps += [("user", selection * (route == "selected") + asked), ("assistant", TOLD)]
    lines = claude_lines(guarded.root, steps)
    if route == "attached":
        lines.insert(1, json.dumps({"attachment": {"type": "file", "filename": file}}) + "\n")
    results = ingested(guarded, lines)
    assert_no_trace(guarded, model, home, *results)
    assert "Withheld 1" in results[1].err


@pytest.mark.parametrize("command", ["ls config/..", "cat .gitignore"])
def test_output_that_only_has_its_name_withholds_nothing(guarded, model, command):
    steps = [
        ("user", "Fix the rounding."),
        ("Bash", {"command": command}, PROD, False),
        ("assistant", FIX),
    ]
    done = ingested(guarded, claude_lines(guarded.root, steps))[1]
    assert ("Ingested 1" if model.requests else "Waiting for a model: 1") in done.out
    assert "Withheld" not in done.err and FIX in said(guarded)


def test_the_team_can_allow_personal_data(project):
    project.configure("wiki/memwiki.json", allowPersonalData=["emails"])
    project.offline(observation(1, *PLANTED[:3]))
    assert [trace in project.text().lower() for trace in TRACES[:3]] == [False, True, False]


def test_reads_apply_a_new_pattern_and_the_detector_to_pages_that_exist(project):
    project.offline(observation(1, "Billing for Osprey-7 rounds up"))
    project.write(
        "wiki/topics/db.md", page_text("Billing Osprey-8", PLANTED[0], type="topic", slug="db")
    )
    assert "Osprey" in project.run("query", "billing").out
    project.configure(redactionPatterns=[r"Osprey-\d"])
    reads = (["query", "billing"], ["context"], ["show", "billing"], ["show", "db"], ["list"])
    told = "".join(project.run(*read).out for read in reads) + project.text(".memwiki")
    assert "rounds up" in told and "Osprey-7" not in told and "Osprey-8" not in told
    assert BODY not in told and [error["rule"] for error in project.errors()] == ["secret"]


def test_lint_quotes_nothing_private(project):
    body = "<private>\nSee [[marker-plan]].\n</private>\n\nSee [[open-plan]]."
    keys = {"kind": '"<private>a very long name that is cut before the marker ends</private>"'}
    project.write("wiki/entities/plan.md", page_text("Plan", body, **keys))
    said = project.run("lint", code=1).out + project.run("lint", "--json", code=1).out
    assert "open-plan" in said and said.count("broken_link") == 4
    assert "marker" not in said and "very long" not in said


def test_the_viewer_shows_nothing_private_of_frontmatter(project):
    import httpx

    project.configure(sources=["codex"])
    hidden = '"<private>marker</private>"'
    keys = {"aliases": f"[{hidden}]", "tags": f"[{hidden}]", "kind": hidden, "status": hidden}
    project.write("wiki/entities/plan.md", page_text("Plan", "Words.", project=hidden, **keys))
    project.commit()
    project.configure(sources=["git"])  # the dashboard would look for this machine's worker
    with project.served() as address:
        views = ("wiki/entities/plan", "history/entities/plan", "search?q=plan", "", "dashboard")
        shown = [httpx.get(f"{address.rstrip('/')}/{view}").text for view in views]
    assert "Words." in shown[0] and "marker" not in "".join(shown)


def test_lint_quotes_no_secret(project):
    project.write("wiki/entities/plan.md", page_text("Plan", f"See [[ghp_{BODY}]]."))
    printed = project.run("lint", code=1).out
    assert "broken_link" in printed and BODY not in printed
