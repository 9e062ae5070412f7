"""What was said is found on this machine, and only what a claim rests on is published."""

import json
import os
import stat

import pytest

from tests.project import Project, observation
from tests.scripted import Http, Server, claim

RULE, REASON = "Never use floats for money.", "Invoices round half to even, because the bank does."
MARKERS = [
    *("biopsy", "landlord", "zzpasted", "zzremark", "zzfailed", "zzcause", "zztested", "zztask"),
    *("zzplan", "zzsubject", "zzbody", "zzbefore", "zzafter", "zzqueued", "zzprogram"),
]


def every_part(root):
    commit = "git commit -m 'Round zzsubject' -m 'It was off, because zzbody said so last week.'"
    todo = {"todos": [{"content": "Ask zztask", "status": "pending"}]}
    rejected = "The user doesn't want to proceed. To tell you how, the user said: mind zzqueued"
    return [
        f"my biopsy is on friday. {RULE.lower()} tell my landlord\n```\nzzpasted row 7\n```",
        ("assistant", "I will look at zzremark first."),
        ("Bash", {"command": "make zzfailed"}, "Error: zzcause is missing", True),
        ("Bash", {"command": "pytest zztested"}, "5 passed", False),
        ("TodoWrite", todo, "", False),
        ("ExitPlanMode", {}, "ok", False, {"toolUseResult": {"plan": "Start with zzplan."}}),
        ("Write", {"file_path": "x"}, rejected, True),
        ("Edit", {"file_path": f"{root}/src/billing/rules.py"}, "ok", False),
        ("Bash", {"command": commit}, "[main abc1234] Round zzsubject", False),
        ("assistant", f"The row of zzbefore is odd. {REASON} Then zzafter can go home."),
        ("user", "Carry on with zzprogram now", {"entrypoint": "sdk-cli"}),
    ]


@pytest.mark.parametrize("quotes", [True, False])
def test_an_uncited_marker_in_any_part_of_a_turn_is_found_and_never_published(agent, model, quotes):
    project = agent.project
    rule = claim(RULE, page="shop", heading="Rules") | {"quote": RULE if quotes else ""}
    reason = claim(REASON) | {"quote": REASON if quotes else ""}
    summary = {"session": "s1", "title": "Round invoices", "outcome": "Invoices round to even."}
    model.replies({"claims": [rule, reason], "sessions": [summary | {"goals": ["my biopsy"]}]})
    agent.talk(*every_part(project.root))
    project.run("ingest")
    published = agent.published()
    assert [marker for marker in MARKERS if marker in published] == []
    assert [marker for marker in MARKERS if not agent.found(marker)] == []
    page = project.text("wiki/sessions")
    assert "# Round invoices" in page and "Invoices round to even." in page
    assert f"**Person:** {RULE.lower()}" in page and f"**Agent:** {REASON}" in page
    assert "`src/billing/rules.py`" in page
    assert (project.status(), project.errors()) == ([], [])


def test_a_claim_publishes_no_sentence_that_only_shares_a_word_with_it(agent, model):
    model.replies({"claims": [claim("Billing sends every invoice on friday")]})
    agent.talk("My biopsy is on friday", ("assistant", "Rechnungen gehen freitags raus (billing)."))
    agent.project.run("ingest")
    assert "every invoice" in agent.published() and "biopsy" not in agent.published()


def test_with_no_model_a_conversation_writes_nothing_and_waits(agent):
    project, head = agent.project, agent.project.head()
    agent.talk(*every_part(project.root))
    said = agent.capture().out
    assert "Waiting for a model: 2 turns" in said and "memwiki install --provider" in said
    assert (project.head(), project.status()) == (head, [])
    assert "floats" not in project.run("context").out
    assert agent.capture("--json").json()["waiting_for_a_model"] == 2
    assert project.run("status", "--json").json()["pending"] == 2


def test_a_model_reads_a_conversation_after_its_transcript_and_all_untracked_files_are_gone(
    agent, model
):
    project, file = agent.project, agent.talk(RULE, ("assistant", REASON))
    agent.capture()
    file.unlink()
    project.git("clean", "-xdf")
    project.write(".memwiki/config.json", '{"sources": ["claude-code"]}')
    model.serve(project)
    model.replies({"claims": [claim(REASON)]})
    assert "Ingested 1 observation" in project.run("ingest").out
    assert f"Person: {RULE}\nAgent: {REASON}" in model.prompts[0]
    project.run("undo")
    assert "Ingested 1 observation" in project.run("ingest", "--redo").out


