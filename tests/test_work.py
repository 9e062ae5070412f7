"""Work follows the change, not the history. These count bytes and rows, never time."""

import os
import random
from collections import Counter

import pytest

from benchmarks.synthetic import write_wiki
from memwiki import cores
from memwiki.capture import transcripts
from memwiki.conversations import search
from memwiki.conversations.store import Store
from memwiki.errors import quiet
from memwiki.index import database, outlines, records
from memwiki.index.database import open_index
from memwiki.index.search import matching_chunks, matching_pages
from memwiki.sources.transcripts import lines
from memwiki.store.workspace import find_workspace
from tests.capture.conftest import Agent
from tests.conversations import codex_lines, work
from tests.project import observation, page_text


@pytest.fixture
def spent(monkeypatch):
    """How much was parsed and indexed."""
    spent = Counter()

    def count(owner, name, label, size):
        real = getattr(owner, name)

        def counted(*given):
            spent[label] += size(*given)
            return real(*given)

        monkeypatch.setattr(owner, name, counted)

    count(lines, "decode", "transcript bytes", len)
    count(Store, "read", "conversations", lambda *_: 1)
    count(search, "indexed", "window bytes", len)
    count(records, "_write_chunks", "chunks", lambda db, page, chunks, command: len(chunks))
    count(outlines, "outline_of", "pages", lambda *_: 1)
    return spent


@pytest.fixture
def settled(monkeypatch):
    """Files count as settled at once, where a real run would look at them twice."""
    monkeypatch.setattr(database, "_SETTLE_NS", 0)


@pytest.mark.parametrize("with_a_model", [False, True])
def test_one_more_session_costs_the_same_after_many(project, home, model, spent, with_a_model):
    agent, costs = Agent(project, home), []
    model.reply = lambda _: {"claims": []}
    ingest = (lambda: project.run("ingest")) if with_a_model else agent.capture
    for first, last in ((10, 12), (13, 40)):
        for number in range(first, last):
            agent.talk(*work(project.root), session=f"s{number}")
        ingest()
        spent.clear()
        agent.talk(*work(project.root), session=f"s{last}")
        said = ingest().out
        costs.append(dict(spent))
        assert ("Ingested 1 observation" if with_a_model else f"model: {last - 9} turns") in said
    assert costs[0]["transcript bytes"] and costs[0]["window bytes"]
    assert costs[1] == pytest.approx(costs[0], rel=0.01)


def test_a_transcript_is_parsed_once(project, home, spent):
    agent = Agent(project, home)
    claude = agent.talk(*work(project.root) * 20)
    codex = claude.with_name("rollout.jsonl")
    codex.write_text("".join(codex_lines(project.root, work(project.root) * 20)))
    agent.capture("--from", claude.parent)
    size = claude.stat().st_size + codex.stat().st_size
    assert size <= spent["transcript bytes"] < 1.05 * size


def test_a_new_claim_leaves_the_others_in_the_index(project, spent):
    costs = []
    for first, last in ((1, 3), (4, 30)):
        project.offline(
            *(observation(n, f"Tax {n} is kept in ledger_{n}") for n in range(first, last))
        )
        project.run("query", "tax")
        spent.clear()
        project.offline(observation(last, "Refunds go through `refund_queue`" + "s" * last))
        costs.append(spent["chunks"])
    assert 0 < costs[1] <= costs[0] + 2


def test_an_index_that_followed_many_edits_is_as_a_new_one(project):
    chance, pages = random.Random(1), {name: ["- first"] for name in ("a", "b")}
    workspace = find_workspace(project.root)

    def contents():
        with open_index(workspace, quiet) as index:
            index.db.execute("INSERT INTO chunk_text (chunk_text) VALUES ('integrity-check')")
            rows = "SELECT path, heading, text FROM chunks JOIN pages ON pages.id = page"
            terms = ['"w1"', '"w2"', '"first"']
            return (
                index.db.execute(f"{rows} ORDER BY path, chunks.id").fetchall(),
                sorted(
                    (c.text, round(score, 6)) for c, score in matching_chunks(index, terms, 9999)
                ),
                sorted(round(score, 6) for _, score in matching_pages(index, terms, 9)),
            )

    for step in range(60):
        items = pages[name := chance.choice("ab")]
        place = chance.randrange(len(items) + 1)
        more = 300 if step == 30 else chance.randrange(4)  # once past the room between two ids
        new = [chance.choice(["- w{}", "- w{} again", "\n## w{}\n"]) for _ in range(more)]
        items[place : place + chance.randrange(3)] = [n.format(chance.randrange(5)) for n in new]
        if step % 20 == 19:
            chance.shuffle(items)
        project.write(f"wiki/topics/{name}.md", page_text(name, "\n".join(items), type="topic"))
        followed = contents()
        if step % 10 == 0:
            kept = project.files(".memwiki")
            (file,) = (project.root / ".memwiki").glob("index-*")
            file.unlink()
            assert contents() == followed
            file.write_bytes(kept[file.name])


