"""Who may call what."""

import asyncio
import base64
from contextlib import suppress
from enum import Enum
from typing import Protocol

from prudent.api.local import Locals
from prudent.api.request import Request
from prudent.errors import AccessError, PrudentError, UnavailableError
from prudent.scoring.engine.batcher import Batcher
from prudent.scoring.engine.catalog import Caller, Games
from prudent.scoring.service import Service
from prudent.scoring.writes.keys import PREFIX, digest_of
from prudent.settings import Settings

KEYLESS = Caller(keyless=True)
NOBODY = Caller(role="read", games=frozenset())
OUTAGE_SECONDS = 1  # how long a route that needs no database waits to hear of revoked keys
_PREFIX = PREFIX.encode()


class Access(Enum):
    """The roles that a route admits."""

    PROBE = ()  # exempt from all checks
    ANY = ("read", "app", "admin")
    WRITE = ("app", "admin")
    OVERSEE = ("read", "admin")
    ADMIN = ("admin",)


class Door(Protocol):
    """What the guard needs to know of a route."""

    access: Access
    page: bool
    whole_service: bool
    needs_database: bool
    confirms_caller: bool


class Guard:
    """Asks for a key if the service has ever had one. Otherwise it admits only callers on this machine."""

    def __init__(self, settings: Settings, service: Service) -> None:
        by_role = {"read": settings.read_keys, "app": settings.app_keys, "admin": settings.admin_keys}
        # Looking up a key's hash tells nothing of the key by the time that it takes.
        self._set: dict[str, list[Caller]] = {}
        for role, keys in by_role.items():
            for key in keys:
                digest = digest_of(key.get_secret_value().encode())
                self._set.setdefault(digest, []).append(Caller(f"env:{role}", role))
        self._locals = Locals(settings.allowed_hosts)
        self._catalog = service.catalog

        async def refresh(waiting: list[None]) -> list[Games]:
            return [await service.games()] * len(waiting)

        # Requests share a query, so that a flood of wrong keys is none for the database.
        self._refreshes = Batcher(refresh, limit=settings.queue_limit, patience=2 * settings.database_timeout)
        service.queues.append(self._refreshes)

    def admit(self, request: Request, door: Door, fresh: Games | None = None) -> Caller | None:
        """Who is calling, if they may. None if that takes a fresh copy of the keys: see `admit_afresh`."""
        if door.access is Access.PROBE:
            return NOBODY
        stored, roles = self._catalog.cached if fresh is None else fresh, door.access._value_
        key, is_password = (
            _key_in(request, door.page) if b"authorization" in request.headers else (None, False)
        )
        digest = "" if key is None else digest_of(key)
        if callers := self._set.get(digest):
            caller = next((one for one in callers if one.role in roles), callers[0])
        elif fresh is None and digest in stored.callers and door.confirms_caller:
            caller = stored.callers[digest]
        elif fresh is None and key and key.startswith(_PREFIX):
            return None
        elif digest in stored.callers:
            caller = stored.callers[digest]
        elif not self._set and not stored.has_keys:
            self._locals.check(request)
            return KEYLESS if fresh is not None or door.confirms_caller else None
        elif key is None:
            raise AccessError("key_required", "Send a key, as Authorization: Bearer KEY", status=401)
        else:
            raise AccessError("unknown_key", "The key is not one of this service's", status=401)
        status = 401 if is_password else 403  # which makes a browser ask for another
        if caller.role not in roles:
            raise AccessError(
                "forbidden", f"This needs a key of the role {' or '.join(roles)}", status=status
            )
        if caller.games is not None and door.whole_service:
            raise AccessError("forbidden", "This needs a key that covers all games", status=status)
        return caller

    async def admit_afresh(self, request: Request, door: Door) -> Caller:
        stored = self._catalog.cached
        if door.needs_database or stored.stamp < 0:  # or the keys have never been read
            stored = await self._refreshes.submit(None)
        else:
            with suppress(UnavailableError, TimeoutError):
                stored = await asyncio.wait_for(self._refreshes.submit(None), OUTAGE_SECONDS)
        caller = self.admit(request, door, stored)
        assert caller
        return caller

    def unknown_game(self, name: str, caller: Caller) -> PrudentError:
        """The same refusal for a game that does not exist as for one that the caller may not see."""
        try:
            self._catalog.cached.open(name, caller._replace(games=(caller.games or frozenset()) - {name}))
        except PrudentError as error:
            return error
        raise AssertionError


def _key_in(request: Request, page: bool) -> tuple[bytes | None, bool]:
    """The key that was sent, and whether as a password."""
    scheme, _, sent = request.headers[b"authorization"].partition(b" ")
    if scheme.lower() == b"bearer":
        return sent.strip(), False
    # A browser resends a Basic password unasked, so it opens only pages, which change nothing.
    if page and scheme.lower() == b"basic":
        try:
            return base64.b64decode(sent).partition(b":")[2].strip(), True
        except ValueError:
            return b"", True
    return None, False
