"""Reading and storing the log in bulk."""

from typing import Annotated

from fastapi import Query

from prudent.api.access import Access
from prudent.api.replies import Reply, json_reply
from prudent.api.routes.parameters import GAME, GameName
from prudent.api.routing import Calling, Routes, Scoring
from prudent.schemas.bulk_log import LogPage, LogQuery, NewColumns
from prudent.schemas.replies import BatchCounts
from prudent.scoring.reads import bulk_log
from prudent.scoring.writes import bulk

routes = Routes("History")


@routes.add("GET", GAME + "/columns", Access.OVERSEE, response_model=LogPage)
async def log_columns(service: Scoring, game: GameName, query: Annotated[LogQuery, Query()]) -> Reply:
    """The observations that count, user by user in fold order, as columns: the fast way to read all."""
    return json_reply(await service.read(game, bulk_log.page, query))


@routes.add("POST", GAME + "/columns", Access.WRITE, response_model=BatchCounts)
async def record_columns(service: Scoring, caller: Calling, game: GameName, body: NewColumns) -> Reply:
    """Report many observations as columns, all or nothing. New users' logs, in fold order, go fastest."""
    return json_reply(await bulk.record_columns(service.writer, game, body, caller))
