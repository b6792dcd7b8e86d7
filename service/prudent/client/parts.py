"""What the methods of every subject share: paths, ids, and what a lost reply means."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from prudent.errors import InvalidError, NotFoundError, PrudentError, quoted
from prudent.schemas.values import check_game_name, check_id, check_user_id

PAGE = 1000  # larger pages are little faster, and keep the service's live requests waiting


def game_path(name: str) -> str:
    return "/v1/games/" + segment("game", name, check_game_name)


def user_path(game: str, user_id: str | int, under: str = "users") -> str:
    return f"{game_path(game)}/{under}/{segment('user_id', user_id)}"


def segment(field: str, value: Any, check: Callable[[Any], str] = check_user_id) -> str:
    """A value as one part of a path. One that would change the path is refused."""
    try:
        return quote(check(value), safe="")
    except ValueError as error:
        raise InvalidError("invalid_field", f"{field} {quoted(str(value))}: {error}", field=field) from None


def id_or_new(given: str | int | None = None) -> str | int:
    return uuid4().hex if given is None else given


def idempotency_key(given: str | int | None) -> dict[str, str]:
    return {"Idempotency-Key": segment("key", id_or_new(given), check_id)}


def several(values: Any) -> list[Any]:
    """A string is one value, not its letters."""
    return [values] if isinstance(values, str) else list(values)


def already_gone(error: PrudentError) -> None:
    """A `DELETE` that finds nothing, after an attempt whose reply was lost, has done its work."""
    if not isinstance(error, NotFoundError):
        raise error
