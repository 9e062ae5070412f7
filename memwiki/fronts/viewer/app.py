"""The viewer's routes. All are GET, and none writes to the wiki."""

import re
from collections.abc import Awaitable, Callable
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

from memwiki.errors import MemwikiError
from memwiki.fronts.viewer import views
from memwiki.fronts.viewer.checks import SlowCheck, answers
from memwiki.fronts.viewer.dashboard import quick_figures, slow_checks
from memwiki.fronts.viewer.drift import all_doubts
from memwiki.fronts.viewer.markdown import IMAGE, chunk_url
from memwiki.fronts.viewer.site import Site, page_path, page_url
from memwiki.sources.passages import without_bold
from memwiki.text.dates import day_of
from memwiki.text.encoding import legible
from memwiki.text.prose import counted, shorten
from memwiki.wiki.inert import map_prose

_HERE = Path(__file__).parent
_SUGGESTED, _RESULTS = 8, 50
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
    """Plain text, in which only code spans are formatted."""
    safe = str(escape(without_bold(text)))
    return Markup(map_prose(safe, str, lambda span: f"<code>{span.strip('`')}</code>"))


def _templates(site: Site) -> Environment:
    templates = Environment(
        loader=FileSystemLoader(_HERE / "templates"), autoescape=True, auto_reload=False
    )
    templates.globals |= {"site": site, "project": site.workspace.project.lstrip(".")}
    templates.filters |= {
        "url": page_url,
        "url_at": chunk_url,
        "code": _with_code,
        "counted": counted,
        "shorten": shorten,
        "redacted": lambda text: site.index.redactor.for_reading(text),
        "day": lambda moment: day_of(moment) if moment else "",
        "number": "{:,}".format,
    }
    for name in templates.list_templates():  # compiled now, and not during the first request
        templates.get_template(name)
    return templates


class _Viewer:
    def __init__(self, site: Site) -> None:
        self._site, self._templates = site, _templates(site)
        self._dashboard = slow_checks(site.workspace)
        self._drift = {"drift": SlowCheck(all_doubts, site.workspace)}

    def render(self, request: Request, view: views.View | None, status: int = 200) -> Response:
        name, values = view or ("missing", {})
        text = self._templates.get_template(f"{name}.html").render(
            values, here=request.scope["path"], is_part="part" in request.query_params
        )
        return HTMLResponse(legible(text), status if view else 404)

    def route(self, path: str, view: Callable[[Request], views.View | None]) -> Route:
        async def answer(request: Request) -> Response:
            await self._site.catch_up()
            return self.render(request, view(request))

        return Route(path, answer)

    def page_route(self, prefix: str, view: Callable[[Request, str], views.View | None]) -> Route:
        async def answer(request: Request) -> Response:
            site, name = self._site, request.path_params["name"].strip("/")
            for may_lag in (prefix == "wiki", False):
                await site.catch_up(may_lag=may_lag)
                if found := view(request, name):
                    return self.render(request, found)
            meant = site.page_meant(name) if name else None
            if not name or (meant and page_url(meant.path) != page_url(name)):
                return RedirectResponse(page_url(meant.path, prefix) if meant else "/")
            return self.render(request, ("missing", {"name": name.rpartition("/")[2]}), 404)

        return Route(f"/{prefix}/{{name:path}}", answer)

    async def dashboard(self, request: Request) -> Response:
        checked = await answers(self._dashboard, request.query_params.get("wait"))
        await self._site.catch_up()
        return self.render(request, ("dashboard", quick_figures(self._site) | checked))

    async def drift(self, request: Request) -> Response:
        checked = await answers(self._drift, request.query_params.get("wait"))
        await self._site.catch_up()
        return self.render(request, ("drift", checked))

    async def file(self, request: Request) -> Response:
        name = request.path_params["name"]
        kind = IMAGE.search(name)
        try:
            data = self._site.workspace.read(name) if kind and "\\" not in name else None
        except (MemwikiError, OSError, ValueError):
            data = None
        if not kind or data is None:
            return self.render(request, None)
        return Response(data, media_type=f"image/{kind[1].lower().replace('jpg', 'jpeg')}")

    async def failure(self, request: Request, error: Exception) -> Response:
        is_missing = getattr(error, "status_code", 0) == 404
        return self.render(request, None if is_missing else ("missing", {"cause": str(error)}), 500)


def _number(request: Request, name: str = "start") -> int:
    given = request.query_params.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 10 else 0


def build_app(site: Site) -> ASGIApp:
    viewer = _Viewer(site)

    def page(request: Request, name: str) -> views.View | None:
        return views.page(site, page_path(name)) or views.folder(site, name, _number(request))

    def search(request: Request) -> views.View:
        limit = _SUGGESTED if "part" in request.query_params else _number(request, "limit")
        text = request.query_params.get("q", "").replace("\0", "")[:500]
        return views.search(site, text, limit or _RESULTS)

    def timeline(request: Request) -> views.View:
        asked = request.query_params
        day = "".join(re.findall(r"^\d{4}-\d\d-\d\d$", asked.get("date", "")))
        return views.timeline(site, _number(request), day, asked.get("only") == "decisions")

    def conversation(request: Request) -> views.View | None:
        opening = request.query_params.get("at", "")
        return views.conversation(site, request.path_params["name"], opening)

    routes = [
        viewer.route("/", lambda _: views.overview(site)),
        viewer.route("/search", search),
        viewer.route("/conversations/{name}", conversation),
        viewer.route("/timeline", timeline),
        viewer.route("/rules", lambda request: views.rules(site, _number(request))),
        viewer.route("/evidence/{id}", lambda r: views.claim_evidence(site, r.path_params["id"])),
        viewer.page_route("wiki", page),
        viewer.page_route("history", lambda _, name: views.page_history(site, page_path(name))),
        viewer.page_route(
            "backlinks", lambda r, name: views.backlinks(site, page_path(name), _number(r))
        ),
        Route("/file/{name:path}", viewer.file),
        Route("/dashboard", viewer.dashboard),
        Route("/drift", viewer.drift),
        Mount("/static", StaticFiles(directory=_HERE / "static")),
    ]
    failures: dict[int | type[Exception], Callable[[Request, Exception], Awaitable[Response]]]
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
