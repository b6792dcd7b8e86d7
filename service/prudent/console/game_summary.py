"""A game's users at a glance: counted, ranked, and searched by id."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from prudent.console.timeline import confidence_in
from prudent.pace import Pace
from prudent.scoring.engine import advice
from prudent.scoring.engine.folds import Folds
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.engine.reader import bring_up_to_date
from prudent.store import population, profiles
from prudent.store.backends.session import Session
from prudent.store.population import Ranking
from prudent.store.rows import Profile, clock

LISTED = 50
# Of the users whose rows may be out of date, a count looks at this many. The rest count as stored.
RECHECKED = 200
STEP_BYTES = 1_000_000


class Listed(NamedTuple):
    """A user as they are now."""

    user_id: str
    confidence: float | None
    profile: Profile  # without its state, which can be large


@dataclass
class Headcount:
    users: int = 0
    held: int = 0
    """Users from whom the loss limit or an override withholds at least one offer."""
    offers: Counter[str | None] = field(default_factory=Counter)
    confidence: list[int] = field(default_factory=lambda: [0] * population.CONFIDENCE_BANDS)
    """Users in each equal band from 0 to 1."""
    lagging: int = 0
    """Users who are counted as they were before a lapse or a change of the game."""

    def add(self, offer: str | None, band: int, users: int, held: int) -> None:
        self.users += users
        self.held += held
        self.offers[offer] += users
        self.confidence[band] += users


async def count(session: Session, game: LiveGame, folds: Folds) -> Headcount:
    counted, now = Headcount(), clock()
    groups = await population.groups(session, game.id, game.revision, now)
    for group in groups:
        counted.add(group.offer, group.band, group.users, group.held)
        counted.lagging += group.changing
    if counted.lagging:
        ids = await population.changing(session, game.id, game.revision, now, RECHECKED)
        async for stored, current in _stored_and_current(session, game, ids, folds):
            counted.lagging -= not game.is_outdated(current.profile)
            for profile, sign in (stored, -1), (current.profile, 1):
                counted.add(profile.offer, population.band_of(profile), sign, sign * profile.held)
    return counted


async def look_up(
    session: Session, game: LiveGame, ids: Sequence[str], ranking: Ranking | None, folds: Folds
) -> list[Listed]:
    """The users as they are now, without any who have been erased or no longer belong in the ranking."""
    now = {current.user_id: current async for _, current in _stored_and_current(session, game, ids, folds)}
    found = (now[user_id] for user_id in ids if user_id in now)
    return [user for user in found if ranking is None or population.belongs(user.profile, ranking)]


async def ranked(
    session: Session, game: LiveGame, ranking: Ranking, page: int, folds: Folds
) -> tuple[list[Listed], bool]:
    """A page of users, and whether another follows."""
    ids = await population.ranked(session, game.id, ranking, (page - 1) * LISTED, LISTED + 1)
    return await look_up(session, game, ids[:LISTED], ranking, folds), len(ids) > LISTED


async def search(
    session: Session, game: LiveGame, prefixes: Sequence[str], first: str, folds: Folds
) -> tuple[str, list[Listed], str | None]:
    """The first prefix that some id starts with, those users from the id `first` on, and the next page's."""
    for prefix in prefixes:
        following = await population.ids_from(session, game.id, max(prefix, first), LISTED + 1)
        if ids := [user_id for user_id in following if user_id.startswith(prefix)]:
            break
    users = await look_up(session, game, ids[:LISTED], None, folds)
    return prefix, users, ids[LISTED] if len(ids) > LISTED else None


async def _stored_and_current(
    session: Session, game: LiveGame, ids: Sequence[str], folds: Folds
) -> AsyncIterator[tuple[Profile, Listed]]:
    """A user who needs a refold is left to the background."""
    step, pace = max(1, STEP_BYTES // game.state_bytes), Pace()
    for start in range(0, len(ids), step):
        found = await profiles.find(session, [(game.id, user_id) for user_id in ids[start : start + step]])
        stored = [replace(profile, state=b"") for profile in found]
        usable = [profile for profile in found if not game.is_outdated(profile)]
        now = (await bring_up_to_date(session, [game], usable, folds)).now
        for before, profile in zip(stored, found, strict=True):
            confidence: float | None = profile.confidence
            if not game.is_outdated(profile):
                advice.summarise(game, profile, now)
                confidence = profile.confidence or confidence_in(
                    game.scorer_for(profile.user_id), profile.state
                )
            yield before, Listed(profile.user_id, confidence, replace(profile, state=b""))
            if pace.is_due():
                await pace.rest()
