"""Reading the whole log in bulk."""

from typing import Annotated

from fastapi import Query

from prudent.api.access import Access
from prudent.api.replies import Reply, json_reply
from prudent.api.routes.parameters import GAME, GameName
from prudent.api.routing import Routes, Scoring
from prudent.schemas.bulk_log import LogPage, LogQuery
from prudent.scoring.reads import bulk_log

routes = Routes("History")


@routes.add("GET", GAME + "/columns", Access.OVERSEE, response_model=LogPage)
async def log_columns(service: Scoring, game: GameName, query: Annotated[LogQuery, Query()]) -> Reply:
    """The observations that count, user by user in fold order, as columns: the fast way to read all."""
    return json_reply(await service.read(game, bulk_log.page, query))
