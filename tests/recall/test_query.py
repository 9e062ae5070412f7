import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from unittest import mock

import pytest
import typer

from memwiki.cli import reading
from memwiki.cli.app import build_app
from memwiki.store.workspace import Workspace
from tests.project import observation, page_text
from tests.scripted import Http, Server, claim, shown_as

PAGES = {
    "auth": (
        "Authentication",
        "Calls `refreshAccessToken` in `src/auth/login.py` by OAuth2Client.",
    ),
    "files": (
        "Files",
        "State is saved by atomic_write_json. Pass --force to overwrite. A login is kept.",
    ),
    "native": ("Native code", "The core is C++."),
    "dotnet": ("Desktop", "The client is C#, and the driver is C."),
    "cafe": ("Menu", "The café serves crème brûlée."),
    "zh": ("部署", "系统使用缓存来加速查询。"),
    "ja": ("設計", "ジョブは失敗すると再試行されます。"),
    "ru": ("Заметки", "Сообщения хранятся в очереди."),
    "hi": ("नोट्स", "यह हिन्दी में है।"),
    "db": ("Storage", "Rows live in PostgreSQL."),
}


@pytest.fixture
def wiki(project):
    for slug, (title, body) in PAGES.items():
        project.write(f"wiki/entities/{slug}.md", page_text(title, body, slug=slug))
    return project


def found(project, *arguments):
    return [hit["slug"] for hit in project.run("query", *arguments, "--json").json()]


@pytest.mark.parametrize(
    ("text", "slug"),
    [
        ("access token", "auth"),
        ("refreshaccesstoken", "auth"),
        ("src/auth/login.py", "auth"),
        ("How do we refresh the tokens?!", "auth"),
        ("oauth2", "auth"),
        ("authentcation", "auth"),
        ("atomic_write_json", "files"),
        ("atomicWriteJson", "files"),
        ("--force", "files"),
        ("C++", "native"),
        ("c#", "dotnet"),
        ("creme brulee", "cafe"),
        ("CAFE\u0301", "cafe"),
        ("缓存", "zh"),
        ("存", "zh"),
        ("失敗", "ja"),
        ("очередями сообщений", "ru"),
        ("हिन्दी", "hi"),
        ("postgres", "db"),
    ],
)
def test_search_finds_words_as_people_type_them(wiki, text, slug):
    assert found(wiki, text)[0] == f"entities/{slug}.md"


@pytest.mark.parametrize(
    "text", ["", '"', "AND OR NOT (", "title:* ^", "NEAR(a b)", "'; --", "🎉", "\udcff"]
)
def test_no_punctuation_is_an_error(wiki, text):
    assert isinstance(found(wiki, text), list)


def test_a_result_has_the_promised_keys_and_shows_the_matching_claim(project):
    project.offline(observation(1, "Billing is monthly", "Refunds take nine days"))
    first = project.run("query", "refund", "--json").json()[0]
    assert first.pop("score") > 0
    assert first == {
        "slug": "entities/billing.md",
        "title": "billing",
        "type": "entity",
        "layer": "project",
        "snippet": "Refunds take nine days",
    }
    assert [slug[:9] for slug in found(project, "refund", "--type", "Sessions")] == ["sessions/"]
    assert len(found(project, "refund", "--limit", 1)) == 1
    assert "not one of" in project.run("query", "x", "--type", "page", code=2).err


def test_a_pages_name_alias_or_tag_beats_a_mention(project):
    project.write("wiki/topics/a.md", page_text("A", "Redis " * 9 + "cache " * 9, type="topic"))
    project.write(
        "wiki/entities/redis.md", page_text("Redis", "A store.", aliases="cache", tags="[infra]")
    )
    project.write(".memwiki/aliases.json", '{"keystore": "entities/redis"}')
    assert {found(project, text)[0] for text in ("redis", "cache", "infra", "keystore")} == {
        "entities/redis.md"
    }


def test_current_claims_outrank_session_facts_which_outrank_superseded_ones(project, model):
    old, new = (
        "Billing gateway port is 80",
        "Billing gateway port is 81 since the move to the new cluster",
    )
    model.replies({"claims": [claim(old, page="Gateway port")]})
    project.ingest(observation(1, old, title="Gateway port"))
    model.reply = lambda p: {"claims": [claim(new, "supersede", claim=shown_as(p, old))]}
    project.ingest(observation(2, new, title="Gateway port"))
    hits = project.run("query", "billing gateway port", "--json").json()
    assert [hit["type"] for hit in hits] == ["entity", "session", "session", "entity"]
    assert (hits[0]["snippet"], hits[-1]["snippet"]) == (new, f"Superseded: {old}")
    notes = project.run("context", "--for", "Which port does the gateway use?").out
    assert new in notes
    assert old not in notes


def test_a_page_with_ambiguous_frontmatter_is_still_found(project):
    project.write("wiki/entities/odd.md", "---\ntitle: Fix: zebra\n---\nStripes.\n")
    assert found(project, "zebra") == found(project, "stripes") == ["entities/odd.md"]


def test_a_private_span_on_a_page_is_not_handed_out(project):
    project.write("wiki/topics/a.md", "Open words <private>zebra\n\nzebra</private> and more.\n")
    assert (found(project, "zebra"), found(project, "words")) == ([], ["topics/a.md"])
    assert "zebra" not in project.run("show", "a").out


