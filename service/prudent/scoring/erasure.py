"""Erasing users: one on request, the inactive, or all of a deleted game's."""

from collections.abc import Sequence
from typing import NamedTuple

from prudent.errors import NotFoundError
from prudent.scoring.catalog import LiveGame
from prudent.scoring.ledger import Ledger
from prudent.store import queries
from prudent.store.backends.session import Row, Session
from prudent.store.rows import NEVER, Profile, clock

# Users, and rows of their logs, that one background transaction takes on.
CHUNK_USERS = 500
CHUNK_ROWS = 2500


def first_chunk(users: Sequence[Row]) -> list[str]:
    """The first few of (user id, arrivals), so that no transaction holds up live writes for long."""
    chunk, size = [], 0
    for user_id, arrivals in users:
        chunk.append(user_id)
        if (size := size + arrivals) >= CHUNK_ROWS:
            break
    return chunk


async def erase(ledger: Ledger, game: LiveGame, user_id: str) -> None:
    if not ledger.profiles[game.id, user_id].arrivals:
        raise NotFoundError("unknown_user", "This game has no such user", field="user_id")
    ledger.erase(game, [user_id])


class Inactive(NamedTuple):
    """Which users to prune. Debtors are kept unless asked for, because erasure resets their loss limit."""

    since: int
    debtors: bool

    async def among(self, session: Session, profiles: Sequence[Profile]) -> list[str]:
        idle = [
            profile
            for profile in profiles
            if profile.arrivals
            and max(profile.last_observed_at, profile.last_decided_at) < self.since
            and (self.debtors or profile.balance >= 0)
        ]
        deciders = [(p.game_id, p.user_id) for p in idle if p.last_decided_at != NEVER]
        decisions, now = await session.find(queries.DECISION_STATES, deciders), clock()
        awaited = {
            user_id for user_id, status, lapses_at in decisions if status == "open" and lapses_at > now
        }
        return [profile.user_id for profile in idle if profile.user_id not in awaited]


async def prune(ledger: Ledger, game: LiveGame, user_ids: Sequence[str], inactive: Inactive) -> int:
    """Erase those of the users who are still inactive, now that their rows are held."""
    ledger.queue_logs()
    erased = await inactive.among(ledger.session, [ledger.profiles[game.id, user_id] for user_id in user_ids])
    ledger.erase(game, erased)
    return len(erased)


async def purge_chunk(session: Session, game_id: int, after: str) -> str | None:
    """Delete some users of a retired game and return the last, or else delete the game itself."""
    users = await session.fetch(queries.USER_IDS, the_game_id=game_id, after_user_id=after, limit=CHUNK_USERS)
    chunk = first_chunk(users)
    for query in queries.ERASE_RANGE if chunk else ():
        session.run(query, the_game_id=game_id, first=chunk[0], last=chunk[-1])
    for query in () if chunk else queries.DELETE_GAME:
        session.run(query, the_game_id=game_id)
    return chunk[-1] if chunk else None
