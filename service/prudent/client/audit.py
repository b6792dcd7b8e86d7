"""The audit trail, a game's revisions, and privacy requests."""

from datetime import date
from typing import Any

from prudent.client.drivers import paged, single
from prudent.client.parts import PAGE, game_path, segment
from prudent.client.protocol import Call
from prudent.schemas.audit import Erasure, Event, EventPage, Holding, Revision
from prudent.schemas.replies import EventKind, Page, StoredGame


class AuditMethods:
    @paged
    def events(
        self,
        *,
        cursor: str | None = None,
        game: str | None = None,
        kind: EventKind | None = None,
        user_id: str | int | None = None,
        since: date | str | None = None,
        page_size: int = PAGE,
    ) -> Call[Page[Event]]:
        """The audit trail, oldest first. Pass an event's `cursor` to go on after it."""
        query = {"cursor": cursor, "game": game, "kind": kind, "user_id": user_id, "since": since}
        return Call("GET", "/v1/events", EventPage, query | {"limit": page_size})

    @single
    def event_page(self, /, **query: Any) -> Call[EventPage]:
        """One page, with the filters of `events`. To poll, pass its `resume_cursor` as the next `cursor`."""
        return Call("GET", "/v1/events", EventPage, {"limit": PAGE} | query)

    @paged
    def revisions(self, game: str, *, page_size: int = PAGE) -> Call[Page[Revision]]:
        """Who changed the game, when and in what, newest first."""
        return Call("GET", game_path(game) + "/revisions", Page[Revision], {"limit": page_size})

    @single
    def roll_back(self, game: str, revision: int) -> Call[StoredGame]:
        """Restore an earlier revision whole, as a new one."""
        return Call("POST", game_path(game) + "/rollback", StoredGame, body={"revision": revision})

    @paged
    def holdings(self, user_id: str | int) -> Call[Page[Holding]]:
        """The games that hold something on a user."""
        return Call("GET", _person(user_id), Page[Holding])

    @single
    def erase_everywhere(self, user_id: str | int, *, vacuum: bool = True) -> Call[Erasure]:
        """Erase a user from every game that the key covers. On SQLite, no file holds the id afterwards."""
        return Call("DELETE", _person(user_id), Erasure, {"vacuum": vacuum})


def _person(user_id: str | int) -> str:
    return "/v1/users/" + segment("user_id", user_id)