def test_added_changed_and_deleted_files_show_at_once(wiki):
    path = wiki.wiki / "entities/db.md"
    assert found(wiki, "rows") == ["entities/db.md"]
    before = path.stat()
    wiki.edit("wiki/entities/db.md", "Rows", "Cows")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # the same size and time
    assert (found(wiki, "rows"), found(wiki, "cows")) == ([], ["entities/db.md"])
    path.rename(wiki.wiki / "topics/db.md")
    assert found(wiki, "cows") == ["topics/db.md"]


def test_reads_work_while_the_index_is_being_written(wiki):
    found(wiki, "rows")
    (index,) = (wiki.root / ".memwiki").glob("index-*")
    wiki.edit("wiki/entities/db.md", "Rows", "Cows")
    for lock in ("IMMEDIATE", "EXCLUSIVE"):
        with closing(sqlite3.connect(index, isolation_level=None)) as writer:
            writer.execute(f"BEGIN {lock}")
            assert found(wiki, "cows") == ["entities/db.md"]


@pytest.mark.parametrize("indexed", [True, False])
def test_reads_work_in_a_read_only_checkout(wiki, indexed):
    if indexed:
        found(wiki, "rows")
    wiki.edit("wiki/entities/db.md", "Rows", "Cows")
    before = wiki.files(".")
    # Permissions do not hold for root, which CI often is.
    with mock.patch.object(Workspace, "make_local", side_effect=PermissionError):
        assert found(wiki, "cows") == ["entities/db.md"]
    assert wiki.files(".") == before


@pytest.mark.parametrize("command", [["query", "rows"], ["context"], ["context", "--for", "rows"]])
def test_an_unchanged_wiki_is_read_without_the_heavy_imports(wiki, command):
    wiki.run(*command)
    run = [sys.executable, "-X", "importtime", "-m", "memwiki", *command]
    done = subprocess.run(run, cwd=wiki.root, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sqlite3" in imported
    assert not imported & {"pydantic", "httpx", "git", "yaml", "rich", "mcp", "rapidfuzz", "typer"}


def test_an_answer_cites_only_what_the_model_was_given(wiki, model):
    model.replies("No citation.", "In PostgreSQL [1], as `rows[0]` [7].")
    result = wiki.run("query", "Where do rows live?", "--answer")
    assert result.out == "In PostgreSQL [1], as `rows[0]` .\n\n[1] entities/db.md: Storage\n"
    assert "Rows live in PostgreSQL." in model.prompts[0]
    assert "does not say" in wiki.run("query", "zebras", "--answer").out
    assert len(model.requests) == 2


@pytest.fixture
def embedded(wiki):
    """The texts sent to an endpoint that knows one thing: a database is where rows live."""
    sent = []

    def answer(_, body, __):
        sent.extend(body["input"])
        alike = [float("Rows" in text or "database" in text) for text in body["input"]]
        return Http(
            200, {"data": [{"index": n, "embedding": [a, 1 - a]} for n, a in enumerate(alike)]}
        )

    with Server(answer) as server:
        wiki.configure(embeddings={"baseUrl": f"{server.url}/v1", "model": "e"})
        yield sent


def test_a_task_finds_a_claim_by_its_meaning(wiki, embedded):
    told = wiki.run("context", "--for", "Which database?")
    assert "Rows live in PostgreSQL." in told.out and "keyword only" not in told.err


def test_only_changed_text_and_new_queries_are_embedded(wiki, embedded):
    assert found(wiki, "database")[0] == "entities/db.md"
    embedded.clear()
    found(wiki, "database")
    wiki.edit("wiki/entities/cafe.md", "serves", "sells")
    found(wiki, "database")
    assert embedded == ["Menu. The café sells crème brûlée."]


def test_what_is_embedded_is_redacted(wiki, embedded):
    wiki.configure(redactionPatterns=["brûlée"])
    found(wiki, "brûlée")
    assert "brûlée" not in " ".join(embedded)


def test_a_tracked_config_cannot_choose_the_embeddings_endpoint(wiki, embedded):
    wiki.git("add", "-f", ".memwiki/config.json")
    assert (found(wiki, "rows"), embedded) == (["entities/db.md"], [])


@pytest.mark.parametrize("answer", [Http(501, {}), Http(200, b"<html>"), Http(200, {"data": []})])
def test_when_embeddings_fail_keywords_still_answer(wiki, answer):
    with Server(lambda *_: answer) as server:
        wiki.configure(embeddings={"baseUrl": server.url})
        result = wiki.run("query", "rows")
    assert "keyword only" in result.err
    assert "entities/db.md" in result.out


@pytest.mark.parametrize("command", ["query", "context"])
def test_the_quick_parser_knows_the_options_that_typer_knows(command):
    declared = typer.main.get_command(build_app(command)).commands[command].params
    options = {option.opts[0]: option.name for option in declared if option.opts[0][0] == "-"}
    assert options == reading.OPTIONS[command]


def test_what_the_quick_parser_leaves_goes_to_typer(wiki):
    assert "--answer" in wiki.run("query", "--help").out
    assert found(wiki, "--limit=1", "rows", "live") == ["entities/db.md"]
    for wrong in (["query"], ["query", "rows", "--jsn"], ["context", "rows"], ["context", "--for"]):
        wiki.run(*wrong, code=2)
