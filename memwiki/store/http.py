"""HTTP calls that end on time and in bounded memory, whatever the server does."""

import re
import time
from importlib.util import find_spec
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from memwiki import __version__
from memwiki.errors import MemwikiError


class BodyTooLargeError(Exception):
    pass


class Fetched(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host in ("localhost", "::1") or (host.startswith("127.") and host[-1].isdigit())


def shown_address(url: str) -> str:
    """Leave out any user, password and query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def client_for(url: str, headers: dict[str, str] | None = None) -> httpx.Client:
    headers = {"User-Agent": f"memwiki/{__version__}", **(headers or {})}
    return httpx.Client(headers=headers, **client_options(url))


def client_options(url: str) -> dict[str, Any]:
    # Left to itself, httpx sets up every proxy in the environment, and fails on one it won't use.
    # Certificates take a tenth of a second to load, and plain HTTP is never redirected to HTTPS.
    verify = False if url.startswith("http://") else httpx.create_ssl_context()
    return {"trust_env": False, "proxy": _proxy_for(url), "verify": verify}


def _proxy_for(url: str) -> httpx.Proxy | None:
    parts, proxies = urlsplit(url), getproxies()
    kind = parts.scheme if proxies.get(parts.scheme) else "all"
    address = proxies.get(kind)
    if not address or is_local(url) or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    address = re.sub("^socks://", "socks5://", address) if "://" in address else f"http://{address}"
    try:
        proxy = httpx.Proxy(address)
    except (ValueError, httpx.InvalidURL):
        cause = "is not the address of an HTTP or SOCKS5 proxy"
    else:
        if not proxy.url.scheme.startswith("socks") or find_spec("socksio"):
            return proxy
        cause = "is a SOCKS proxy, which needs the package `socksio` installed beside memwiki"
    raise MemwikiError(
        f"Cannot reach {shown_address(url)}: {kind}_proxy {cause}.\n"
        f"Set {parts.scheme}_proxy to an HTTP proxy, or add {parts.hostname} to no_proxy."
    )


def fetch(client: httpx.Client, url: str, body: object, seconds: float, limit: int) -> Fetched:
    """GET, or POST a JSON body. httpx times each read; a trickle needs a deadline as well."""
    deadline = time.monotonic() + seconds
    timeout = httpx.Timeout(seconds, connect=min(seconds, 10))
    with client.stream("GET" if body is None else "POST", url, json=body, timeout=timeout) as reply:
        received = bytearray()
        for piece in reply.iter_bytes():
            received += piece
            if len(received) > limit:
                raise BodyTooLargeError
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("the answer took too long")
        return Fetched(reply.status_code, reply.headers, bytes(received))
