"""A user's observations, each with the confidence after it, which is folded as the log is read."""

from prudent.core import money
from prudent.schemas.replies import HistoryItem, Page
from prudent.schemas.requests import Paging
from prudent.scoring import cursors, folding, views
from prudent.scoring.catalog import LiveGame
from prudent.store import queries
from prudent.store.backends.session import Row, Session
from prudent.store.rows import ObservationRow, Profile


async def page(
    session: Session, game: LiveGame, user_id: str, paging: Paging, bookmarks: folding.Bookmarks
) -> Page[HistoryItem]:
    observed_at, arrival = cursors.decode(paging.cursor, "history", folding.START)
    found = await session.find(queries.PROFILES, [(game.id, user_id)])
    if not found:
        return Page([], None)
    so_far = Profile(*found[0])
    await bookmarks.fold(session, game, so_far, (observed_at, arrival))
    rows = await session.fetch(
        queries.USER_LOG,
        the_game_id=game.id,
        the_user_id=user_id,
        after_observed_at=observed_at,
        after_arrival=arrival,
        limit=paging.limit + 1,
    )
    state = folding.thaw(so_far.state)

    def step(row: Row) -> HistoryItem:
        observation = views.observation(ObservationRow(*row))
        if not observation.void:
            game.scorer.learn(state, observation.response)
            so_far.balance = money.add(so_far.balance, observation.payoff or 0.0)
        confidence = game.scorer.confidence(state)
        return HistoryItem(**vars(observation), confidence=confidence, balance=so_far.balance)

    return await cursors.page(rows, paging.limit, "history", lambda row: row[2:4], step)
