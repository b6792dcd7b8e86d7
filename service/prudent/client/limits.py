"""Budgets and overrides."""

from collections.abc import Sequence
from datetime import datetime
from types import NoneType
from typing import Literal

from prudent.client.drivers import paged, single
from prudent.client.parts import PAGE, already_gone, game_path, segment, several, user_path
from prudent.client.protocol import Call
from prudent.schemas.replies import BudgetLevel, Override, Page


class LimitMethods:
    @paged
    def budgets(self, game: str, *, value: str | float | None = None) -> Call[Page[BudgetLevel]]:
        """What is left in each budget. For one with `by`, in that of `value`, or else in the emptiest."""
        return Call("GET", game_path(game) + "/budgets", Page[BudgetLevel], {"value": value})

    @single
    def refill_budget(self, game: str, name: str, *, value: str | float | None = None) -> Call[BudgetLevel]:
        """Fill a budget. One with `by` is filled for `value`, or else for every value."""
        path = f"{game_path(game)}/budgets/{segment('name', name)}/refill"
        return Call("POST", path, BudgetLevel, {"value": value})

    @single
    def put_override(
        self,
        game: str,
        user_id: str | int,
        *,
        reason: str,
        offers: Sequence[str] | None = None,
        loss_limit: float | Literal["off"] | None = None,
        until: datetime | str | None = None,
    ) -> Call[Override]:
        """Give a user other limits, in place of any earlier override. `offers=[]` blocks them."""
        allowed = None if offers is None else several(offers)
        body = {"offers": allowed, "loss_limit": loss_limit, "until": until, "reason": reason}
        return Call("PUT", user_path(game, user_id, "overrides"), Override, body=body)

    @single
    def get_override(self, game: str, user_id: str | int) -> Call[Override]:
        """Raises `NotFoundError` if the user has none."""
        return Call("GET", user_path(game, user_id, "overrides"), Override)

    @single
    def delete_override(self, game: str, user_id: str | int) -> Call[None]:
        """Put a user back under the game's own limits."""
        return Call("DELETE", user_path(game, user_id, "overrides"), NoneType, recover=already_gone)

    @paged
    def overrides(self, game: str, *, page_size: int = PAGE) -> Call[Page[Override]]:
        """Every override, by user id, those that have ended included."""
        return Call("GET", game_path(game) + "/overrides", Page[Override], {"limit": page_size})
