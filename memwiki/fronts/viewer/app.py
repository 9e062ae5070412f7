"""The viewer's routes. All are GET, and none writes to the wiki."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup, escape
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memwiki.errors import MemwikiError, Notify
from memwiki.fronts.viewer import dashboard, views
from memwiki.fronts.viewer.advice import how_to_fill
from memwiki.fronts.viewer.checks import Job, SlowCheck, answers
from memwiki.fronts.viewer.drift import all_doubts
from memwiki.fronts.viewer.markdown import IMAGE, chunk_url
from memwiki.fronts.viewer.site import Site, page_url
from memwiki.sources.passages import without_bold
from memwiki.store.workspace import Workspace, find_workspace
from memwiki.text.dates import day_of
from memwiki.text.encoding import legible
from memwiki.text.prose import counted, shorten
from memwiki.wiki.inert import map_prose

_HERE = Path(__file__).parent
_TAG_OR_DATE = re.compile(r"<title>[^<]*|<[^>]*>|(\d{4}-\d\d-\d\d)")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def _with_code(text: str) -> Markup:
    """Escape the text, and format only its code spans."""
    safe = str(escape(without_bold(text)))
    return Markup(map_prose(safe, str, lambda span: f"<code>{span.strip('`')}</code>"))


def _with_unbroken_dates(html: str) -> str:
    """A browser would end a line at a date's hyphen."""
    return _TAG_OR_DATE.sub(lambda m: f'<span class="date">{m[1]}</span>' if m[1] else m[0], html)


def _templates(site: Site) -> Environment:
    templates = Environment(
        loader=FileSystemLoader(_HERE / "templates"), autoescape=True, auto_reload=False
    )
    templates.globals |= {"site": site, "project": site.workspace.project.lstrip(".")}
    templates.globals["how_to_fill"] = how_to_fill
    templates.filters |= {
        "url": page_url,
        "url_at": chunk_url,
        "code": _with_code,
        "counted": counted,
        "shorten": shorten,
        "redacted": lambda text: site.index.redactor.for_reading(text),
        "day": lambda moment: day_of(moment) if moment else "",
        "minute": lambda timestamp: f"{timestamp[:16].replace('T', ' ')} UTC",
        "number": "{:,}".format,
    }
    for name in templates.list_templates():  # compiled now, and not during the first request
        templates.get_template(name)
    return templates


class _Viewer:
    def __init__(self, workspace: Workspace, notify: Notify) -> None:
        self._notify = notify
        self._open(workspace)

    def _open(self, workspace: Workspace) -> None:
        self._site = Site(workspace, self._notify)
        self._templates = _templates(self._site)

    def _follow_the_wiki(self) -> None:
        """`install --own-branch` moves it, and leaves the old pages where they were."""
        served = self._site.workspace
        if (found := find_workspace(served.root, served.is_global)) != served:
            self._open(found)
            self._notify(f"The wiki has moved. Serving {found.wiki} from now on.")

    def _render(self, request: Request, view: views.View, status: int = 200) -> Response:
        html = self._templates.get_template(f"{view.template}.html").render(
            view.values, here=request.scope["path"], is_part="part" in request.query_params
        )
        return HTMLResponse(_with_unbroken_dates(legible(html)), status)

    def _not_found(self, request: Request, name: str = "") -> Response:
        return self._render(request, views.View("missing", {"name": name}), 404)

    def route(
        self,
        path: str,
        view: Callable[[Site, Request], views.View | None],
        slow_jobs: Mapping[str, Job] = {},
    ) -> Route:
        checks = {name: SlowCheck(job) for name, job in slow_jobs.items()}

        async def answer(request: Request) -> Response:
            self._follow_the_wiki()
            checked = await answers(checks, self._site.workspace, request.query_params.get("wait"))
            await self._site.catch_up()
            if not (found := view(self._site, request)):
                return self._not_found(request)
            return self._render(request, found._replace(values=found.values | checked))

        return Route(path, answer)

    def page_route(
        self, prefix: str, view: Callable[[Site, Request, str], views.View | None]
    ) -> Route:
        async def answer(request: Request) -> Response:
            self._follow_the_wiki()
            site, name = self._site, request.path_params["name"].strip("/")
            for may_lag in (prefix == "wiki", False):
                await site.catch_up(may_lag=may_lag)
                if found := view(site, request, name):
                    return self._render(request, found)
            if not name:
                return RedirectResponse("/")
            if (meant := site.page_meant(name)) and page_url(meant.path) != page_url(name):
                return RedirectResponse(page_url(meant.path, prefix))
            return self._not_found(request, name.rpartition("/")[2])

        return Route(f"/{prefix}/{{name:path}}", answer)

    async def image(self, request: Request) -> Response:
        name = request.path_params["name"]
        kind = IMAGE.search(name)
        try:
            data = self._site.workspace.read(name) if kind and "\\" not in name else None
        except (MemwikiError, OSError, ValueError):
            data = None
        if not kind or data is None:
            return self._not_found(request)
        return Response(data, media_type=f"image/{kind[1].lower().replace('jpg', 'jpeg')}")

    async def failure(self, request: Request, error: Exception) -> Response:
        if getattr(error, "status_code", 0) == 404:
            return self._not_found(request)
        return self._render(request, views.View("missing", {"cause": str(error)}), 500)


def build_app(workspace: Workspace, notify: Notify) -> ASGIApp:
    viewer = _Viewer(workspace, notify)
    routes = [
        viewer.route("/", views.overview),
        viewer.route("/search", views.search),
        viewer.route("/conversations/{name}", views.conversation),
        viewer.route("/timeline", views.timeline),
        viewer.route("/rules", views.rules),
        viewer.route("/evidence/{id}", views.claim_evidence),
        viewer.route("/dashboard", dashboard.view, dashboard.SLOW_JOBS),
        viewer.route("/drift", lambda *_: views.View("drift", {}), {"drift": all_doubts}),
        viewer.page_route("wiki", views.page_or_folder),
        viewer.page_route("history", views.page_history),
        viewer.page_route("backlinks", views.backlinks),
        Route("/file/{name:path}", viewer.image),
        Mount("/static", StaticFiles(directory=_HERE / "static")),
    ]
    failures = dict.fromkeys((404, MemwikiError, OSError), viewer.failure)
    return _with_headers(Starlette(routes=routes, exception_handlers=failures))


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        async def add(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, add)

    return answer
