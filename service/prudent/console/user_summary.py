"""All that the console shows of one user, read at one moment."""

from dataclasses import dataclass, replace

from prudent.core import money
from prudent.errors import NotFoundError, quoted
from prudent.schemas.replies import DecisionItem, Observation, Recommendation
from prudent.scoring import folding, timeline, views
from prudent.scoring.catalog import LiveGame
from prudent.scoring.timeline import Stretch
from prudent.store import console_queries, queries
from prudent.store.backends.session import Session
from prudent.store.rows import FOREVER, DecisionRow, ObservationRow, Profile, clock

PAGE = 100
LISTED = 20
TIMELINES_KEPT = 32


@dataclass
class Dossier:
    game: LiveGame
    recommendation: Recommendation
    what_ifs: dict[str, Recommendation]
    """What would follow each response to the current offer."""
    whole: list[Stretch]
    """The whole log, thinned if it is long."""
    page: list[tuple[Stretch, Observation]]
    """Some of the log, row by row."""
    decisions: list[DecisionItem]
    older_decisions: int | None
    corrected: list[Observation]


async def find(session: Session, game: LiveGame, user_id: str) -> Profile:
    for row in await session.find(queries.PROFILES, [(game.id, user_id)]):
        return Profile(*row)
    raise NotFoundError("unknown_user", f"{game.name} has no user {quoted(user_id)}", field="user_id")


class Dossiers:
    """Keeps the latest thinned timelines, so that another look folds only what is new."""

    def __init__(self) -> None:
        self._timelines: dict[tuple[int, int, str, int, int], list[Stretch]] = {}

    async def read(
        self, session: Session, game: LiveGame, user_id: str, until: int | None, decided_before: int | None
    ) -> Dossier:
        """The page ends at the log's row number `until`, or else at its last."""
        profile, now = await find(session, game, user_id), clock()
        user = {"the_game_id": game.id, "the_user_id": user_id}
        whole = await self._whole(session, game, profile)
        if whole:  # just folded by today's model, which the stored state may not have caught up with
            profile.state = whole[-1].end.state
        else:
            folding.reset(game, profile)
        if profile.lapses_at <= now:
            await folding.recount_exposure(session, profile, now)
        recommendation = views.recommendation(game, profile)

        rows = await session.fetch(
            console_queries.LATEST_DECISIONS, **user, before=decided_before or FOREVER, limit=LISTED + 1
        )
        decisions = [DecisionRow(*row) for row in rows]
        corrected = []
        if any(stretch.corrected for stretch in whole):
            corrected = await session.fetch(console_queries.LATEST_CORRECTED, **user, limit=LISTED)
        return Dossier(
            game,
            recommendation,
            {name: _what_if(game, profile, recommendation.offer, name) for name in recommendation.profile},
            whole,
            await _page(session, game, user_id, whole, until) if whole else [],
            [views.decision_item(row, now) for row in decisions[:LISTED]],
            decisions[LISTED - 1].arrival if len(decisions) > LISTED else None,
            [views.observation(ObservationRow(*row)) for row in corrected],
        )

    async def _whole(self, session: Session, game: LiveGame, profile: Profile) -> list[Stretch]:
        user_id, length = profile.user_id, profile.observations
        if profile.arrivals > length:  # the rest are decisions or void
            [(length,)] = await session.fetch(
                console_queries.LOG_LENGTH, the_game_id=game.id, the_user_id=user_id
            )
        width = timeline.width_for(length)
        # A late observation, a correction, an erasure or a change of the game makes this a different key.
        key = game.id, game.revision, user_id, profile.edition, width
        kept = self._timelines.pop(key, [])[: length // width]
        mark = kept[-1].end if kept else timeline.origin(game)
        whole = kept + await timeline.follow(session, game, user_id, mark, until=length, width=width)
        if width > 1:
            self._timelines[key] = whole[: length // width]  # full stretches never change
            if len(self._timelines) > TIMELINES_KEPT:
                del self._timelines[next(iter(self._timelines))]
        return whole


async def _page(
    session: Session, game: LiveGame, user_id: str, whole: list[Stretch], until: int | None
) -> list[tuple[Stretch, Observation]]:
    last = min(max(until or FOREVER, PAGE), whole[-1].end.number)
    skipped, width = max(0, last - PAGE), whole[0].size
    mark = whole[skipped // width].start
    for stretch in await timeline.follow(session, game, user_id, mark, until=skipped, width=width):
        mark = stretch.end
    steps = await timeline.follow(session, game, user_id, mark, until=last, width=1)
    rows = await session.fetch(
        queries.USER_LOG,
        the_game_id=game.id,
        the_user_id=user_id,
        after_observed_at=mark.position[0],
        after_arrival=mark.position[1],
        limit=len(steps),
    )
    return [(step, views.observation(ObservationRow(*row))) for step, row in zip(steps, rows, strict=True)]


def _what_if(game: LiveGame, profile: Profile, offer: str | None, response: str) -> Recommendation:
    payoff = None if offer is None else game.scorer.price(offer, response)
    state = folding.thaw(profile.state)
    game.scorer.learn(state, response)
    balance = money.add(profile.balance, payoff or 0.0)
    after = replace(profile, state=state.tobytes(), observations=profile.observations + 1, balance=balance)
    return views.recommendation(game, after)
