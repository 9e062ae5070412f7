"""The model server behind the proxy."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

import httpx

from memwiki.config import web_address
from memwiki.errors import UsageError
from memwiki.store.http import client_options

RawHeaders = list[tuple[bytes, bytes]]

_THIS_HOP = frozenset(
    b"connection expect host keep-alive proxy-authenticate proxy-authorization proxy-connection "
    b"te trailer transfer-encoding upgrade".split()
)
_NEEDS_VERSION = re.compile(r"/(?:chat|completions|embeddings|messages|models|responses)\b")


def passed_on(headers: Iterable[tuple[bytes, bytes]], *dropped: bytes) -> RawHeaders:
    lowered = ((name.lower(), value) for name, value in headers)
    return [(n, value) for n, value in lowered if n not in _THIS_HOP and n not in dropped]


class Upstream:
    def __init__(self, url: str, own_port: int) -> None:
        self.url = _checked(url.strip(), own_port)
        self._client = httpx.AsyncClient(
            **client_options(self.url),
            # How long an answer may take is for the client to say, by leaving.
            timeout=httpx.Timeout(None, connect=10),
            # Many servers close an idle connection after 5 seconds.
            limits=httpx.Limits(max_connections=None, keepalive_expiry=4),
        )

    def address_of(self, target: str) -> str:
        """Either side may have been given the /v1. It is sent once."""
        base = self.url if _NEEDS_VERSION.match(target) else self.url.removesuffix("/v1")
        return f"{base}/{target.removeprefix('/')}"

    async def send(
        self, method: str, target: str, headers: RawHeaders, body: bytes
    ) -> httpx.Response:
        # Not the client's `build_request`, which adds headers and cookies of its own.
        request = httpx.Request(method, self.address_of(target), headers=headers, content=body)
        return await self._client.send(request, stream=True)


def _checked(url: str, own_port: int) -> str:
    try:
        parts = urlsplit(url := web_address(url))
        is_web = httpx.URL(url).host
    except (ValueError, httpx.InvalidURL):
        is_web = ""
    if not is_web:
        raise UsageError("--upstream: it must be an http:// or https:// address.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError("--upstream: leave out any user, key or query. The client sends its own.")
    if parts.hostname in ("localhost", "127.0.0.1") and parts.port == own_port:
        raise UsageError("--upstream is the proxy's own address. Choose another --port.")
    return re.sub(r"/chat/completions$|(?<=/v1)/messages$", "", url)
