"""One process for several people: a request's token picks the proxy of its person and project."""

import asyncio
from functools import partial
from pathlib import Path

from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from memwiki.errors import MemwikiError, Notify, cause_of
from memwiki.fronts.proxy.app import KEY_HEADERS, Proxy
from memwiki.fronts.proxy.own_replies import refusal
from memwiki.fronts.proxy.upstream import Upstream
from memwiki.fronts.proxy.users import Users, folder_named, read_users
from memwiki.store.workspace import Person, find_workspace, served_person
from memwiki.text.dates import now_ms, timestamp

_TOKEN, _PROJECT = "x-memwiki-token", "x-memwiki-project"
_NOT_FOR_THE_SERVER = ("x-memwiki-", "x-forwarded-", "forwarded", "x-real-ip")


class TeamProxy:
    def __init__(self, file: Path, upstream: Upstream, notify: Notify) -> None:
        self._file, self._upstream, self._notify = file, upstream, notify
        self._proxies: dict[tuple[Person, Path], Proxy] = {}
        self._stamp = self._stamp_now()
        self._users: Users | None = read_users(file)
        self._hosts = self._users.hosts
        for person, folder in self._served():  # at once, so that what waits gets ingested
            try:
                self._proxy_of(person, folder)
            except (MemwikiError, OSError) as error:
                notify(f"Not serving a project of {person.name}: {cause_of(error)}")

    def close(self) -> None:
        for proxy in self._proxies.values():
            proxy.close()

    def hosts(self) -> list[str]:
        """This is called first at each request, so the file is read again here."""
        if (stamp := self._stamp_now()) != self._stamp:
            # With a mistake nobody is served, since the edit may be meant to switch someone off.
            self._stamp, self._users = stamp, None
            try:
                self._users = read_users(self._file)
                self._hosts = self._users.hosts
            except (MemwikiError, OSError) as error:
                self._notify(f"Serving nobody until this is mended: {cause_of(error)}")
            for gone in self._proxies.keys() - self._served():
                asyncio.get_running_loop().run_in_executor(None, self._proxies.pop(gone).close)
        return self._hosts

    def _stamp_now(self) -> tuple[int, ...]:
        try:
            return (info := self._file.stat()).st_mtime_ns, info.st_size, info.st_ino
        except OSError:
            return ()

    def _served(self) -> set[tuple[Person, Path]]:
        users = self._users or Users()
        return {
            (users.person(name, self._file), folder_named(folder, self._file))
            for name, user in users.users.items()
            for folder in user.projects.values()
            if user.enabled
        }

    def _proxy_of(self, person: Person, folder: Path) -> Proxy:
        if (person, folder) not in self._proxies:
            before = served_person.set(person)
            try:
                notify = partial(_log, person.home / ".memwiki" / "proxy.log")
                workspace = find_workspace(folder)
                self._proxies[person, folder] = Proxy(workspace, self._upstream, notify)
            finally:
                served_person.reset(before)
        return self._proxies[person, folder]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, users = Headers(scope=scope), self._users
        if not users:
            return await refusal("memwiki cannot read its users.", 503)(scope, receive, send)
        given = {name: headers.get(name, "").rpartition(" ")[2] for name in (_TOKEN, *KEY_HEADERS)}
        holders = {name: who for name, token in given.items() if (who := users.holder_of(token))}
        who = holders.get(_TOKEN, "") if given[_TOKEN] else next(iter(holders.values()), "")
        if not who or not users.users[who].enabled:
            text = "memwiki needs a valid token, in the header X-Memwiki-Token."
            return await refusal(text, 401)(scope, receive, send)
        projects, person = users.users[who].projects, users.person(who, self._file)
        if (project := headers.get(_PROJECT) or next(iter(projects))) not in projects:
            text = f"X-Memwiki-Project must be one of yours: {', '.join(projects)}."
            return await refusal(text, 403)(scope, receive, send)
        try:
            proxy = self._proxy_of(person, folder_named(projects[project], self._file))
        except (MemwikiError, OSError) as error:
            return await refusal(f"memwiki: {cause_of(error)}", 503)(scope, receive, send)
        dropped = (*_NOT_FOR_THE_SERVER, *holders)
        kept = [pair for pair in headers.raw if not pair[0].decode("latin-1").startswith(dropped)]
        own = {"headers": kept, "memwiki.tokens": [given[name] for name in holders]}
        before = served_person.set(person)
        try:
            return await proxy({**scope, **own}, receive, send)
        finally:
            served_person.reset(before)


def _log(file: Path, message: str) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with file.open("a", encoding="utf-8") as log:
        log.write(f"{timestamp(now_ms())} {message}\n")
