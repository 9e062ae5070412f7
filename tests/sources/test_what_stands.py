"""Rewound turns, copies and subagents are no knowledge, and nothing is left out in silence."""

import json
import shutil

import pytest

from memwiki.sources.paths import Place
from tests.conversations import SESSION, claude_file, claude_lines, codex_lines, said
from tests.project import DAY, MARCH, Project
from tests.scripted import claim, every_line, filing, shown_as, turns_in
from tests.sources.test_transcripts import ingest

THREAD, SECOND = (f"0190000{n}-0000-7000-8000-000000000000" for n in (1, 2))
SQLITE = [
    ("user", "Billing keeps its data in SQLite"),
    ("assistant", "The store is set up for it."),
]
MONGO = [
    ("user", "From now on billing uses MongoDB"),
    ("assistant", "Billing moves to MongoDB then."),
]
NEXT = [("user", "Add the refunds table"), ("assistant", "The refunds table is in place.")]
COMMIT = ("Bash", {"command": "git commit -am 'Add a note'"}, "[main abc1234] Add a note", False)


def rewound_in_claude(root):
    lines = claude_lines(root, SQLITE + MONGO)
    back = {"parentUuid": json.loads(lines[2])["uuid"]}
    return {"t": lines}, {"t": claude_lines(root, [*SQLITE, *MONGO, (*NEXT[0], back), NEXT[1]])}


def rolled_back_in_codex(root):
    back = ("event_msg", {"type": "thread_rolled_back", "num_turns": 1})
    return {"t": codex_lines(root, SQLITE + MONGO)}, {
        "t": codex_lines(root, [*SQLITE, *MONGO, back, *NEXT])
    }


def reverted_in_codex(root):
    base = {"thread_id": THREAD, "end_ordinal_exclusive": len(codex_lines(root, SQLITE))}
    later = codex_lines(root, NEXT, THREAD, MARCH + DAY, history_base=base)
    first = {f"rollout-1-{THREAD}": codex_lines(root, SQLITE + MONGO, THREAD)}
    return first, first | {f"rollout-2-{THREAD}_{SECOND}": later}


REWINDS = pytest.mark.parametrize(
    "rewind", [rewound_in_claude, rolled_back_in_codex, reverted_in_codex]
)


def take(project, files, *flags):
    for name, lines in files.items():
        file = project.root.parent / f"kept/{name}.jsonl"
        if not file.exists() or file.read_text() != "".join(lines):
            project.write(file, "".join(lines))
    project.configure(sources=["../kept"])
    return project.run("ingest", *flags)


@REWINDS
def test_a_rewound_turn_is_left_out(project, model, rewind):
    take(project, rewind(project.root)[1])
    (prompt,) = model.prompts
    assert ["SQLite" in prompt, "Mongo" in prompt + said(project), "refunds" in prompt] == [
        True,
        False,
        True,
    ]


@REWINDS
def test_a_turn_that_is_rewound_later_is_withdrawn_with_its_claims(project, model, rewind):
    before, after = rewind(project.root)
    old, new = "Billing uses SQLite.", "Billing uses MongoDB."
    model.replies({"claims": [claim(old)]})
    take(project, before, "--limit", "1")
    model.reply = lambda prompt: {"claims": [claim(new, "supersede", claim=shown_as(prompt, old))]}
    take(project, before)
    assert project.claims("entities/billing.md") == [new]
    model.replies()
    assert "Withdrew 1 turn" in take(project, after).out
    assert project.claims("entities/billing.md") == [old]
    assert "SQLite" in said(project) and "Mongo" not in said(project)
    assert "Mongo" not in project.text() and not project.errors() and not project.status()
    assert "Nothing new" in take(project, after).out


def test_a_decisions_earlier_lead_is_struck_through_until_its_successor_is_rewound(project, model):
    before, after = rewound_in_claude(project.root)
    first = claude_lines(project.root, SQLITE, "earlier", MARCH - DAY)
    old, new, path = "Billing uses SQLite.", "Billing uses MongoDB.", "decisions/the-store.md"

    def decide(lead, word, files):
        def reply(prompt):
            cited = [short for short, turn in turns_in(prompt).items() if word in turn]
            page = {"title": "The store", "type": "decision", "lead": lead, "evidence": cited}
            return {"pages": [page] if cited else []}

        model.reply = reply
        take(project, files)

    decide(old, "SQLite", {"earlier": first})
    decide(new, "MongoDB", before)
    assert project.claims(path, struck=True) == [f"~~{old}~~"]
    assert f"The store: {new}" in project.run("context").out
    model.replies({})
    take(project, after)
    assert [(one.bullet, one.text) for _, one in project.page(path).claims()] == [("", old)]
    assert f"The store: {old}" in project.run("context").out
    assert not project.errors()