def test_a_commit_gets_its_offline_page_while_the_turn_that_made_it_waits(agent, model):
    project, why = agent.project, "Refunds ran twice because the timer retried after a timeout."
    project.configure(sources=["claude-code", "git"])
    project.write("src/billing/rules.py", "RATE = 2\n")
    project.git("commit", "-am", "Settle once", "-m", why)
    made = ("Bash", {"command": f"git commit -m 'Settle once' -m '{why}'"}, "", False)
    agent.talk("Mend the refunds", made)
    assert "Waiting for a model: 1 turn" in agent.capture().out
    assert why in project.text("wiki/entities")
    project.run("ingest")
    assert "Commit: Settle once" in model.prompts[0].partition("# Observations")[2]
    assert why not in model.prompts[0].partition("# Observations")[2]


def test_status_and_the_dry_run_count_the_rest_in_memory_and_reread_nothing(agent, monkeypatch):
    project, first = agent.project, agent.talk(RULE)
    project.configure(provider="offline")
    assert project.run("status", "--json").json()["pending"] == 1
    assert not agent.folder.exists()
    agent.capture()
    before = project.files(agent.folder)
    agent.talk("Mend the refunds", session="later")
    times = first.stat().st_atime_ns, first.stat().st_mtime_ns
    first.write_text("x" * first.stat().st_size)  # a reading of it would now be a problem
    os.utime(first, ns=times)
    assert project.run("status", "--json").json()["pending"] == 2
    assert "2 turns" in project.run("ingest", "--dry-run").out
    assert project.files(agent.folder) == before
    assert project.run("ingest", "--redo").err == ""


def test_every_front_finds_what_was_said_with_its_speaker_and_date(agent):
    project = agent.project
    agent.talk("Why do refunds wait?", ("assistant", "Refunds wait for the nightly zebra job."))
    agent.capture()
    (hit,) = agent.found("zebra")
    assert (hit["type"], hit["speaker"], hit["date"]) == ("session", "Agent", "2026-03-01")
    assert hit["snippet"] == "Said by Agent on 2026-03-01: Refunds wait for the nightly zebra job."
    assert "Person: Why do refunds wait?" in project.run("show", hit["slug"]).out
    assert "Said by Agent on 2026-03-01:\n- Refunds" in project.run("context", "--for", "zebra").out
    assert project.run("query", "zebra", "--type", "entity", "--json").json() == []
    assert "no conversation" in project.run("show", f"conversations/{'0' * 12}", code=1).err
    project.run("install", "--hooks")
    assert "zebra" not in project.fire("SessionStart")
    assert project.fire("UserPromptSubmit", prompt="refunds wait nightly zebra job") == ""

    async def ask(client):
        (found,) = (await client.call_tool("wiki_search", {"query": "zebra"})).content
        slug = json.loads(found.text)[0]["slug"]
        return (await client.call_tool("wiki_read", {"slug": slug})).content[0].text

    assert "Agent: Refunds wait" in project.over_mcp(ask)


def test_a_page_stays_first_and_scores_go_down(agent):
    agent.project.offline(observation(1, "Refunds wait for the nightly zebra job"))
    for name in "abc":
        agent.talk(f"Do refunds of {name} wait for the zebra job?", session=name)
    agent.capture()
    hits = agent.project.run("query", "refunds zebra", "--json", "--limit", "4").json()
    assert [hit["layer"] for hit in hits[:2]] == ["project", "conversation"]
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)


def test_an_answer_gets_what_was_said_and_an_embeddings_endpoint_does_not(agent, model):
    project, sent = agent.project, []

    def embed(path, body, headers):
        sent.extend(body["input"])
        vectors = [{"index": n, "embedding": [1, len(t)]} for n, t in enumerate(body["input"])]
        return Http(200, {"data": vectors})

    project.offline(observation(1, "Refunds are nightly"))
    agent.talk("Refunds wait for the zebra job")
    agent.capture()
    with Server(embed) as server:
        project.configure(embeddings={"baseUrl": server.url, "model": "m", "apiKeyEnv": ""})
        assert agent.found("refunds")
        model.reply = lambda _: "Nightly [1]"
        project.run("query", "refunds", "--answer")
    assert "nightly" in " ".join(sent) and "zebra" not in " ".join(sent)
    assert "zebra" in model.prompts[-1]


