"""The console's pages."""

import re
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Annotated

from fastapi import Header, Query
from msgspec.structs import replace
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from prudent.api.access import Access
from prudent.api.replies import Reply, problem_reply
from prudent.api.routing import Calling, Routes, Scoring
from prudent.console import formats, pages, rendering
from prudent.console.earnings import ALL
from prudent.console.first_steps import DEFAULT_URLS, FirstSteps
from prudent.console.rationing import Rations
from prudent.console.user_summary import View
from prudent.core.fields import expecting
from prudent.errors import NotFoundError, PrudentError, from_validation
from prudent.schemas.values import Id, UserId
from prudent.scoring.engine.catalog import Caller
from prudent.scoring.service import Service
from prudent.store.population import Ranking

routes = Routes("Console")

Page = Callable[..., Awaitable[Reply]]

HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        b"base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),  # addresses hold user ids
    (b"cache-control", b"no-store"),
]
STATIC_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"private, max-age=86400")]

_HOST = re.compile(r"[\w.:\[\]-]{1,255}", re.ASCII)

_rations = cache(Rations)  # one for each worker's service


class Unchecked(BaseModel):
    model_config = ConfigDict(extra="allow")

    def read_as[Model: BaseModel](self, model: type[Model], **path: str) -> Model:
        """A field of a form that was left empty is absent."""
        try:
            return model.model_validate({name: value for name, value in self if value} | path)
        except ValidationError as error:
            raise from_validation(error) from None


Form = Annotated[Unchecked, Query()]
Ordinal = Annotated[int, Field(ge=1, lt=2**53), expecting("a whole number, 1 or more")]


PageNumber = Annotated[int, Field(ge=1, le=10**8), expecting("a page number, 1 or more")]
Sent = Annotated[str | None, Header()]


class Numbered(BaseModel):
    page: PageNumber = 1


class Period(BaseModel):
    days: Annotated[
        Annotated[int, Field(ge=1, le=ALL)] | None,
        BeforeValidator(lambda days: ALL if days == "all" else days),
        expecting('a number of days, or "all"'),
    ] = None


class Resumed(BaseModel):
    cursor: Id | None = None


class Search(Numbered):
    # No id holds a tab or a line break, but a paste from a spreadsheet does.
    id: Annotated[Id, BeforeValidator(lambda text: re.sub(r"[\t\r\n]", " ", text))] = ""
    first: Id = ""
    list: Ranking | None = None


class UserView(BaseModel):
    user_id: UserId
    until: Ordinal | None = None
    decisions: PageNumber = 1
    corrections: PageNumber = 1
    settle: Id | None = None


def _html(text: str) -> Reply:
    return Reply(200, text.encode(), b"text/html; charset=utf-8", HEADERS)


def _redirect(*segments: str) -> Reply:
    return Reply(303, headers=[*HEADERS, (b"location", formats.address(*segments).encode())])


async def _error_page(error: PrudentError, game: str | None) -> Reply:
    headers = [*HEADERS, *problem_reply(error, page=True).headers]
    return replace(_html(await pages.problem(error, game)), status=error.status, headers=headers)


def _page(path: str, access: Access = Access.OVERSEE) -> Callable[[Page], Page]:
    return routes.add("GET", path, access, error_page=_error_page, include_in_schema=False)


def _pages(service: Service, caller: Caller) -> pages.Pages:
    return pages.Pages(_rations(service), caller)


def _first_steps(caller: Caller, host: str | None, scheme: str | None) -> FirstSteps:
    host = (host or "").partition(",")[0].strip()
    url = f"{'https' if (scheme or '').startswith('https') else 'http'}://{host}"
    return FirstSteps(url if _HOST.fullmatch(host) else DEFAULT_URLS[0], needs_key=not caller.keyless)


@_page("/")
async def games_page(
    service: Scoring,
    caller: Calling,
    host: Sent = None,
    x_forwarded_host: Sent = None,
    x_forwarded_proto: Sent = None,
) -> Reply:
    first_steps = _first_steps(caller, x_forwarded_host or host, x_forwarded_proto)
    return _html(await _pages(service, caller).games(first_steps))


@_page("/games/{game}")
async def game_page(
    service: Scoring,
    caller: Calling,
    game: str,
    query: Form,
    host: Sent = None,
    x_forwarded_host: Sent = None,
    x_forwarded_proto: Sent = None,
) -> Reply:
    first_steps = _first_steps(caller, x_forwarded_host or host, x_forwarded_proto)
    days = query.read_as(Period).days
    return _html(await _pages(service, caller).game(game, days, first_steps))


@_page("/games/{game}/model")
async def model_page(service: Scoring, caller: Calling, game: str) -> Reply:
    return _html(await _pages(service, caller).model(game))


@_page("/games/{game}/overdue")
async def overdue_page(service: Scoring, caller: Calling, game: str, query: Form) -> Reply:
    return _html(await _pages(service, caller).overdue(game, query.read_as(Numbered).page))


@_page("/games/{game}/events")
async def events_page(service: Scoring, caller: Calling, game: str, query: Form) -> Reply:
    return _html(await _pages(service, caller).events(game, query.read_as(Resumed).cursor))


@_page("/games/{game}/users")
async def users_page(service: Scoring, caller: Calling, game: str, query: Form) -> Reply:
    wanted, console = query.read_as(Search), _pages(service, caller)
    if wanted.list:
        return _html(await console.ranking(game, wanted.list, wanted.page))
    user_id, page = await console.search(game, wanted.id, wanted.first)
    return _html(page) if user_id is None else _redirect("games", game, "users", user_id)


@_page("/games/{game}/users/{user_id:path}")
async def user_page(service: Scoring, caller: Calling, game: str, user_id: str, query: Form) -> Reply:
    if not user_id:
        return _redirect("games", game, "users")
    view = query.read_as(UserView, user_id=user_id).model_dump(exclude={"user_id"})
    return _html(await _pages(service, caller).user(game, user_id, View(**view)))


@_page("/games{rest:path}")
async def no_page(service: Scoring, caller: Calling, rest: str) -> Reply:
    if rest in ("", "/"):
        return _redirect()
    if rest.startswith("/") and rest.endswith("/"):
        return _redirect("games", *rest.strip("/").split("/"))
    raise NotFoundError("unknown_route", "The console has no page at this address")


# These two hold no data, and the page that asks for a key needs them.


@_page("/console/style.css", Access.PROBE)
async def stylesheet(service: Scoring) -> Reply:
    return Reply(200, rendering.static("style.css"), b"text/css; charset=utf-8", STATIC_HEADERS)


@_page("/console/icon.svg", Access.PROBE)
async def icon(service: Scoring) -> Reply:
    return Reply(200, rendering.static("icon.svg"), b"image/svg+xml", STATIC_HEADERS)
