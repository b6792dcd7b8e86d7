"""Budgets and overrides."""

from typing import Annotated

from fastapi import Path, Query

from prudent.api.access import Access
from prudent.api.replies import Reply, json_reply
from prudent.api.routes.parameters import GAME, GameName, Pages, UserId
from prudent.api.routing import Calling, Routes, Scoring
from prudent.schemas.replies import BudgetLevel, Override, Page
from prudent.schemas.requests import BudgetQuery, NewOverride
from prudent.scoring.reads import limits
from prudent.scoring.writes import games

routes = Routes("Budgets and overrides")

# Not under the user's own path, where deleting one could be taken for an erasure.
OVERRIDE = GAME + "/overrides/{user_id:path}"
Value = Annotated[BudgetQuery, Query()]


@routes.add("GET", GAME + "/budgets", Access.ANY, response_model=Page[BudgetLevel])
async def list_budgets(service: Scoring, game: GameName, query: Value) -> Reply:
    """What is left in each budget."""
    return json_reply(await service.read(game, limits.levels, query.value))


@routes.add("POST", GAME + "/budgets/{name}/refill", Access.ADMIN, response_model=BudgetLevel)
async def refill_budget(
    service: Scoring, caller: Calling, game: GameName, name: Annotated[str, Path()], query: Value
) -> Reply:
    """Fill a budget. One with `by` is filled for the `value` given, or else for all."""
    return json_reply(await service.change(caller, games.refill, game, name, query.value))


@routes.add("GET", GAME + "/overrides", Access.OVERSEE, response_model=Page[Override])
async def list_overrides(service: Scoring, game: GameName, query: Pages) -> Reply:
    """The overrides, by user id. Those whose `until` has passed stay listed until they are removed."""
    return json_reply(await service.read(game, limits.overrides, query))


@routes.add("GET", OVERRIDE, Access.ANY, response_model=Override)
async def get_override(service: Scoring, game: GameName, user_id: UserId) -> Reply:
    """A user's override."""
    return json_reply(await service.get_override(game, user_id))


@routes.add(
    "PUT",
    OVERRIDE,
    Access.ADMIN,
    response_model=Override,
    responses={201: {"model": Override, "description": "The user had none"}},
)
async def put_override(
    service: Scoring, caller: Calling, game: GameName, user_id: UserId, body: NewOverride
) -> Reply:
    """Block a user, restrict their offers, or give them another loss limit. They need not be known yet."""
    override, created = await service.put_override(game, user_id, body, caller)
    return json_reply(override, 201 if created else 200)


@routes.add("DELETE", OVERRIDE, Access.ADMIN, status_code=204)
async def remove_override(service: Scoring, caller: Calling, game: GameName, user_id: UserId) -> Reply:
    """Put a user back under the game's own limits."""
    await service.remove_override(game, user_id, caller)
    return Reply(204)
