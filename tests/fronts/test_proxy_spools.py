"""What the proxies of the first two releases left on disk, as their own code wrote it.

In each sample, one conversation has a `.ready` file, which `wiki/` has ingested, and went on in
an `.open` one. Another is partial, and a third was switched off.
"""

import json
import shutil
import time
from pathlib import Path

import pytest

from memwiki.wiki.claims import digest
from tests.conversations import said
from tests.fronts.test_proxy import Chat, captured, let_half_an_hour_pass, shown, upstream  # noqa: F401
from tests.fronts.test_proxy_users import office  # noqa: F401
from tests.live.servers import wait_until
from tests.proxied import conversation_files, running_proxy, stored

# ruff: noqa: F811  (the fixtures)

SAMPLES = Path(__file__).parents[1] / "samples/format-1/spools"
READY = (
    "Person: Number the invoices without gaps",
    "Edited src/billing/numbers.py",
    "`pytest -q`: 4 passed",
    "Agent: Invoice numbers now come from a sequence.",
    "Person: Do the same for credit notes",
    "Agent: Credit notes have a sequence of their own.",
)
OPEN = (
    "Person: What about refunds?",
    "Agent: Refunds keep the number of their invoice.",
    "Person: List the tax rates",
    "Agent: There are three rates of tax.",
    "Partial: the conversation passed 10 MB",
)


@pytest.fixture(params=["first", "second"])
def sample(request, project):
    project.configure(sources=["claude-code"])
    shutil.copytree(
        SAMPLES / request.param / "local", project.root / ".memwiki", dirs_exist_ok=True
    )
    return SAMPLES / request.param


def spools(project):
    return {file: file.read_bytes() for file in project.root.glob(".memwiki/spool*/*")}


def ingested_before(project, sample, *, is_deleted):
    shutil.copytree(sample / "wiki", project.wiki, dirs_exist_ok=True)
    project.commit()
    if is_deleted:
        next(project.root.glob(".memwiki/spool/*.ready")).unlink()


def test_spools_open_whole_and_are_ingested_once(project, sample, model):
    assert "Ingested 4 observations from 2 sessions" in project.run("ingest").out
    assert "Nothing new" in project.run("ingest").out and not spools(project)
    for text in (shown(model), said(project)):
        assert [line for line in READY + OPEN if text.count(line) != 1] == []


@pytest.mark.parametrize("is_deleted", [False, True])
def test_only_what_the_release_had_not_ingested_is(project, sample, model, is_deleted):
    ingested_before(project, sample, is_deleted=is_deleted)
    assert "Ingested 2 observations" in project.run("ingest").out
    assert [line for line in READY + OPEN if line in shown(model)] == list(OPEN)
    assert len(project.ledger()) == 4 and not project.errors()


def test_status_and_a_dry_run_count_spools_and_leave_them(project, sample, model):
    before = spools(project)
    assert project.run("status", "--json").json()["pending"] == 4
    assert "4 observations" in project.run("ingest", "--dry-run").out
    assert spools(project) == before and not conversation_files(project)


def test_a_persons_spool_stays_theirs_and_is_ingested_by_their_proxy(office, project, model):
    spool = SAMPLES / "second/local/spool-ada-l"
    shutil.copytree(spool, project.root / ".memwiki" / spool.name)
    office.projects["ada-l"] = project
    office.new_token("ada-l")
    with office.running(model.url):
        wait_until(lambda: not spools(project), "the spool to be taken")
    let_half_an_hour_pass(project, "ada-l")
    with office.running(model.url):
        wait_until(lambda: "ingest 1 obs" in project.git("log"), "the commit")
    assert shown(model).count("Receipts go to the archive.") == 1
    assert "Receipts" in stored(project, "ada-l") and not conversation_files(project)


def test_conversations_go_on_where_the_release_left_them(project, home, upstream, sample, request):
    ingested_before(project, sample, is_deleted=True)
    folder = home / ".memwiki/proxy" / digest(str(project.wiki))
    folder.mkdir(parents=True)
    for file in (sample / "proxy").iterdir():
        state = json.loads(file.read_text()) | {"last_seen": time.time()}
        (folder / file.name).write_text(json.dumps(state))
    chats, model = json.loads((sample / "chats.json").read_text()), request.getfixturevalue("model")
    with running_proxy(project.root, upstream.url) as url:
        on, off = Chat(url), Chat(url)
        on.history, off.history = chats["on"], chats["off"][-2:]
        off.say("We are buying ZEBRA")
        on.say("And the receipts?")
        assert "Staging is down until March" in upstream.messages[0]["content"]
        wait_until(lambda: not spools(project), "the spools to be taken")
        assert "receipts" in captured(project, on) and "ZEBRA" not in captured(project)
    project.run("ingest")
    assert [shown(model).count(text) for text in (*OPEN[:2], "the receipts")] == [1, 1, 1]
    assert len(conversation_files(project)) == 2