def test_what_a_person_deleted_does_not_come_back_from_the_conversation(agent, model):
    project = agent.project
    model.replies({"claims": [claim(REASON)]})
    agent.talk("How does billing round?", ("assistant", f"{REASON} Refunds are nightly."))
    project.run("ingest")
    lines = project.read("wiki/entities/billing.md").splitlines(keepends=True)
    project.write("wiki/entities/billing.md", "".join(n for n in lines if "bank" not in n))
    told = project.run("context", "--for", "bank rounding refunds").out
    assert "Refunds are nightly" in told and "bank" not in told


def test_conversations_and_indexes_are_their_owners_alone(agent, home):
    project, before = agent.project, os.umask(0o022)
    try:
        (project.root / ".memwiki").chmod(0o755)
        project.run("remember", "I am on call on Thursdays", "--scope", "user")
        agent.talk(RULE)
        agent.capture()
        assert agent.found("floats")
    finally:
        os.umask(before)
    private = [agent.folder, project.root / ".memwiki", home / ".memwiki"]
    private += [*agent.folder.glob("*.jsonl"), *project.root.parent.rglob("*.sqlite")]
    assert len(private) >= 7
    assert [path for path in private if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_a_damaged_line_or_index_loses_nothing_else(agent):
    agent.talk(RULE)
    agent.capture()
    with next(agent.folder.glob("*.jsonl")).open("a") as file:
        file.write('\n{"key":"cut sho\n[1]\n7')
    next(agent.folder.glob("search-*")).write_text("no database" * 100)
    assert agent.found("floats") and agent.found("floats")
    assert "1 turn" in agent.capture().out


def test_where_conversations_cannot_be_stored_the_ingest_says_so_and_goes_on(agent, model):
    agent.folder.write_text("a file where the folder should be")
    agent.talk(RULE)
    done = agent.project.run("ingest", code=1)
    assert "Conversations cannot be stored" in done.err and "Ingested 1" in done.out


def test_outside_git_they_are_kept_locally_and_move_in_when_git_comes(agent, tmp_path):
    plain = Project(tmp_path / "plain")
    plain.root.mkdir()
    plain.run("install", "--provider", "offline")
    plain.configure(sources=["claude-code"])
    file = agent.talk(RULE, folder=plain.root)
    plain.run("ingest")
    file.unlink()
    assert RULE in plain.text(".memwiki/conversations")
    plain.git("init")
    assert "1 turn" in plain.run("ingest").out
    assert RULE in plain.run("query", "floats").out


def test_the_global_wiki_shows_a_project_only_its_own_conversations(agent, tmp_path):
    folders = [tmp_path / name for name in ("api", "web")]
    for folder in folders:
        folder.mkdir()
        agent.talk(f"The zebra of {folder.name} is slow", session=folder.name, folder=folder)
    run = agent.project.run
    run("install", "--global", "--provider", "offline")
    agent.project.configure("../home/.memwiki/config.json", sources=["claude-code"])
    run("ingest", "--global")
    everywhere = run("query", "zebra", "--global", "--json").json()
    (own,) = agent.found("zebra", cwd=folders[0])
    (other,) = [hit for hit in everywhere if "of web" in hit["snippet"]]
    assert "of api" in own["snippet"]
    run("show", other["slug"], cwd=folders[0], code=1)


@pytest.mark.parametrize("op", ["lead", "confirm", "add", "rule"])
def test_without_a_quote_no_word_is_published_that_the_claim_lacks(agent, model, op):
    project = agent.project
    project.offline(observation(1, REASON))
    answers = {
        "lead": {"pages": [{"evidence": ["o1"], "title": "Tax", "lead": "Tax is for invoices."}]},
        "confirm": {"claims": [{"evidence": ["o1"], "op": "confirm", "claim": "c1"}]},
        "add": {"claims": [claim("The tax on invoices must round half to even")]},
        "rule": {"claims": [claim("Round invoices half to even", page="shop", heading="Rules")]},
    }
    model.replies(answers[op])
    agent.talk("Zebra is useless at tax, she asks why invoices round half to even and is late")
    assert "Ingested 1" in project.run("ingest").out
    assert not [word for word in ("zebra", "useless", " late") if word in agent.published()]
    assert ("invoices round half to even and is …" in project.text()) == (op != "lead")
    assert project.errors() == []


def test_the_newer_of_two_values_is_found_first(agent):
    agent.talk("The staging port is 8081.", session="a")
    agent.talk("The staging port is 9092 now, we moved it.", session="b")
    agent.capture()
    for command in (["query"], ["context", "--for"]):
        found = agent.project.run(*command, "staging port").out
        assert found.index("9092") < found.index("8081")
    small = agent.project.run("context", "--for", "staging port", "--max-tokens", "50")
    assert "No match fits" in small.err
