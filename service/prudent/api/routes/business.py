"""Reports and trials."""

from typing import Annotated

from fastapi import Query

from prudent.api.access import Access
from prudent.api.replies import Reply, json_reply
from prudent.api.routes.parameters import GAME, GameName
from prudent.api.routing import Routes, Scoring
from prudent.schemas.business import ReportQuery, ReportRow, TrialResult
from prudent.schemas.replies import Page
from prudent.scoring.reads import reports, trials

routes = Routes("Reports and trials")


@routes.add("GET", GAME + "/report", Access.OVERSEE, response_model=Page[ReportRow])
async def get_report(service: Scoring, game: GameName, query: Annotated[ReportQuery, Query()]) -> Reply:
    """What the game has earned, by UTC day, offer or revision. Corrections count where their rows do."""
    return json_reply(await service.read(game, reports.report, query))


@routes.add("GET", GAME + "/trial", Access.OVERSEE, response_model=TrialResult)
async def get_trial(service: Scoring, game: GameName) -> Reply:
    """How the running trial stands. Look as often as you like: the margin allows for it."""
    return json_reply(await service.read(game, trials.result))
