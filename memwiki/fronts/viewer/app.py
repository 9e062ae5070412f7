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
from memwiki.fronts.viewer.dashboard import Dashboard
from memwiki.fronts.viewer.figures import fitted
from memwiki.fronts.viewer.markdown import IMAGE
from memwiki.fronts.viewer.site import Site, page_path, page_url
from memwiki.index import lookup
from memwiki.text.dates import day_of
from memwiki.text.encoding import legible
from memwiki.text.prose import counted, shorten

_HERE = Path(__file__).parent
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
    text = re.sub(r"\*\*(\S[^*]*)\*\*", r"\1", text)
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _templates(site: Site) -> Environment:
    templates = Environment(
        loader=FileSystemLoader(_HERE / "templates"), autoescape=True, auto_reload=False
    )
    templates.globals |= {"site": site, "project": site.workspace.project.lstrip(".")}
    templates.filters |= {
        "url": page_url,
        "code": _with_code,
        "counted": counted,
        "shorten": shorten,
        "fitted": fitted,
        "redacted": lambda text: site.index.redactor.for_reading(text),
        "day": lambda moment: day_of(moment) if moment else "",
        "number": "{:,}".format,
    }
    for name in templates.list_templates():  # compiled now, and not during the first request
        templates.get_template(name)
    return templates


class _Viewer:
    def __init__(self, site: Site) -> None:
        self._site, self._dashboard, self._templates = site, Dashboard(site), _templates(site)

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

    async def page(self, request: Request) -> Response:
        site, name = self._site, request.path_params["name"].strip("/")
        for may_lag in (True, False):
            await site.catch_up(may_lag=may_lag)
            found = views.page(site, page_path(name))
            if found := found or views.folder(site, name, _start(request)):
                return self.render(request, found)
        named = lookup.page_named(site.index, name) if name else None
        if not name or (named and page_url(named.path) != page_url(name)):
            return RedirectResponse(page_url(named.path) if named else "/")
        return self.render(request, ("missing", {"name": name.rpartition("/")[2]}), 404)

    async def dashboard(self, request: Request) -> Response:
        await self._site.catch_up()
        return self.render(request, ("dashboard", await self._dashboard.values()))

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


def _start(request: Request) -> int:
    given = request.query_params.get("start", "")
    return int(given) if given.isdecimal() and len(given) < 10 else 0


def build_app(site: Site) -> ASGIApp:
    viewer = _Viewer(site)

    def search(request: Request) -> views.View:
        limit = 8 if "part" in request.query_params else 50
        return views.search(site, request.query_params.get("q", "").replace("\0", "")[:500], limit)

    routes = [
        viewer.route("/", lambda _: views.overview(site)),
        viewer.route("/search", search),
        viewer.route("/timeline", lambda request: views.timeline(site, _start(request))),
        viewer.route("/evidence/{id}", lambda r: views.claim_evidence(site, r.path_params["id"])),
        viewer.route(
            "/history/{name:path}",
            lambda r: views.page_history(site, page_path(r.path_params["name"])),
        ),
        Route("/wiki/{name:path}", viewer.page),
        Route("/file/{name:path}", viewer.file),
        Route("/dashboard", viewer.dashboard),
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
