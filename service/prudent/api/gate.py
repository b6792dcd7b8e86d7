"""What every request passes through: its route, access, size limits, errors, metrics and the log."""

import itertools
import re
from collections.abc import Sequence
from secrets import token_hex
from time import perf_counter
from types import SimpleNamespace
from typing import Any, cast
from urllib.parse import unquote

import structlog

from prudent.api import metrics
from prudent.api.access import Access, Door, Guard
from prudent.api.bodies import SMALL_BODY_BYTES, Bodies, Share
from prudent.api.replies import Reply, problem_reply
from prudent.api.request import Request
from prudent.api.router import Router
from prudent.api.routing import Route
from prudent.errors import InvalidError, PrudentError
from prudent.schemas.values import MAX_ROWS
from prudent.scoring.service import Service
from prudent.settings import Settings

log = structlog.get_logger()

_REQUEST_ID = re.compile(rb"[\w.:-]{1,128}")
_NO_ROUTE = cast(
    Door,
    SimpleNamespace(
        access=Access.ANY, page=False, whole_service=False, needs_database=False, confirms_caller=True
    ),
)


class Gate:
    def __init__(self, routes: Sequence[Route], service: Service, settings: Settings) -> None:
        self._router = Router(routes)
        self._service = service
        self._guard = Guard(settings, service)
        self._bodies = Bodies()
        self._log_all = settings.access_log
        self._ids = map(f"{token_hex(6)}-%x".encode().__mod__, itertools.count())

    async def answer(self, request: Request) -> tuple[Reply, bytes]:
        started = perf_counter()
        request_id = request.headers.get(b"x-request-id")
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = next(self._ids)
        address = request.path.decode(errors="surrogateescape")
        route, path = self._router.match(request.method, address)
        share = code = caller = None
        try:
            if request.fault:
                raise request.fault
            door = route or _NO_ROUTE
            caller = self._guard.admit(request, door) or await self._guard.admit_afresh(request, door)
            if route is None:
                raise self._router.refusal(address)
            arguments = route.arguments(path, request)
            if caller.games is not None and "game" in path and arguments["game"] not in caller.games:
                raise self._guard.unknown_game(arguments["game"], caller)
            if route.takes_caller:
                arguments["caller"] = caller
            body = request.body
            if not request.complete or len(body) > SMALL_BODY_BYTES or b"content-encoding" in request.headers:
                share = Share(self._bodies)
                await share.read(request)
            if route.body is None:
                if body and bytes(body.strip()) not in (b"", b"{}", b"null"):
                    raise InvalidError("unknown_field", "This route takes no body")
            elif share and len(body) > SMALL_BODY_BYTES:
                await share.use()
                if route.access is Access.WRITE:
                    # Parsing batches only to turn them away would leave no time to serve any.
                    self._service.writer.queue.require_room(min(body.count(b'"response"'), MAX_ROWS))
                arguments["body"] = await route.body.parse_long(body)
                body.clear()
            else:
                arguments["body"] = route.body.parse(body or b"{}")
            reply = await route.endpoint(self._service, **arguments)
            if share and route.body and not isinstance(reply.body, bytes):
                reply.body, share = share.release_after(reply.body), None
        except PrudentError as error:
            code, error.__traceback__ = error.code, None  # whose frames hold a whole batch, in a cycle
            if code == "unknown_game" and caller and caller.games is not None:
                error = self._guard.unknown_game(unquote(path.get("game", "")), caller)  # naming no other
            reply = await _refusal(error, route, path)
        except Exception:
            log.exception("request_failed", request_id=request_id.decode())
            metrics.FAULTS.add(1)
            reply = problem_reply(
                PrudentError("internal_error", "A fault in Prudent. Its log has the details")
            )
        finally:
            if share:
                share.release()
                request.body.clear()  # an error's traceback can keep the request until the next collection

        # Labels come from the route and never from the request, so a caller cannot multiply them.
        method, template = (route.method, route.path_format) if route else ("other", "other")
        seconds = perf_counter() - started
        metrics.REQUEST_SECONDS.observe(seconds, (method, template, reply.status))
        if self._log_all or reply.status >= 400:
            log.info(
                "request",
                request_id=request_id.decode(),
                method=method,
                route=template,
                status=reply.status,
                code=code,
                ms=round(seconds * 1000, 1),
            )
        return reply, request_id


async def _refusal(error: PrudentError, route: Route | None, path: dict[str, Any]) -> Reply:
    if route and route.error_page:
        return await route.error_page(error, path.get("game"))
    return problem_reply(error, page=bool(route and route.page))
