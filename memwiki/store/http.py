"""HTTP calls that end on time and in bounded memory, whatever the server does."""

import time
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx

from memwiki import __version__


class TooLargeError(Exception):
    pass


class Answer(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host in ("localhost", "::1") or (host.startswith("127.") and host[-1].isdigit())


def shown_address(url: str) -> str:
    """The address without a user, password or query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def client_for(url: str, headers: dict[str, str] | None = None) -> httpx.Client:
    # A proxy must not get what is meant for this machine. Loading certificates takes a tenth of
    # a second, and plain HTTP has no use for them: redirects are not followed.
    headers = {"User-Agent": f"memwiki/{__version__}", **(headers or {})}
    is_plain = url.startswith("http://")
    return httpx.Client(headers=headers, trust_env=not is_local(url), verify=not is_plain)


def fetch(client: httpx.Client, url: str, body: object, seconds: float, limit: int) -> Answer:
    """GET, or POST a JSON body. httpx times each read; a trickle needs a deadline as well."""
    deadline = time.monotonic() + seconds
    timeout = httpx.Timeout(seconds, connect=min(seconds, 10))
    with client.stream("GET" if body is None else "POST", url, json=body, timeout=timeout) as reply:
        received = bytearray()
        for piece in reply.iter_bytes():
            received += piece
            if len(received) > limit:
                raise TooLargeError
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("the answer took too long")
        return Answer(reply.status_code, reply.headers, bytes(received))