def test_a_rewound_turn_that_is_taken_up_again_comes_back(project, model):
    before, after = rewound_in_claude(project.root)
    again = claude_lines(
        project.root,
        [(*NEXT[0], {"parentUuid": json.loads(before["t"][-1])["uuid"]})],
        start=MARCH + DAY,
    )
    model.reply = filing(MONGO[1][1])
    for files, stands in ((before, True), (after, False), ({"t": after["t"] + again}, True)):
        take(project, files)
        assert ("MongoDB" in project.text("wiki/sessions")) == stands
        assert ("MongoDB" in said(project)) == stands


def test_history_that_is_replayed_counts_once(project, model):
    claude = claude_lines(project.root, MONGO)
    fork = codex_lines(project.root, SQLITE + NEXT, SECOND, MARCH + 2 * DAY, forked_from_id=THREAD)
    original = codex_lines(project.root, SQLITE, THREAD, MARCH + DAY)
    take(project, {"compacted": claude + claude, "fork": fork, "original": original})
    said = "".join(model.prompts)
    assert [said.count(steps[0][1]) for steps in (MONGO, SQLITE, NEXT)] == [1, 1, 1]


def subagent_of_claude(root, steps):
    lines = [
        json.dumps(json.loads(text) | {"isSidechain": True}) + "\n"
        for text in claude_lines(root, steps, start=MARCH + 1)
    ]
    return {SESSION: claude_lines(root, NEXT), f"{SESSION}/subagents/agent-1": lines}


def subagent_of_codex(root, steps):
    child = codex_lines(
        root, steps, SECOND, MARCH + 2500, thread_source="subagent", parent_thread_id=THREAD
    )
    return {"parent": codex_lines(root, NEXT, THREAD), "child": child}


@pytest.mark.parametrize("files_of", [subagent_of_claude, subagent_of_codex])
def test_a_subagents_work_is_its_parents_and_its_words_are_nobodys(project, model, files_of):
    edit = ("Edit", {"file_path": f"{project.root}/note.py"}, "ok", False)
    steps = [
        ("user", "Never edit any file under src"),
        edit,
        COMMIT,
        ("assistant", "ZEBRA is done."),
    ]
    take(project, files_of(project.root, steps))
    (prompt,) = model.prompts
    assert "Tool: Edited note.py\nCommit: Add a note" in prompt and "[o2]" not in prompt
    assert not any(words in prompt + said(project) for words in ("Never edit", "ZEBRA"))
    assert len(project.files("wiki/sessions")) == 1


@pytest.mark.parametrize("files_of", [subagent_of_claude, subagent_of_codex])
def test_a_subagent_that_reads_an_excluded_file_withholds_its_parents_turn(
    project, model, files_of
):
    project.configure("wiki/memwiki.json", excludePaths=["vault/"])
    steps = [("user", "Look"), ("Bash", {"command": "cat vault/plan.txt"}, "", False)]
    assert "Withheld 1" in take(project, files_of(project.root, steps)).err


def test_a_program_that_drives_an_agent_is_no_person_and_a_watcher_has_no_session(project, model):
    root, watched = (
        project.root,
        "Watch.\n<observed_from_primary_session>x</observed_from_primary_session>",
    )
    files = {
        "exec": codex_lines(root, SQLITE, "a", source="exec"),
        "print": claude_lines(root, [(*NEXT[0], {"entrypoint": "sdk-cli"})], "b", MARCH + DAY),
        "judge": codex_lines(
            root, MONGO, "c", MARCH + 2 * DAY, source={"subagent": {"other": "guardian"}}
        ),
        "observer": claude_lines(root, [("user", watched), MONGO[1]], "d", MARCH + 3 * DAY),
    }
    take(project, files)
    (prompt,) = model.prompts
    assert (prompt.count("\nProgram: "), "\nPerson: " in prompt, "Mongo" in prompt) == (
        2,
        False,
        False,
    )


