"""A game at a glance: its totals, the users who need a look, and a search by id."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from prudent.core.rule import ROUNDING
from prudent.schemas.replies import User
from prudent.scoring import views
from prudent.scoring.catalog import LiveGame
from prudent.store import console_queries, queries
from prudent.store.backends.session import Session
from prudent.store.rows import Profile

T = TypeVar("T")

# With fewer observations than this, low confidence says only that the user is new.
ESTABLISHED = 10
LISTED = 30
FOUND = 50


@dataclass
class Totals:
    users: int = 0
    held: int = 0
    """Users from whom the loss limit withholds at least one offer."""
    observations: int = 0
    payoff: float = 0.0
    exposure: float = 0.0
    offers: Counter[str | None] = field(default_factory=Counter)
    confidence: list[int] = field(default_factory=lambda: [0] * console_queries.CONFIDENCE_BANDS)
    """Users in each equal band from 0 to 1."""


class Outliers(NamedTuple, Generic[T]):
    least_trusted: list[T]
    largest_losses: list[T]
    held: list[T]


def _floor(game: LiveGame) -> float:
    """The balance, less exposure, below which the riskiest offer is withheld. Rounding is allowed for."""
    worst, limit = float(game.scorer.worst.min()), game.scorer.limit
    return -limit - worst - ROUNDING * (limit - worst) if worst < 0 else -math.inf


async def has_more_users(session: Session, game: LiveGame, than: int) -> bool:
    return bool(await session.fetch(console_queries.USER_AT, the_game_id=game.id, offset=than))


async def add_up(session: Session, game: LiveGame) -> Totals:
    totals = Totals()
    groups = await session.fetch(console_queries.TOTALS, the_game_id=game.id, floor=_floor(game))
    for offer, band, users, held, observations, _, _ in groups:
        totals.users += users
        totals.held += held
        totals.observations += observations
        totals.offers[offer] += users
        totals.confidence[band] += users
    totals.payoff, totals.exposure = (round(math.fsum(row[i] for row in groups), 9) for i in (5, 6))
    return totals


async def find_outliers(session: Session, game: LiveGame) -> Outliers[str]:
    """Ids alone, so that the result can be kept while the users change."""
    values = {"the_game_id": game.id, "least": ESTABLISHED, "limit": LISTED, "floor": _floor(game)}
    wanted = console_queries.LEAST_TRUSTED, console_queries.LARGEST_LOSSES, console_queries.HELD
    return Outliers(*[[row[0] for row in await session.fetch(query, **values)] for query in wanted])


async def look_up(session: Session, game: LiveGame, ids: Outliers[str]) -> Outliers[User]:
    """The users as they are now, without any who have been erased or no longer belong in a list."""
    rows = await session.find(queries.PROFILES, [(game.id, user_id) for user_id in set().union(*ids)])
    now = {row[1]: Profile(*row) for row in rows}
    trusted, losses, held = ([now[user_id] for user_id in listed if user_id in now] for listed in ids)
    floor = _floor(game)
    lists = (
        sorted((p for p in trusted if p.observations >= ESTABLISHED), key=lambda p: p.confidence),
        sorted((p for p in losses if p.balance < 0), key=lambda p: p.balance),
        sorted((p for p in held if p.balance - p.exposure < floor), key=lambda p: -p.last_observed_at),
    )
    return Outliers(*[list(map(views.user, profiles)) for profiles in lists])


async def identify(session: Session, game: LiveGame, text: str) -> str | None:
    """The user with this id, or else with this id less the spaces around it."""
    rows = await session.find(queries.PROFILES, [(game.id, text), (game.id, text.strip())])
    return max((row[1] for row in rows), key=len, default=None)


async def search(session: Session, game: LiveGame, prefix: str, first: str) -> tuple[list[User], str | None]:
    """Users whose id starts with `prefix`, from the id `first` on, and the first id of the next page."""
    rows = await session.fetch(
        console_queries.USERS_FROM, the_game_id=game.id, first=max(prefix, first), limit=FOUND + 1
    )
    users = [views.user(Profile(*row)) for row in rows if row[1].startswith(prefix)]
    return users[:FOUND], users[FOUND].user_id if len(users) > FOUND else None
