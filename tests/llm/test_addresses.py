"""Which proxy a client takes, and which host the worker is looked for at."""

import asyncio
import json
import os

import pytest

from memwiki.fronts.proxy.upstream import Upstream
from memwiki.sources.opening import worker_addresses
from memwiki.store import http
from tests.project import Project, observation
from tests.scripted import Http, Server


@pytest.fixture
def proxy(monkeypatch):
    """An HTTP proxy's stand-in. Loopback counts as remote, so that no other host is named."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(http, "is_local", lambda _: False)
    with Server(lambda *_: Http(200, b"proxied")) as server:
        yield server


@pytest.mark.parametrize("scheme", ["socks5", "socks", "socks4"])
def test_a_socks_proxy_beside_an_http_proxy_is_left_alone(
    project, model, proxy, monkeypatch, scheme
):
    monkeypatch.setenv("all_proxy", proxy.url.replace("http", scheme))
    monkeypatch.setenv("http_proxy", model.url)
    project.configure(baseUrl=f"{proxy.url}/v1")
    assert "Ingested 1" in project.ingest(observation(1)).out

    async def relayed():
        return await (await Upstream(model.url, 0).send("GET", "/models", [], b"")).aread()

    monkeypatch.setenv("http_proxy", proxy.url)
    assert asyncio.run(relayed()) == b"proxied"


@pytest.mark.parametrize("scheme", ["socks", "socks4"])
def test_a_proxy_that_cannot_be_used_is_named_and_not_gone_around(
    project, model, proxy, monkeypatch, scheme
):
    monkeypatch.setattr(http, "find_spec", lambda _: None)
    monkeypatch.setenv("all_proxy", proxy.url.replace("http://", f"{scheme}://me:hunter2@"))
    said = project.ingest(observation(1), code=1).err
    assert "all_proxy" in said and "hunter2" not in said and not model.requests
    monkeypatch.setenv("no_proxy", "[::1], 127.0.0.1")
    assert "Ingested 1" in project.ingest(observation(1)).out


@pytest.mark.parametrize(
    ("bound", "called"),
    [
        ("127.0.0.2", "127.0.0.2"),
        ("worker.invalid", "worker.invalid"),
        ("::1", "[::1]"),
        ("[::]", "[::1]"),
        ("0.0.0.0", "127.0.0.1"),
        ("localhost", "127.0.0.1"),
        ("no/host:", "127.0.0.1"),
    ],
)
def test_the_workers_host_is_followed(home, monkeypatch, bound, called):
    def hosts():
        return {url.rpartition(":")[0] for url in worker_addresses("")}

    settings = json.dumps({"CLAUDE_MEM_WORKER_HOST": bound})
    Project(home).write(".claude-mem/settings.json", settings)
    assert hosts() == {f"http://{called}"}
    monkeypatch.setenv("CLAUDE_MEM_WORKER_HOST", "127.0.0.3")
    assert hosts() == {"http://127.0.0.3"}