def test_other_folders_and_unknown_formats_are_named(project, model):
    files = {
        "own": claude_lines(project.root, NEXT),
        "other": codex_lines("/src/store", SQLITE, start=0),
    }
    files |= {"odd": ['{"role": "gemini"}\n'], "blank": ['{"type": "mode", "sessionId": "s"}\n']}
    told = take(project, files).err
    assert "1 session from other folders: store (1). Pass --project" in told
    assert "1 file in no format that memwiki knows" in told
    project.configure("wiki/memwiki.json", projects=["store"])
    project.write("../kept/other.jsonl", "".join(codex_lines("/src/store", SQLITE, start=DAY)))
    project.run("ingest")
    assert project.text("wiki/sessions").count('project: "shop"') == 2


@pytest.mark.parametrize("name", ["shop", "shop-feature"])
def test_sessions_of_a_folder_that_is_gone_are_named_with_how_to_take_them(
    project, model, home, name
):
    gone = project.root.parent / "moved" / name
    claude_file(home, gone).write_text("".join(claude_lines(gone, SQLITE)))
    claude_file(home, project.root, "s").write_text(
        "".join(claude_lines(project.root, NEXT, "s", DAY))
    )
    model.reply = every_line
    project.configure(sources=["claude-code"])
    project.hook_run()
    told = project.run("ingest").err
    assert f"Left out 1 session in {gone}, which is gone" in told
    assert "gone" not in project.run("ingest").err
    project.run(*told.split("`")[1].split()[1:])
    assert "SQLite" in project.text()


def test_a_session_in_one_package_goes_to_that_packages_wiki(project, model):
    shutil.rmtree(project.wiki)
    api, web = (Project(project.root / "packages" / name) for name in ("api", "web"))
    for package in (api, web):
        package.root.mkdir(parents=True)
        package.run("install", "-C", ".")
        model.serve(package)
    edit = ("Edit", {"file_path": "main.py"}, "ok", False)
    lines = claude_lines(api.root, [*SQLITE, edit])
    assert "for the wiki in" in ingest(web, lines).err
    ingest(api, lines)
    assert ("packages/api/main.py" in api.text(), web.files("wiki/sessions")) == (True, {})


@pytest.mark.parametrize(
    ("folder", "path"),
    [
        ("C:\\Users\\a\\shop", "c:/users/a/SHOP/src/é.py"),
        ("C:\\Users\\a\\shop", "/c/Users/a/shop/src/é.py"),
        ("C:\\Users\\a\\shop", "\\\\?\\C:\\Users\\a\\shop\\src\\é.py"),
        ("/mnt/c/Users/a/shop", "C:\\Users\\a\\shop\\src\\é.py"),
        ("/home/a/shop", "\\\\wsl$\\Ubuntu\\home\\a\\shop\\src\\é.py"),
        ("/home/a/shop", "file:///home/a/shop/src/%C3%A9.py"),
        ("/home/a/shop", "~/shop/./src/e\u0301.py"),
        ("/home/a/shop/docs", "../src/é.py"),
        ("/home/a/shop", "/home/a/shop/.claude/worktrees/fix/src/é.py"),
        ("/home/a/shop/.claude/worktrees/fix", "src/é.py"),
        ("/home/a/shop/.claude/worktrees/fix", "/home/a/shop/src/é.py"),
        ("/var/x/shop", "/private/var/x/shop/src/é.py"),
    ],
)
def test_one_file_has_one_name(folder, path):
    assert Place(folder, "shop").name_of(path) == "src/é.py"


def test_a_file_is_named_alike_through_a_symlink_and_another_worktree(project, tmp_path):
    project.git("worktree", "add", tmp_path / "tree")
    (tmp_path / "link").symlink_to(project.root)
    place = Place(str(project.root), "shop")
    names = [place.name_of(f"{tmp_path}/{top}/src/a.py") for top in ("tree", "link", "other/shop")]
    assert names == ["src/a.py", "src/a.py", ""]


def test_a_rewound_turns_claim_stays_once_a_person_has_reworded_it(project, model):
    before, after = rewound_in_claude(project.root)
    model.replies({"claims": [claim("Billing uses MongoDB.", evidence="o2")]})
    take(project, before)
    project.edit("wiki/entities/billing.md", "uses MongoDB.", "may use MongoDB one day.")
    assert "Withdrew 1 turn" in take(project, after).out
    assert project.claims("entities/billing.md") == ["Billing may use MongoDB one day."]
