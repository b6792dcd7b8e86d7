"""Keys. Only an admin key that covers all games may manage them."""

from typing import Annotated

from fastapi import Path

from prudent.api.access import Access
from prudent.api.replies import Reply, json_reply
from prudent.api.routes.parameters import Pages
from prudent.api.routing import Calling, Routes, Scoring
from prudent.schemas.keys import CreatedKey, Key, KeyName, NewKey
from prudent.schemas.replies import Page
from prudent.scoring.writes import keys

routes = Routes("Keys")


@routes.add("POST", "/v1/keys", Access.ADMIN, whole_service=True, response_model=CreatedKey, status_code=201)
async def create_key(service: Scoring, caller: Calling, body: NewKey) -> Reply:
    """Make a key, which is shown only now. From the first one on, every request needs a key."""
    return json_reply(await service.change(caller, keys.create, body), 201)


@routes.add("GET", "/v1/keys", Access.ADMIN, whole_service=True, response_model=Page[Key])
async def list_keys(service: Scoring, query: Pages) -> Reply:
    """The stored keys by name, revoked ones too."""
    return json_reply(await service.database.look_up(lambda session: keys.listed(session, query)))


@routes.add("DELETE", "/v1/keys/{name}", Access.ADMIN, whole_service=True, status_code=204)
async def revoke_key(service: Scoring, caller: Calling, name: Annotated[KeyName, Path()]) -> Reply:
    """Revoke a key. No worker takes it from the moment this returns, and its name can be used again."""
    await service.change(caller, keys.revoke, name)
    return Reply(204)
