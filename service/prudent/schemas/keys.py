"""Keys, as they are asked for and shown."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StringConstraints

from prudent.core.fields import expecting
from prudent.schemas.replies import documented
from prudent.schemas.requests import Request
from prudent.schemas.values import GameName

Role = Literal["app", "read", "admin"]
KeyName = Annotated[
    str,
    StringConstraints(pattern=r"^[a-z0-9][a-z0-9_.@-]{0,63}$"),
    expecting("1 to 64 lower-case letters, digits, '-', '_', '.' or '@', beginning with a letter or digit"),
]


class NewKey(Request):
    """A key to make."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "shop", "role": "app", "games": ["shop"]}]}
    )

    name: KeyName
    """What is recorded as the `actor` of its writes."""
    role: Role
    games: Annotated[list[GameName], Field(min_length=1, max_length=100, fail_fast=True)] | None = None
    """The games that it covers, which need not exist yet. Default: all."""


@documented
@dataclass
class Key:
    """A stored key, without its secret."""

    name: str
    role: Role
    games: list[str] | None
    """Null for all."""
    created_at: datetime
    revoked_at: datetime | None


@documented
@dataclass
class CreatedKey(Key):
    """A new key."""

    key: str
    """Send it as `Authorization: Bearer KEY`. It is shown only this once."""
