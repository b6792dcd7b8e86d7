"""Reading and erasing what is stored about users."""

from datetime import datetime
from types import NoneType
from typing import Literal

from prudent.client.drivers import paged, single
from prudent.client.parts import PAGE, already_gone, game_path, user_path
from prudent.client.protocol import Call
from prudent.schemas.replies import (
    DecisionItem,
    DecisionStatus,
    HistoryItem,
    Observation,
    Page,
    User,
    UserSort,
)


class HistoryMethods:
    @single
    def erase(self, game: str, user_id: str | int) -> Call[None]:
        """Erase a user, with their observations and decisions."""
        return Call("DELETE", user_path(game, user_id), NoneType, recover=already_gone)

    @paged
    def history(self, game: str, user_id: str | int, *, page_size: int = PAGE) -> Call[Page[HistoryItem]]:
        """A user's observations, oldest first, with the confidence and balance after each."""
        path = user_path(game, user_id) + "/observations"
        return Call("GET", path, Page[HistoryItem], {"limit": page_size})

    @paged
    def log(self, game: str, *, page_size: int = PAGE) -> Call[Page[Observation]]:
        """Every observation, user by user in fold order. Void ones are included, and flagged."""
        return Call("GET", game_path(game) + "/observations", Page[Observation], {"limit": page_size})

    @paged
    def decisions(
        self,
        game: str,
        user_id: str | int | None = None,
        *,
        status: DecisionStatus | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        page_size: int = PAGE,
    ) -> Call[Page[DecisionItem]]:
        """One user's decisions, or everyone's, each with the recommendation as it was given."""
        owner = game_path(game) if user_id is None else user_path(game, user_id)
        query = {"status": status, "since": since, "until": until, "limit": page_size}
        return Call("GET", owner + "/decisions", Page[DecisionItem], query)

    @paged
    def users(
        self,
        game: str,
        *,
        sort: UserSort | None = None,
        order: Literal["asc", "desc"] | None = None,
        offer: str | None = None,
        min_observations: int | None = None,
        page_size: int = PAGE,
    ) -> Call[Page[User]]:
        """The game's users, by `user_id` unless `sort` says otherwise."""
        query = {"sort": sort, "order": order, "offer": offer, "min_observations": min_observations}
        return Call("GET", game_path(game) + "/users", Page[User], query | {"limit": page_size})
