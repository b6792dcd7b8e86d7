"""Restoring an earlier revision of a game."""

from prudent.core.game import Game
from prudent.schemas.replies import StoredGame
from prudent.scoring.engine.catalog import Caller, Games
from prudent.scoring.writes import games
from prudent.store.backends.session import Session


class _Whole(Game):
    def applied_to(self, stored: Game | None) -> Game:
        """An edit keeps what it leaves out. This keeps nothing."""
        return self.bare()


async def restore(session: Session, current: Games, caller: Caller, name: str, revision: int) -> StoredGame:
    """As a new revision. The session must be the only writer."""
    earlier = (await current.open(name, caller).scorer_at(session, revision)).game
    whole = _Whole.model_validate_json(earlier.model_dump_json(exclude_none=True))
    return (await games.put(session, current, caller, name, whole, games.UNGUARDED))[0]
