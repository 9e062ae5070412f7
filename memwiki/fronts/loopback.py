"""What every server of ours needs: a loopback port, a guard against strangers, and uvicorn.

Nothing of the extra `web` is imported until it is used.
"""

import os
import re
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from memwiki.errors import MemwikiError

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

Hosts = Callable[[], list[str]]
"""It gives the names under which a reverse proxy may pass requests on."""
HOST = "127.0.0.1"
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?", re.IGNORECASE)


def require_web_extra(command: str) -> None:
    if not all(map(find_spec, ("starlette", "uvicorn", "jinja2"))):
        raise MemwikiError(
            f"`memwiki {command}` needs the extra `memwiki[web]`.\n"
            'In memwiki\'s clone, run `pipx install --force ".[web]"`.'
        )


def listen(port: int) -> socket.socket:
    """Port 0 takes any that is free."""
    # asyncio turns off Nagle's 40 ms delay only on a socket that names its protocol.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if os.name != "nt":  # there it would let two servers share the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((HOST, port))
        listener.listen()
    except OSError as error:
        listener.close()
        raise MemwikiError(
            f"Cannot listen on {HOST}:{port}: {error.strerror}. Choose another with --port."
        ) from None
    return listener


def address_of(listener: socket.socket) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}"


def _is_another_users(client_port: int, server_port: int) -> bool:
    """Only Linux says whose a connection is. Root can read the files anyway."""
    ends = f":{client_port:04X}", f":{server_port:04X}"
    for table in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        with open(table, encoding="ascii") as lines:
            for _, local, remote, _, _, _, _, user, *_ in map(str.split, lines):
                # A closed connection lingers as root's, so each that matches is looked at.
                if (local[-5:], remote[-5:]) == ends and int(user) not in (0, os.getuid()):
                    return True
    return False


def guarded(app: "ASGIApp", has_pages: bool, hosts: Hosts | None) -> "ASGIApp":
    """Any web page can call loopback, and by rebinding its own name can read the answer too.

    A server that has pages lets a browser open them, and lets them call it. One with `hosts`
    serves a team and asks for tokens. Any other is for the user who started it.
    """
    from starlette.datastructures import Headers
    from starlette.responses import PlainTextResponse

    def refusal(headers: Headers) -> str:
        host, site = headers.get("host", ""), headers.get("sec-fetch-site")
        allowed = {name.lower() for name in hosts()} if hosts else set()
        names = {host.lower(), host.lower().partition(":")[0]}
        if not _OWN_HOST.fullmatch(host) and allowed.isdisjoint(names):
            return f"memwiki answers only as {HOST} or localhost, or as a users file's `hosts`."
        if not has_pages:
            return "memwiki takes no calls from a browser." if site or "origin" in headers else ""
        is_visit = headers.get("sec-fetch-dest") == "document"
        is_own = headers.get("origin", f"http://{host}") == f"http://{host}"
        is_own &= is_visit or site in (None, "none", "same-origin")
        return "" if is_own else "memwiki takes no calls from other sites."

    admitted: dict[int, object] = {}

    def strangers_refusal(client: tuple[str, int], server: tuple[str, int]) -> str:
        # A lookup takes milliseconds, and uvicorn gives a connection's requests one `client`.
        if hosts or admitted.get(client[1]) is client:
            return ""
        if _is_another_users(client[1], server[1]):
            return "memwiki answers only the user who started it."
        admitted[client[1]] = client
        return ""

    async def guard(scope: "Scope", receive: "Receive", send: "Send") -> None:
        cause = refusal(Headers(scope=scope)) or strangers_refusal(scope["client"], scope["server"])
        await (PlainTextResponse(cause, 403) if cause else app)(scope, receive, send)

    return guard


def serve(
    app: "ASGIApp", listener: socket.socket, *, has_pages: bool, hosts: Hosts | None = None
) -> None:
    """Serve behind the guard, until SIGINT or SIGTERM."""
    import uvicorn

    config = uvicorn.Config(
        guarded(app, has_pages, hosts),
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,  # an address may hold a key
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=120,  # longer than clients keep theirs, so that they close first
        timeout_graceful_shutdown=3,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises it again at its end
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
