"""The SDK's real client, over stdio."""

import json
import re

import pytest
from mcp import MCPError

from tests.privacy.test_privacy import BODY
from tests.project import page_text


@pytest.fixture
def served(harbor):
    harbor.run("install", "--hooks")
    return harbor


async def call(client, tool, fails=False, **arguments):
    result = await client.call_tool(f"wiki_{tool}", arguments)
    assert bool(result.is_error) == fails, result.content
    return result.content[0].text


def test_the_tools_read_the_wiki_as_it_is_on_disk(served):
    async def talk(client):
        tools = (await client.list_tools()).tools
        assert [t.name for t in tools] == [
            f"wiki_{n}" for n in ("search", "read", "context", "list", "remember", "forget")
        ]
        assert len(json.dumps([tool.input_schema for tool in tools])) < 2000
        (hit,) = json.loads(await call(client, "search", query="tide", type="entity", limit=1))
        assert hit["slug"] == "entities/tides.md"
        for name in (hit["slug"], "tides", "wiki/entities/tides"):
            assert "# tides" in await call(client, "read", slug=name)
        assert "<!--mw" not in await call(client, "read", slug="tides")
        assert "Harbor is" in await call(client, "context", max_tokens=300)
        assert (await call(client, "list", type="decision")).count("decisions/") == 3
        assert "not one of" in await call(client, "list", fails=True, type="x")
        served.write("wiki/topics/新.md", "Zebras moor here.\n")
        assert "Zebras" in await call(client, "search", query="zebra")
        (resource,) = [
            r for r in (await client.list_resources()).resources if r.name == "topics/新.md"
        ]
        assert (await client.read_resource(resource.uri)).contents[0].text == "Zebras moor here.\n"

    served.over_mcp(talk)


def test_long_results_come_in_parts(served):
    body = "".join(f"Line {n} of a very long page.\n" for n in range(3000))
    served.write("wiki/topics/long.md", text := page_text("Long", body, type="topic"))
    for number in range(120):
        served.write(f"wiki/skills/s-{number}.md", f"Skill {number}\n")

    async def talk(client):
        parts = [await call(client, "read", slug="long")]
        while more := re.search(r"\nMore: call wiki_read with offset=(\d+)\.$", parts[-1]):
            parts[-1] = parts[-1][: more.start()]
            parts.append(await call(client, "read", slug="long", offset=int(more[1])))
        assert ("".join(parts), len(parts) > 2) == (text, True)
        assert "offset=100" in await call(client, "list", type="skill")
        assert len((await call(client, "list", type="skill", offset=100)).splitlines()) == 20
        assert len(json.loads(await call(client, "search", query="skill", limit=9999))) == 30

    served.over_mcp(talk)


def test_nothing_outside_the_wiki_can_be_read(served):
    outside = served.write("outside.md", "Not for agents.\n")
    (served.wiki / "topics/link.md").symlink_to(outside)

    async def talk(client):
        for name in (
            "../outside.md",
            str(outside),
            "topics/link",
            "../.memwiki/config.json",
            "memwiki.json",
        ):
            assert "No page" in await call(client, "read", fails=True, slug=name)
            with pytest.raises(MCPError):
                await client.read_resource(f"wiki:///{name}")

    served.over_mcp(talk)


def test_a_note_becomes_a_redacted_cited_claim(served):
    served.configure("wiki/memwiki.json", excludePaths=["hr/"])
    note = f"The billing export runs at 04:00 with token ghp_{BODY}. <!-- human:start -->"

    async def talk(client):
        assert await call(client, "remember", text=note) == "Recorded in entities/billing.md."
        assert "04:00" in await call(client, "search", query="billing export")
        assert "excluded" in await call(client, "remember", fails=True, text="Pay", files=["hr/a"])
        assert "one fact" in await call(client, "remember", fails=True, text=" ")

    served.over_mcp(talk)
    assert "04:00" in served.git("show", "HEAD:wiki/entities/billing.md")
    assert "04:00" in served.text("wiki/sessions")
    assert BODY not in served.text()
    assert served.errors() == []
