"""Requests, retries and errors, with no I/O. A driver does the sending and the waiting."""

import random
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, cast

import httpx
from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from prudent.errors import (
    AccessError,
    ConflictError,
    InvalidError,
    NotFoundError,
    PrudentError,
    UnavailableError,
)
from prudent.schemas.replies import Page, Problem
from prudent.schemas.values import MAX_BODY_BYTES

FIRST_WAIT = 0.2
LONGEST_WAIT = 30.0

_ERRORS: dict[int, type[PrudentError]] = {
    **dict.fromkeys([400, 413, 415, 422], InvalidError),
    **dict.fromkeys([401, 403], AccessError),
    404: NotFoundError,
    **dict.fromkeys([409, 412], ConflictError),
    **dict.fromkeys([408, 429, 502, 503, 504], UnavailableError),
}
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)

# A plan yields a request to send or seconds to wait, and is sent back what came of its last request.
Outcome = httpx.Response | httpx.RequestError | None
type Plan[T] = Generator[httpx.Request | float, Outcome, T]


@dataclass
class Call[T]:
    """One request, which must be safe to send twice. Values of None are left out."""

    method: str
    path: str
    reply: type[T]
    query: Mapping[str, Any] = field(default_factory=dict)
    body: Mapping[str, Any] | bytes | None = None  # bytes are JSON already, and so is a reply of that type
    headers: Mapping[str, str] = field(default_factory=dict)
    recover: Callable[[PrudentError], Plan[T] | T] | None = None
    """Decides on a refusal that an earlier attempt, whose reply was lost, may have caused."""


def perform[T](call: Call[T], http: httpx.Client | httpx.AsyncClient, retries: int) -> Plan[T]:
    request = _build(call, http)
    maybe_done = False
    attempt = 0
    while True:
        outcome = yield request
        assert outcome is not None
        if isinstance(outcome, httpx.Response) and outcome.is_success:
            return _read(call.reply, outcome)
        error = _refusal(outcome) if isinstance(outcome, httpx.Response) else _no_reply(outcome, request)
        if not isinstance(error, UnavailableError):
            if not (maybe_done and call.recover):
                raise error
            recovery = call.recover(error)
            return (yield from recovery) if isinstance(recovery, Generator) else recovery
        wait = _wait(attempt, outcome)
        if attempt >= retries or wait is None:
            raise error
        maybe_done |= not isinstance(outcome, _NEVER_SENT)
        attempt += 1
        yield wait


def next_call[T](call: Call[Page[T]], page: Page[T]) -> Call[Page[T]] | None:
    if page.next_cursor is None:
        return None
    return Call(call.method, call.path, call.reply, {**call.query, "cursor": page.next_cursor})


def _build(call: Call[Any], http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
    content, headers = None, call.headers
    if call.body is not None:
        try:
            content = call.body if isinstance(call.body, bytes) else to_json(_present(call.body))
        except PydanticSerializationError as error:
            raise InvalidError("invalid_json", f"The request cannot be written as JSON: {error}") from None
        if len(content) > MAX_BODY_BYTES:
            raise InvalidError("body_too_large", "A request holds at most 8 MiB; split it", status=413)
        headers = {**headers, "Content-Type": "application/json"}
    # As one absolute URL, which httpx parses once and not three times.
    query = str(httpx.QueryParams(_present(call.query)))
    url = f"{str(http.base_url).rstrip('/')}{call.path}{query and '?'}{query}"
    return http.build_request(call.method, url, content=content, headers=headers)


def _present(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _wait(attempt: int, outcome: Outcome) -> float | None:
    """Seconds until the next attempt, or None if the service asks for more patience than a caller has."""
    asked = outcome.headers.get("Retry-After", "") if isinstance(outcome, httpx.Response) else ""
    least = float(asked) if asked.isdecimal() else 0.0
    # The random share keeps clients that failed together from coming back together.
    backoff = min(FIRST_WAIT * 2.0 ** min(attempt, 10), LONGEST_WAIT) * random.uniform(0.5, 1)
    return least + backoff if least <= LONGEST_WAIT else None


def _read[T](reply: type[T], response: httpx.Response) -> T:
    if reply is bytes:
        return cast(T, response.content)
    try:
        value: T = _adapter(reply).validate_json(b"null" if response.status_code == 204 else response.content)
    except ValidationError as error:
        raise _foreign(response) from error
    return value


def _refusal(response: httpx.Response) -> PrudentError:
    try:
        problem: Problem = _adapter(Problem).validate_json(response.content)
    except ValidationError:
        return _foreign(response)
    if response.status_code == 401:
        problem.detail += ". The client and the command take it from PRUDENT_API_KEY"
    return _ERRORS.get(response.status_code, PrudentError)(
        problem.code,
        problem.detail,
        status=response.status_code,
        field=problem.field,
        row=problem.row,
        choices=problem.choices,
    )


def _foreign(response: httpx.Response) -> PrudentError:
    """A reply from a proxy or another program. Its 404 says nothing about a game or a user."""
    status = response.status_code
    kind = _ERRORS.get(status, PrudentError)
    return (PrudentError if kind in (NotFoundError, ConflictError) else kind)(
        "unexpected_reply",
        f"{_origin(response.request)} answered {status} {httpx.codes.get_reason_phrase(status)}, "
        "but not as Prudent does. Check the URL, and any proxy",
        status=status,
    )


def _no_reply(cause: httpx.RequestError, request: httpx.Request) -> UnavailableError:
    reason = str(cause) or type(cause).__name__
    if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout):
        detail = f"Cannot reach {_origin(request)} ({reason}). Check the URL, or start `prudent serve`"
        error = UnavailableError("unreachable", detail)
    else:
        error = UnavailableError("no_reply", f"No reply from {_origin(request)} ({reason})")
    error.__cause__ = cause
    return error


def _origin(request: httpx.Request) -> str:
    return f"{request.url.scheme}://{request.url.netloc.decode()}"
