"""The paths and parameters that routes share."""

from typing import Annotated

from fastapi import Header, Path, Query

from prudent.schemas import values
from prudent.schemas.requests import Paging

GAME = "/v1/games/{game}"
# An id may hold "/", and the server decodes %2F before routing.
USER = GAME + "/users/{user_id:path}"

GameName = Annotated[values.GameName, Path(openapi_examples={"banking": {"value": "banking"}})]
UserId = Annotated[values.UserId, Path(openapi_examples={"alice": {"value": "alice"}})]
Pages = Annotated[Paging, Query()]
IdempotencyKey = Annotated[values.Id | None, Header(description="Makes a retry safe, as `id` does.")]
CorrectionKey = Annotated[
    values.Id | None, Header(description="Names this correction, so that its retry cannot undo a later one.")
]
