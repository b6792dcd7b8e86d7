"""The API docs, served with nothing from another host."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from fastapi.openapi.docs import get_swagger_ui_html

from prudent.api import openapi
from prudent.api.access import Access
from prudent.api.replies import Reply
from prudent.api.routing import Route, Routes, Scoring
from prudent.errors import NotFoundError
from prudent.pace import aside

STATIC = "/static-offline-docs/"
FILES = {
    "swagger-ui-bundle.js": b"text/javascript; charset=utf-8",
    "swagger-ui.css": b"text/css; charset=utf-8",
    "favicon.png": b"image/png",
}
PAGE = {"page": True, "needs_database": False, "include_in_schema": False}


def routes_about(described: Sequence[Route]) -> Routes:
    routes = Routes("Docs")
    description = cache(lambda: openapi.describe(described))

    @routes.add("GET", "/openapi.json", Access.ANY, **PAGE)
    async def openapi_description(service: Scoring) -> Reply:
        return Reply(200, await aside(description))  # slow the first time

    @routes.add("GET", "/docs", Access.ANY, **PAGE)
    async def docs_page(service: Scoring) -> Reply:
        script, style, icon = (STATIC + name for name in FILES)
        page = get_swagger_ui_html(
            openapi_url="/openapi.json",
            title="API docs · Prudent",
            swagger_js_url=script,
            swagger_css_url=style,
            swagger_favicon_url=icon,
            swagger_ui_parameters={"validatorUrl": None, "showExtensions": True},
        )
        return Reply(200, bytes(page.body), b"text/html; charset=utf-8")

    @routes.add("GET", STATIC + "{name}", Access.ANY, **PAGE)
    async def docs_file(service: Scoring, name: str) -> Reply:
        if name not in FILES:
            raise NotFoundError("unknown_route", "The API docs have no such file")
        content = (files("fastapi_offline") / "static" / name).read_bytes()
        return Reply(200, content, FILES[name], [(b"cache-control", b"private, max-age=86400")])

    return routes
