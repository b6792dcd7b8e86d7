"""Reading and erasing what is stored about users."""

from typing import Annotated

from fastapi import Query

from prudent.api.access import Access
from prudent.api.replies import Reply, json_reply
from prudent.api.routes.parameters import GAME, USER, GameName, Pages, UserId
from prudent.api.routing import Calling, Routes, Scoring
from prudent.schemas.replies import DecisionItem, HistoryItem, Observation, Page, User
from prudent.schemas.requests import DecisionFilter, UserFilter
from prudent.scoring.reads import listings

routes = Routes("History")

Decisions = Annotated[DecisionFilter, Query()]


@routes.add("GET", USER + "/observations", Access.ANY, response_model=Page[HistoryItem])
async def user_history(service: Scoring, game: GameName, user_id: UserId, query: Pages) -> Reply:
    """A user's observations, oldest first, each with the confidence and balance after it."""
    return json_reply(await service.history(game, user_id, query))


@routes.add("GET", USER + "/decisions", Access.ANY, response_model=Page[DecisionItem])
async def user_decisions(service: Scoring, game: GameName, user_id: UserId, query: Decisions) -> Reply:
    """A user's decisions, oldest first, each with the recommendation as it was given."""
    return json_reply(await service.decisions(game, user_id, query))


@routes.add("DELETE", USER, Access.ADMIN, status_code=204)
async def erase_user(service: Scoring, caller: Calling, game: GameName, user_id: UserId) -> Reply:
    """Erase a user from this game. Rows from before cannot come back, and their loss limit starts afresh."""
    await service.erase(game, user_id, caller)
    return Reply(204)


@routes.add("GET", GAME + "/users", Access.OVERSEE, response_model=Page[User])
async def list_users(service: Scoring, game: GameName, query: Annotated[UserFilter, Query()]) -> Reply:
    """The game's users. After a change of the game, the list lags until the profiles catch up."""
    return json_reply(await service.read(game, listings.users, query))


@routes.add("GET", GAME + "/observations", Access.OVERSEE, response_model=Page[Observation])
async def whole_log(service: Scoring, game: GameName, query: Pages) -> Reply:
    """Every observation, user by user, in the order in which they are folded."""
    return json_reply(await service.read(game, listings.whole_log, query))


@routes.add("GET", GAME + "/decisions", Access.OVERSEE, response_model=Page[DecisionItem])
async def all_decisions(service: Scoring, game: GameName, query: Decisions) -> Reply:
    """Every decision, user by user."""
    return json_reply(await service.decisions(game, None, query))
