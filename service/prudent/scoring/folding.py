"""Working a profile out again from the log, which is the truth."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import groupby
from operator import itemgetter

import numpy as np

from prudent.core import money
from prudent.core.jit import Floats
from prudent.scoring.batcher import STRIDE
from prudent.scoring.catalog import LiveGame
from prudent.store import queries
from prudent.store.backends.session import Row, Session
from prudent.store.rows import FOREVER, NEVER, Profile

# Rows read at a time. Other requests run between reads.
PAGE = 2000
Position = tuple[int, int]  # in a user's log: observed_at, then arrival
START: Position = (NEVER, 0)
END: Position = (FOREVER, 0)
FOLDED = ("state", "observations", "balance", "last_observed_at")
BOOKMARKED_USERS = 256
BOOKMARK_BYTES = 4_000_000


def thaw(state: bytes) -> Floats:
    """A copy of a stored state, as the model's array."""
    return np.frombuffer(bytearray(state))


def is_outdated(game: LiveGame, profile: Profile) -> bool:
    return 0 < profile.revision < game.basis


def reset(game: LiveGame, profile: Profile) -> Profile:
    """Make it the fold of an empty log."""
    profile.state = game.scorer.newcomer.tobytes()
    profile.observations, profile.balance, profile.last_observed_at = 0, 0.0, NEVER
    return profile


def absorb(game: LiveGame, profile: Profile, rows: Iterable[Row]) -> None:
    """Fold in rows of the log, as `queries.LONG_LOG` gives them."""
    if counted := [row for row in rows if not row[5]]:
        _, times, _, responses, payoffs, _ = zip(*counted, strict=True)
        state = thaw(profile.state)
        game.scorer.fold(state, responses)
        profile.state = state.tobytes()
        profile.observations += len(counted)
        profile.balance = reduce(money.add, payoffs, profile.balance)
        profile.last_observed_at = times[-1]


class Bookmarks:
    """The fold at each page of recently read long logs, so that the next fold starts near what it needs.

    They are kept by the log's edition, which changes with anything but an append. So they are never stale,
    and those of a transaction that rolls back are never found.
    """

    def __init__(self) -> None:
        self._trails: dict[tuple[int, int, str, int], list[tuple[Position, Profile]]] = {}

    def new_edition(self, game: LiveGame, profile: Profile, changed: Position) -> None:
        """The log is changing from this position on."""
        trail = self._trails.pop(_edition(game, profile), None)
        profile.edition = random.getrandbits(62)
        if trail:
            self._trails[_edition(game, profile)] = [mark for mark in trail if mark[0] < changed]

    async def fold(self, session: Session, game: LiveGame, profile: Profile, end: Position = END) -> None:
        """Make the profile the fold of its log as far as `end`."""
        trail = self._trails.get(_edition(game, profile), [])
        after, mark = next((m for m in reversed(trail) if m[0] <= end), (START, reset(game, profile)))
        for field in FOLDED:
            setattr(profile, field, getattr(mark, field))
        while after < end:
            rows = await session.fetch(
                queries.LONG_LOG,
                the_game_id=game.id,
                the_user_id=profile.user_id,
                after_observed_at=after[0],
                after_arrival=after[1],
                limit=PAGE,
            )
            if len(rows) < PAGE or (after := rows[-1][1:3]) > end:
                absorb(game, profile, (row for row in rows if row[1:3] <= end))
                break
            absorb(game, profile, rows)
            if not trail or trail[-1][0] < after:
                trail.append((after, replace(profile)))
        if trail:
            self._keep(_edition(game, profile), trail)

    def _keep(self, edition: tuple[int, int, str, int], trail: list[tuple[Position, Profile]]) -> None:
        self._trails.pop(edition, None)
        self._trails[edition] = trail
        while len(self._trails) > BOOKMARKED_USERS or self._bytes() > BOOKMARK_BYTES:
            del self._trails[next(iter(self._trails))]

    def _bytes(self) -> int:
        return sum(len(trail) * len(trail[0][1].state) for trail in self._trails.values() if trail)


def _edition(game: LiveGame, profile: Profile) -> tuple[int, int, str, int]:
    return game.id, game.basis, profile.user_id, profile.edition


async def refold(session: Session, game: LiveGame, profiles: Sequence[Profile], bookmarks: Bookmarks) -> None:
    """Fold each profile from its log. Short logs share a query."""
    short: dict[str, Profile] = {}
    size = 0
    for profile in profiles:
        reset(game, profile)
        if profile.arrivals > PAGE:
            await bookmarks.fold(session, game, profile)
            continue
        short[profile.user_id] = profile
        size += profile.arrivals
        if size >= 2 * STRIDE:
            await _fold_short(session, game, short)
            short, size = {}, 0
    await _fold_short(session, game, short)


async def _fold_short(session: Session, game: LiveGame, profiles: dict[str, Profile]) -> None:
    rows = await session.find(queries.SHORT_LOGS, [(game.id, user_id) for user_id in profiles])
    for user_id, log in groupby(sorted(rows), itemgetter(0)):
        absorb(game, profiles[user_id], log)


async def recount_exposure(session: Session, profile: Profile, now: int) -> None:
    """Add up the open decisions that have not lapsed by `now`."""
    rows = await session.fetch(queries.EXPOSED, the_game_id=profile.game_id, the_user_id=profile.user_id)
    running = [row for row in rows if row[1] > now]
    profile.exposed = len(running)
    profile.exposure = reduce(money.add, (exposure for exposure, _ in running), 0.0)
    profile.lapses_at = min((lapses_at for _, lapses_at in running), default=FOREVER)
