"""Erasing inactive users. Unlike an erasure on request, it leaves no mark."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from prudent.core.fields import DAY
from prudent.errors import InvalidError, NotFoundError
from prudent.scoring.engine.folds import Folds
from prudent.scoring.engine.ledger import Ledger
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.engine.reader import bring_up_to_date
from prudent.scoring.jobs.chunks import users_at_once
from prudent.scoring.service import Service
from prudent.scoring.writes.erase import forget
from prudent.store import profiles
from prudent.store.backends.session import Session
from prudent.store.rows import Profile, clock


class Inactive(NamedTuple):
    """Which users to prune. Debtors are kept unless asked for, because erasure resets their loss limit."""

    since: int
    debtors: bool

    def includes(self, profile: Profile) -> bool:
        return bool(
            profile.arrivals
            and max(profile.last_observed_at, profile.last_decided_at) < self.since
            and not profile.open_decisions
            and profile.override is None
            and (self.debtors or (profile.balance >= 0 and not profile.exposure))
        )


async def prune(
    service: Service,
    game: str | None,
    days: float,
    advance: Callable[[int], None],
    *,
    debtors: bool,
    dry_run: bool,
) -> dict[str, int]:
    """Erase the users who have had no observation or decision for `days`. Returns how many, by game."""
    if math.isnan(days):
        raise InvalidError("invalid_field", "The number of days is not a number")
    inactive, games = Inactive(clock() - round(days * DAY), debtors), await service.games()
    erased = dict.fromkeys(sorted(games) if game is None else [games[game].name], 0)
    for name in erased:
        after = ""
        try:
            while chunk := await service.read(name, _next_chunk, after):
                idle = [profile.user_id for profile in chunk if inactive.includes(profile)]
                if dry_run:
                    erased[name] += len(idle)
                elif idle:
                    touches = [(user_id, None, None) for user_id in idle]
                    erased[name] += await service.writer.submit(name, touches, _erase, idle, inactive)
                after = chunk[-1].user_id
                advance(len(chunk))
        except NotFoundError:
            continue  # deleted meanwhile
    if not dry_run:
        await service.refresher.catch_up()  # a deleted game may still have rows
        await service.database.vacuum()
    return erased


async def _next_chunk(session: Session, game: LiveGame, after: str) -> list[Profile]:
    chunk, now = await profiles.in_order(session, game.id, after, users_at_once(game)), clock()
    await bring_up_to_date(
        session, [game], [profile for profile in chunk if profile.lapses_at <= now], Folds()
    )
    return chunk


async def _erase(ledger: Ledger, game: LiveGame, user_ids: Sequence[str], inactive: Inactive) -> int:
    """Those who are still inactive, now that their rows are held."""
    idle = [user_id for user_id in user_ids if inactive.includes(ledger.profiles[game.id, user_id])]
    await forget(ledger, game, idle)
    return len(idle)
