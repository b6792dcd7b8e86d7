"""The audit trail, a game's revisions, and privacy requests."""

from typing import Annotated

from fastapi import Query

from prudent.api.access import Access
from prudent.api.replies import Reply, json_reply
from prudent.api.routes.parameters import GAME, GameName, Pages, UserId
from prudent.api.routing import Calling, Routes, Scoring
from prudent.schemas.audit import Erasure, ErasureQuery, EventFilter, EventPage, Holding, Revision, Rollback
from prudent.schemas.replies import Page, StoredGame
from prudent.scoring.jobs.forget import forget
from prudent.scoring.reads import events, person, revisions
from prudent.scoring.writes import rollback

routes = Routes("Audit and privacy")

PERSON = "/v1/users/{user_id:path}"


@routes.add("GET", "/v1/events", Access.OVERSEE, response_model=EventPage)
async def list_events(service: Scoring, caller: Calling, query: Annotated[EventFilter, Query()]) -> Reply:
    """The audit trail, oldest first. A reader that keeps its `resume_cursor` misses nothing."""
    return json_reply(await service.database.read(lambda session: events.trail(session, caller, query)))


@routes.add("GET", GAME + "/revisions", Access.OVERSEE, response_model=Page[Revision])
async def list_revisions(service: Scoring, game: GameName, query: Pages) -> Reply:
    """Who changed the game, when and in what, newest first."""
    return json_reply(await service.read(game, revisions.listed, query))


@routes.add("POST", GAME + "/rollback", Access.ADMIN, response_model=StoredGame)
async def roll_back(service: Scoring, caller: Calling, game: GameName, body: Rollback) -> Reply:
    """Restore an earlier revision whole, as a new one. Unlike a PUT, this clears what that one lacked."""
    return json_reply(await service.change(caller, rollback.restore, game, body.revision))


@routes.add("GET", PERSON, Access.OVERSEE, response_model=Page[Holding])
async def list_holdings(service: Scoring, caller: Calling, user_id: UserId) -> Reply:
    """The games that hold something on a user."""
    return json_reply(
        await service.database.read(
            lambda session: person.holdings(session, service.catalog, caller, user_id)
        )
    )


@routes.add("DELETE", PERSON, Access.ADMIN, response_model=Erasure)
async def erase_everywhere(
    service: Scoring, caller: Calling, user_id: UserId, query: Annotated[ErasureQuery, Query()]
) -> Reply:
    """Erase a user from every game that the key covers, for good."""
    return json_reply(await forget(service, user_id, caller, vacuum=query.vacuum))
