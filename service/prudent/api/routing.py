"""Declaring routes, and turning a request into a route's arguments.

FastAPI reads each signature for the OpenAPI description. The arguments are bound here from the same
signature and models, because FastAPI's general dependency solver costs more than scoring does.
So a route that asks for anything else of FastAPI fails when it is declared.
"""

import inspect
import re
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, get_args, get_origin, get_type_hints
from urllib.parse import unquote

from fastapi import Depends, params
from fastapi.routing import APIRoute
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from starlette.convertors import PathConvertor, StringConvertor

from prudent.api.access import Access
from prudent.api.parsing import BodyParser
from prudent.api.queries import QueryParser, shape_of
from prudent.api.replies import Reply
from prudent.api.request import Request
from prudent.errors import InvalidError, PrudentError, from_validation
from prudent.scoring.engine.catalog import Caller
from prudent.scoring.service import Service

# How a page for people shows an error, given the game in its path.
Endpoint = Callable[..., Awaitable[Reply]]
ErrorPage = Callable[[PrudentError, str | None], Awaitable[Reply]]

# These only describe a route. An endpoint makes its own reply.
_DESCRIPTIONS = {
    *("deprecated", "description", "include_in_schema", "summary", "tags"),
    *("response_class", "response_description", "response_model", "responses", "status_code"),
}
_CONTROL = re.compile(r"[\x00-\x1f]")
_QUOTED = re.compile(r'"((?:[^"\\]|\\["\\])*)"')


def _bound_by_gate() -> Any:
    raise RuntimeError("A route was reached without passing the gate")


Scoring = Annotated[Service, Depends(_bound_by_gate)]
Calling = Annotated[Caller, Depends(_bound_by_gate)]


class Route(APIRoute):
    """An endpoint takes `service`, the path's parameters, and any of `caller`, `query`, `body`, headers."""

    def __init__(
        self,
        method: str,
        path: str,
        access: Access,
        endpoint: Endpoint,
        *,
        error_page: ErrorPage | None = None,
        page: bool = False,
        whole_service: bool = False,
        needs_database: bool = True,
        **options: Any,
    ) -> None:
        name = endpoint.__name__
        if others := options.keys() - _DESCRIPTIONS:
            raise TypeError(f"{name}: the gate does not do {', '.join(sorted(others))}")
        if not inspect.iscoroutinefunction(endpoint):
            raise TypeError(f"{name}: the gate calls only `async def` endpoints")
        options.setdefault("response_model", None)
        super().__init__(path, endpoint, methods=[method], operation_id=name, **options)
        self.method, self.access, self.error_page = method, access, error_page
        self.page = page or error_page is not None  # for a browser

        self.takes_caller = False
        self.query: QueryParser | None = None
        self.body: BodyParser | None = None
        self.headers: dict[bytes, str] = {}
        self._validators: dict[str, Callable[[str], Any]] = {}
        hints = get_type_hints(endpoint, include_extras=True)
        parameters = inspect.signature(endpoint).parameters
        if list(parameters)[:1] != ["service"] or self.param_convertors.keys() - parameters.keys():
            raise TypeError(f"{name}: an endpoint takes `service` first, and each of its path's parameters")
        for parameter in parameters.values():
            if not self._declare(parameter, hints.get(parameter.name)):
                raise TypeError(f"{name}: the gate cannot bind `{parameter.name}`")
        self.needs_database = needs_database  # if not, it is served through an outage by the keys last read
        self.confirms_caller = False  # if so, the gate does not ask the database about the caller's key
        # A key for some games is let in only where the gate or the endpoint can keep it to those.
        can_confine = self.takes_caller or "game" in self.param_convertors or not needs_database
        self.whole_service = whole_service or not can_confine

    def _declare(self, parameter: inspect.Parameter, hint: Any) -> bool:
        name = parameter.name
        bare, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        marks = [mark for mark in marks if isinstance(mark, params.Param | params.Body | params.Depends)]
        kinds = [type(mark) for mark in marks]
        if (
            hint is None
            or parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            or isinstance(parameter.default, FieldInfo | params.Depends)
            or any(getattr(mark, "alias", None) for mark in marks)
        ):
            return False
        if name in ("service", "caller"):
            self.takes_caller |= name == "caller"
            return bool(hint == (Calling if name == "caller" else Scoring))
        if name == "query":
            if kinds == [params.Query] and isinstance(bare, type) and issubclass(bare, BaseModel):
                self.query = QueryParser(bare)
            return self.query is not None
        if name == "body":
            self.body = BodyParser(hint)
            return not kinds and self.body_field is not None and self.method != "GET"
        if name in self.param_convertors:
            known = kinds in ([], [params.Path])
            known &= type(self.param_convertors[name]) in (StringConvertor, PathConvertor)
        else:
            self.headers[name.replace("_", "-").encode()] = name
            known = kinds == [params.Header] and marks[0].convert_underscores and parameter.default is None
        if known and shape_of(hint) is str:
            self._validators[name] = TypeAdapter(hint).validator.validate_python
        return name in self._validators

    def arguments(self, path: dict[str, Any], request: Request) -> dict[str, Any]:
        """All but `caller` and `body`."""
        arguments = {}
        try:
            for name, value in path.items():
                arguments[name] = self._validators[name](_unescape(value) if "%" in value else value)
            for header, name in self.headers.items():
                if header in request.headers:
                    value = request.headers[header].decode(errors="surrogateescape")
                    arguments[name] = self._validators[name](
                        _unquote(value) if header == b"idempotency-key" else value
                    )
        except ValidationError as error:
            raise InvalidError("invalid_field", f"{name}: {from_validation(error)}", field=name) from None
        if self.query:
            try:
                arguments["query"] = self.query.parse(request.query)
            except ValidationError as error:
                raise from_validation(error) from None
        elif request.query and self.access is not Access.PROBE and not self.page:
            raise InvalidError("unknown_field", "This route takes no query parameters")
        return arguments


class Routes(list[Route]):
    """A group of routes under one heading of the API docs."""

    def __init__(self, tag: str) -> None:
        super().__init__()
        self._tag = tag

    def add[E: Endpoint](self, method: str, path: str, access: Access, **options: Any) -> Callable[[E], E]:
        def register(endpoint: E) -> E:
            self.append(Route(method, path, access, endpoint, tags=[self._tag], **options))
            return endpoint

        return register


def _unescape(text: str) -> str:
    """A lenient reading would take two different ids for one user."""
    try:
        if not _CONTROL.search(text := unquote(text, errors="strict")):
            return text
    except UnicodeDecodeError:
        pass
    raise InvalidError(
        "invalid_field", "The path should be UTF-8, with no control characters", field="user_id"
    )


def _unquote(key: str) -> str:
    """The IETF's draft puts the key in quotes, and most callers do not. Both name the same id."""
    match = _QUOTED.fullmatch(key)
    return re.sub(r"\\(.)", r"\1", match[1]) if match else key
