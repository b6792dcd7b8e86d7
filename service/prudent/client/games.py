"""Games."""

from collections.abc import Callable, Mapping
from types import NoneType
from typing import Any

from prudent.client.drivers import paged, single
from prudent.client.parts import PAGE, already_gone, game_path
from prudent.client.protocol import Call, Plan
from prudent.core.game import Game
from prudent.errors import ConflictError, InvalidError, PrudentError
from prudent.schemas.replies import Page, StoredGame
from prudent.schemas.requests import GameEdit


class GameMethods:
    _plan: Callable[..., Plan[Any]]

    @paged
    def games(self, *, page_size: int = PAGE) -> Call[Page[StoredGame]]:
        """Every game, by name."""
        return Call("GET", "/v1/games", Page[StoredGame], {"limit": page_size})

    @single
    def get_game(self, name: str, *, revision: int | None = None) -> Call[StoredGame]:
        """A game as it is now, or an earlier revision."""
        return Call("GET", game_path(name), StoredGame, {"revision": revision})

    @single
    def put_game(
        self, name: str, game: Game | Mapping[str, Any], *, if_revision: int | None = None
    ) -> Call[StoredGame]:
        """Create or change a game, keeping what `game` leaves out.

        With `if_revision`, only if it is at that revision, or absent for 0.
        """
        body = game.model_dump(include=game.given, exclude_none=True) if isinstance(game, Game) else game

        def already_stored(error: PrudentError) -> Plan[StoredGame]:
            if isinstance(error, ConflictError):
                stored: StoredGame = yield from self._plan(Call("GET", game_path(name), StoredGame))
                if changes_nothing(GameEdit.model_validate(body), stored):
                    return stored
            raise error

        headers = _guard(if_revision)
        return Call("PUT", game_path(name), StoredGame, body=body, headers=headers, recover=already_stored)

    @single
    def delete_game(
        self, name: str, *, with_users: bool = False, if_revision: int | None = None
    ) -> Call[None]:
        """Delete a game. One that has users is refused, unless `with_users` is true."""
        query = {"confirm": name if with_users else None}
        headers = {} if if_revision is None else {"If-Match": f'"{if_revision}"'}
        return Call("DELETE", game_path(name), NoneType, query, headers=headers, recover=already_gone)


def changes_nothing(edit: Game, stored: Game) -> bool:
    """Whether putting `edit` would leave a game as it is."""
    try:
        return edit.applied_to(stored) == stored.bare()
    except InvalidError:
        return False


def _guard(revision: int | None) -> dict[str, str]:
    if revision is None:
        return {}
    return {"If-Match": f'"{revision}"'} if revision else {"If-None-Match": "*"}
