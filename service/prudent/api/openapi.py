"""The OpenAPI description: FastAPI's reading of the routes, with what the gate adds to each."""

import re
from collections.abc import Sequence
from typing import Any

import orjson
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter

from prudent import __version__
from prudent.api.access import Access
from prudent.api.replies import PROBLEM_JSON
from prudent.api.routing import Route
from prudent.schemas.replies import Problem

DESCRIPTION = """Report how each user responded to an offer, and get the next offer: generous as far as the \
user's profile can be trusted, safe otherwise.

Once the service has keys, each operation's `x-roles` lists the roles that may call it. \
The [console](/) shows the games and their users."""

ERRORS = {
    "400": "The body is not JSON, or did not all arrive",
    "401": "The key is missing, unknown or revoked",
    "403": "The key may not do this; or, with no keys set, the caller is not on this machine",
    "404": "There is no such thing",
    "409": "The request contradicts what is stored",
    "412": "The game is not at the revision that was named",
    "413": "The body is too large",
    "415": "The body is compressed",
    "422": "A field is unknown, malformed or past a limit",
    "4XX": "Another refusal",
    "503": "The service cannot answer now. Retry with the same id after `Retry-After`",
}


def describe(routes: Sequence[Route]) -> bytes:
    spec = get_openapi(
        title="Prudent",
        version=__version__,
        description=DESCRIPTION,
        routes=routes,
        separate_input_output_schemas=False,
    )
    for route in routes:
        if route.include_in_schema:
            _complete(spec["paths"][route.path_format][route.method.lower()], route)
    spec.setdefault("components", {})["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schemas = spec["components"].setdefault("schemas", {})
    schemas["Problem"] = TypeAdapter(Problem).json_schema()
    for name in ("HTTPValidationError", "ValidationError"):  # FastAPI's own errors, which are never sent
        schemas.pop(name, None)
    # A generated client names its classes by title, so pages of different things need different ones.
    for name, schema in schemas.items():
        schema["title"] = re.sub(r"^Page_(\w+)_$", r"\1Page", name)
    return re.sub(rb'\bPage_(\w+)_"', rb'\1Page"', orjson.dumps(spec))


def _complete(operation: dict[str, Any], route: Route) -> None:
    statuses = {"4XX", "503"}
    if route.access is not Access.PROBE:
        operation |= {"security": [{"key": []}], "x-roles": list(route.access.value)}
        statuses |= {"401", "403", "422"}
    if route.param_convertors:
        statuses.add("404")
    if route.body:
        statuses |= {"400", "413", "415"}
    if route.method != "GET" and route.access is not Access.ANY:
        statuses.add("409")
    if b"if-match" in route.headers:
        statuses.add("412")
    problem = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for status in sorted(statuses):
        operation["responses"][status] = {"description": ERRORS[status], "content": problem}
    for parameter in operation.get("parameters", ()):
        if route.query and parameter["in"] == "query" and parameter["name"] in route.query.dicts:
            parameter |= {"style": "deepObject", "explode": True}
