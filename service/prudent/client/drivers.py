"""The two ways to run a call, and the decorators that give each method the right type for both."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import wraps
from importlib.util import find_spec
from inspect import signature
from time import sleep
from typing import TYPE_CHECKING, Any, Concatenate, Self, get_args, overload

import httpx

from prudent import DEFAULT_URL
from prudent.client.protocol import Call, Outcome, Plan, next_call, perform
from prudent.errors import InvalidError
from prudent.schemas.replies import Page

# httpcore tries to import this four times a request, and each search in vain takes about 50 microseconds.
if not find_spec("sniffio"):
    sys.modules["sniffio"] = None  # type: ignore[assignment]


class Connection[Http: (httpx.Client, httpx.AsyncClient)]:
    """What both drivers are made with."""

    _open: type[Http]

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        timeout: float | httpx.Timeout = 30.0,
        retries: int = 3,
        transport: httpx.BaseTransport | httpx.AsyncBaseTransport | None = None,
    ) -> None:
        """`url` and `api_key` default to PRUDENT_URL and PRUDENT_API_KEY. `timeout` is per attempt."""
        base = _base_url(url or os.environ.get("PRUDENT_URL") or DEFAULT_URL)
        key = (os.environ.get("PRUDENT_API_KEY", "") if api_key is None else api_key).strip()
        if not (key.isascii() and key.isprintable()):
            raise InvalidError("invalid_key", "The API key should be printable ASCII")
        self._retries = retries
        try:
            self._http: Http = self._open(
                base_url=base,
                headers={"Authorization": f"Bearer {key}"} if key else None,
                timeout=timeout,
                # Plain HTTP has no certificate to check, and loading the authorities takes 13 ms.
                verify=base.scheme == "https",
                transport=transport,  # type: ignore[arg-type]
                # A proxy from the environment cannot reach this machine's service, nor should it see the key.
                trust_env=base.host not in ("127.0.0.1", "localhost", "::1"),
            )
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            cure = "Install httpx[socks]" if isinstance(error, ImportError) else "Correct it"
            raise InvalidError(
                "invalid_proxy",
                f"The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used. {cure}, or unset it",
            ) from error

    def _plan[T](self, call: Call[T]) -> Plan[T]:
        return perform(call, self._http, self._retries)


class Blocking(Connection[httpx.Client]):
    _open = httpx.Client

    def _run[T](self, call: Call[T]) -> T:
        plan = self._plan(call)
        outcome: Outcome = None
        while True:
            try:
                step = plan.send(outcome)
                if isinstance(step, httpx.Request):
                    outcome = self._http.send(step)
                else:
                    sleep(step)
            except httpx.RequestError as error:
                outcome = error
            except StopIteration as done:
                return done.value  # type: ignore[no-any-return]

    def _list[T](self, call: Call[Page[T]] | None) -> Iterator[T]:
        while call:
            page = self._run(call)
            yield from page.items
            call = next_call(call, page)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Awaiting(Connection[httpx.AsyncClient]):
    _open = httpx.AsyncClient

    async def _run[T](self, call: Call[T]) -> T:
        plan = self._plan(call)
        outcome: Outcome = None
        while True:
            try:
                step = plan.send(outcome)
                if isinstance(step, httpx.Request):
                    outcome = await self._http.send(step)
                else:
                    await asyncio.sleep(step)
            except httpx.RequestError as error:
                outcome = error
            except StopIteration as done:
                return done.value  # type: ignore[no-any-return]

    async def _list[T](self, call: Call[Page[T]] | None) -> AsyncIterator[T]:
        while call:
            page = await self._run(call)
            for item in page.items:
                yield item
            call = next_call(call, page)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


if TYPE_CHECKING:

    class _Single[**P, T]:
        @overload
        def __get__(self, client: Blocking, owner: Any) -> Callable[P, T]: ...
        @overload
        def __get__(self, client: Awaiting, owner: Any) -> Callable[P, Coroutine[Any, Any, T]]: ...
        def __get__(self, client: Any, owner: Any) -> Any: ...

    class _Paged[**P, T]:
        @overload
        def __get__(self, client: Blocking, owner: Any) -> Callable[P, Iterator[T]]: ...
        @overload
        def __get__(self, client: Awaiting, owner: Any) -> Callable[P, AsyncIterator[T]]: ...
        def __get__(self, client: Any, owner: Any) -> Any: ...


def single[**P, T](method: Callable[Concatenate[Any, P], Call[T]]) -> _Single[P, T]:
    """Make a method that describes a call return its reply, or an awaitable of it."""
    return _driven(method, "_run")  # type: ignore[no-any-return]


def paged[**P, T](method: Callable[Concatenate[Any, P], Call[Page[T]]]) -> _Paged[P, T]:
    """Make a method that describes a list's first page return an iterator over every item."""
    return _driven(method, "_list")  # type: ignore[no-any-return]


def _driven(method: Callable[..., Call[Any]], driver: str) -> Any:
    @wraps(method)
    def run(client: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(client, driver)(method(client, *args, **kwargs))

    # So that `help` names what the caller gets, and not the call.
    described = signature(method)
    [reply] = get_args(described.return_annotation)
    if driver == "_list":
        reply = Iterator[get_args(reply)]  # type: ignore[misc]
    run.__signature__ = described.replace(return_annotation=reply)  # type: ignore[attr-defined]
    return run


def _base_url(url: str) -> httpx.URL:
    try:
        base = httpx.URL(url)
    except httpx.InvalidURL:
        base = httpx.URL()
    if base.scheme not in ("http", "https") or not base.host or base.query or (base.port or 0) > 65535:
        raise InvalidError("invalid_url", f"The service's URL should look like {DEFAULT_URL}")
    return base.copy_with(fragment=None)
