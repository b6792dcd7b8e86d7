"""The lists of observations, decisions and users."""

from operator import attrgetter

import numpy as np

from prudent.core import evidence
from prudent.core.fields import FOREVER, NEVER
from prudent.schemas.replies import DecisionItem, HistoryItem, Observation, Page, User
from prudent.schemas.requests import DecisionFilter, Paging, UserFilter
from prudent.schemas.values import to_micros
from prudent.scoring.engine import presenting
from prudent.scoring.engine.folds import Folds
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.reads import cursors
from prudent.store import decisions, log, profiles
from prudent.store.backends.session import Session
from prudent.store.rows import START, ObservationRow, Profile, clock

ROW_BYTES = 500


async def history(
    session: Session, game: LiveGame, user_id: str, paging: Paging, folds: Folds
) -> Page[HistoryItem]:
    """A user's observations, each with the confidence after it, which is folded as the log is read."""
    observed_at, arrival = cursors.decode(paging.cursor, "history", START)
    so_far = await profiles.get(session, game.id, user_id)
    if so_far is None:
        return Page([], None)
    await folds.fold(session, game, so_far, (observed_at, arrival))
    scorer, limit = game.scorer_for(user_id), cursors.fitting(paging.limit, ROW_BYTES + game.feature_bytes)
    rows = await log.of_user(session, (game.id, user_id), (observed_at, arrival), limit + 1)

    def step(row: ObservationRow) -> HistoryItem:
        if not row.void:
            evidence.add(scorer, so_far, log.evidence(row))
        confidence = scorer.confidence(np.frombuffer(so_far.state))
        return HistoryItem(**vars(presenting.observation(row)), confidence=confidence, balance=so_far.balance)

    return await cursors.page(rows, limit, "history", attrgetter("observed_at", "arrival"), step)


async def whole_log(session: Session, game: LiveGame, paging: Paging) -> Page[Observation]:
    user_id, observed_at, arrival = cursors.decode(paging.cursor, "log", ("", *START))
    limit = cursors.fitting(paging.limit, ROW_BYTES + game.feature_bytes)
    rows = await log.of_game(session, game.id, user_id, (observed_at, arrival), limit + 1)
    key = attrgetter("user_id", "observed_at", "arrival")
    return await cursors.page(rows, limit, "log", key, presenting.observation)


async def decided(
    session: Session, game: LiveGame, user_id: str | None, wanted: DecisionFilter
) -> Page[DecisionItem]:
    """One user's decisions or, with no user, everyone's."""
    after_user_id, arrival = cursors.decode(wanted.cursor, "decisions", ("", 0))
    now, limit = clock(), cursors.fitting(wanted.limit, ROW_BYTES + game.reply_bytes + game.feature_bytes)
    since = NEVER if wanted.since is None else to_micros(wanted.since)
    until = FOREVER if wanted.until is None else to_micros(wanted.until)
    rows = await decisions.listed(
        session,
        game.id,
        user_id,
        status=wanted.status,
        period=(since, until),
        now=now,
        after=(after_user_id, arrival),
        limit=limit + 1,
    )
    key = attrgetter("user_id", "arrival")
    return await cursors.page(rows, limit, "decisions", key, lambda row: presenting.decision_item(row, now))


async def users(session: Session, game: LiveGame, wanted: UserFilter) -> Page[User]:
    kind, key = f"{wanted.sort} {wanted.order}", attrgetter(wanted.sort, "user_id")
    value, user_id = cursors.decode(wanted.cursor, kind, key(Profile(0, "")))
    offers = game.scorer.offers
    rows = await profiles.listed(
        session,
        game.id,
        wanted.sort,
        descending=wanted.order == "desc",
        offer=None if wanted.offer is None else offers.names[offers.index(wanted.offer)],
        least=wanted.min_observations,
        after=None if wanted.cursor is None else (value, user_id),
        limit=wanted.limit + 1,
    )
    return await cursors.page(rows, wanted.limit, kind, key, presenting.user)