@pytest.fixture
def large(project, settled):
    write_wiki(project.wiki, 220)
    project.write("wiki/topics/zebra.md", page_text("Zebra", "[[nowhere]]", type="topic"))
    project.write("wiki/topics/zebras.md", page_text("Zebras", "[[zebra]]", type="topic"))
    return project


def test_lint_parses_only_what_changed_and_finds_the_same(large, spent):
    first = large.findings()
    assert {"broken_link", "fuzzy_duplicate"} <= {rule for _, _, rule in first}
    spent.clear()
    assert large.findings() == first and not spent["pages"]
    large.edit("wiki/topics/zebras.md", 'title: "Zebras"', 'title: "Giraffes"\nconfidence: 7')
    (large.wiki / "topics/zebra.md").unlink()
    after = large.findings()
    assert spent["pages"] == 1 and ("topics/zebras.md", 12, "broken_link") in after
    for cache in (large.root / ".memwiki").glob("outlines-*"):
        cache.write_bytes(b"damaged" * 999)
    assert large.findings() == after == large.findings()


@pytest.mark.parametrize("command", [["lint", "--fix"], ["consolidate", "--provider", "offline"]])
def test_a_dry_run_keeps_no_outlines(large, command):
    before = large.files(".memwiki")
    large.run(*command, "--dry-run", code=None)
    assert large.files(".memwiki") == before


def test_private_text_is_not_kept_with_the_outlines(large):
    for name, text in (
        ("one", "[password: Xk29!mqPz7](a.md)"),
        ("two", "<private>[[Xk29 plan]]</private>"),
        ("three", "[[Project Falcon]] and [[Gone by hand]]"),
        ("five", "[[Osprey]]"),
    ):
        large.write(f"wiki/topics/{name}.md", page_text(name, text, type="topic"))
    large.write("wiki/topics/four.md", page_text("four", id="ghp_Xk29abcdefghij0123456789"))
    large.run("lint", code=None)
    assert "Osprey" in large.text(".memwiki") and "Xk29" not in large.text(".memwiki")
    large.edit("wiki/topics/five.md", "[[Osprey]]", "<private>[[Osprey]]</private>")
    large.run("query", "zebra")
    assert "Falcon" in large.text(".memwiki") and "Osprey" not in large.text(".memwiki")
    large.configure(redactionPatterns=["Falcon"])
    large.run("query", "zebra")
    large.run("lint", code=None)
    assert "Falcon" not in large.text(".memwiki").replace('["Falcon"]', "")
    large.run("forget", "--matching", "Gone by hand", "--yes")
    assert "Gone by hand" not in large.text(".memwiki")


@pytest.mark.skipif(cores.cores() < 2, reason="needs two cores")
def test_helpers_give_what_one_process_gives(project, home, monkeypatch, spent):
    agent = Agent(project, home)
    for number in range(20):
        agent.talk(*work(project.root), "!/memory-off", "Unsaid.", session=f"s{number}")
    write_wiki(project.wiki, 30)
    # A clone may hold a file of any name.
    project.write("multiprocessing.py", "open('ran', 'w')")
    results = []
    for least in (10**9, 0):
        monkeypatch.setattr(transcripts, "_WORTH_HELPERS", least)
        monkeypatch.setattr(cores, "_PAGES_WORTH_HELPERS", least + 10)
        monkeypatch.setattr(cores, "_PAGES_AT_ONCE", 4)
        for cache in (*agent.folder.glob("*"), *project.root.glob(".memwiki/index-*")):
            cache.unlink()
        spent.clear()
        agent.capture()
        stored = {file.name: file.read_bytes() for file in agent.folder.glob("*.jsonl")}
        results.append((stored, project.run("list").out, project.findings()))
    assert results[0] == results[1] and len(results[0][0]) == 20
    assert not spent["pages"] and not (project.root / "ran").exists()
    assert "PYTHONSAFEPATH" not in os.environ and "unsaid" not in agent.stored()


def _ends_a_helper(item):
    parent, number = item
    if number == 20 and os.getpid() != parent:
        os._exit(1)
    return number


def test_what_a_helper_dies_of_is_done_here():
    items = [(os.getpid(), number) for number in range(40)]
    assert list(cores.spread(_ends_a_helper, items)) == list(range(40))


def test_of_very_many_equal_matches_the_newest_comes_first(project, home, monkeypatch):
    agent = Agent(project, home)
    for number in range(150):
        agent.talk(
            f"Staging uses port {8100 + number} {'green' if number % 10 == 0 else 'blue'}.",
            session=f"s{number}",
        )
    agent.capture()
    assert "8249" in agent.found("staging uses port")[0]["snippet"]
    asked = find_workspace(project.root), Store(agent.folder), ['"port"', '"green"'], [], 1
    of_all = search.matching_windows(*asked).windows
    monkeypatch.setattr(search, "_MOST_RANKED", 100)
    assert search.matching_windows(*asked).windows == of_all and "8240" in of_all[0][0].text
