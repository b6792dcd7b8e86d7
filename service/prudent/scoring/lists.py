"""The lists that need no folding: the whole log, decisions and users."""

from operator import attrgetter

from prudent.schemas.replies import DecisionItem, Observation, Page, User
from prudent.schemas.requests import Paging, UserFilter
from prudent.scoring import cursors, views
from prudent.scoring.catalog import LiveGame
from prudent.store import queries
from prudent.store.backends.session import Session
from prudent.store.rows import NEVER, DecisionRow, ObservationRow, Profile, clock


async def log(session: Session, game: LiveGame, paging: Paging) -> Page[Observation]:
    user_id, observed_at, arrival = cursors.decode(paging.cursor, "log", ("", NEVER, 0))
    rows = await session.fetch(
        queries.GAME_LOG,
        the_game_id=game.id,
        after_user_id=user_id,
        after_observed_at=observed_at,
        after_arrival=arrival,
        limit=paging.limit + 1,
    )
    return await cursors.page(
        rows, paging.limit, "log", lambda row: row[1:4], lambda row: views.observation(ObservationRow(*row))
    )


async def decisions(
    session: Session, game: LiveGame, user_id: str | None, paging: Paging
) -> Page[DecisionItem]:
    """One user's decisions or, with no user, everyone's."""
    after_user_id, arrival = cursors.decode(paging.cursor, "decisions", ("", 0))
    rows = await session.fetch(
        queries.GAME_DECISIONS if user_id is None else queries.USER_DECISIONS,
        the_game_id=game.id,
        the_user_id=user_id,
        after_user_id=after_user_id,
        after_arrival=arrival,
        limit=paging.limit + 1,
    )
    now = clock()
    return await cursors.page(
        rows,
        paging.limit,
        "decisions",
        lambda row: row[1:3],
        lambda row: views.decision_item(DecisionRow(*row), now),
    )


async def users(session: Session, game: LiveGame, wanted: UserFilter) -> Page[User]:
    kind, key = f"{wanted.sort} {wanted.order}", attrgetter(wanted.sort, "user_id")
    value, user_id = cursors.decode(wanted.cursor, kind, key(Profile(0, "")))
    offers = game.scorer.offers
    query = queries.users(
        wanted.sort,
        descending=wanted.order == "desc",
        by_offer=wanted.offer is not None,
        first=wanted.cursor is None,
    )
    rows = await session.fetch(
        query,
        the_game_id=game.id,
        the_offer=None if wanted.offer is None else offers.names[offers.index(wanted.offer)],
        least=wanted.min_observations,
        limit=wanted.limit + 1,
        **{f"after_{wanted.sort}": value, "after_user_id": user_id},
    )
    return await cursors.page([Profile(*row) for row in rows], wanted.limit, kind, key, views.user)
