"""Games."""

from typing import Annotated

from fastapi import Header, Query

from prudent.api.access import Access
from prudent.api.replies import Reply, json_reply
from prudent.api.routes.parameters import GAME, GameName, Pages
from prudent.api.routing import Calling, Routes, Scoring
from prudent.schemas.replies import Page, StoredGame
from prudent.schemas.requests import ConfirmQuery, GameEdit, RevisionQuery
from prudent.scoring.writes.games import Guard

routes = Routes("Games")

IfMatch = Annotated[str | None, Header(description="Act only if the game still has this ETag.")]


@routes.add("GET", "/v1/games", Access.ANY, response_model=Page[StoredGame])
async def list_games(service: Scoring, caller: Calling, query: Pages) -> Reply:
    """The games, by name."""
    return json_reply(await service.list_games(query, caller))


@routes.add("GET", GAME, Access.ANY, response_model=StoredGame)
async def get_game(service: Scoring, game: GameName, query: Annotated[RevisionQuery, Query()]) -> Reply:
    """A game, which can be edited and PUT back. The ETag is its revision."""
    return _tagged(await service.get_game(game, query.revision), 200)


@routes.add(
    "PUT",
    GAME,
    Access.ADMIN,
    response_model=StoredGame,
    responses={201: {"model": StoredGame, "description": "A new game"}},
)
async def put_game(
    service: Scoring,
    caller: Calling,
    game: GameName,
    body: GameEdit,
    if_match: IfMatch = None,
    if_none_match: Annotated[str | None, Header(description="`*` stores only a new game.")] = None,
) -> Reply:
    """Create or change a game, keeping the fields left out. Every worker answers by it once this returns."""
    stored, created = await service.put_game(game, body, caller, Guard(_tags(if_match), _tags(if_none_match)))
    return _tagged(stored, 201 if created else 200)


@routes.add("DELETE", GAME, Access.ADMIN, status_code=204)
async def delete_game(
    service: Scoring,
    caller: Calling,
    game: GameName,
    query: Annotated[ConfirmQuery, Query()],
    if_match: IfMatch = None,
) -> Reply:
    """Delete a game and erase its users."""
    await service.delete_game(game, query.confirm, caller, Guard(_tags(if_match)))
    return Reply(204)


def _tagged(game: StoredGame, status: int) -> Reply:
    return json_reply(game, status, [(b"etag", b'"%d"' % game.revision)])


def _tags(header: str | None) -> list[str] | None:
    # A compressing proxy marks an ETag as weak, though it still names the revision.
    return (
        None if header is None else [tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")]
    )
