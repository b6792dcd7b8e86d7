"""All that the console shows of one user, read at one moment."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from prudent.console import next_response
from prudent.console.next_response import NextResponse
from prudent.console.paging import Paged
from prudent.console.timeline import Stretch, Timeline
from prudent.core.features import Values
from prudent.core.fields import FOREVER, NEVER
from prudent.core.game import Game
from prudent.errors import InvalidError, NotFoundError, quoted
from prudent.pace import Pace, give_way
from prudent.schemas.replies import DecisionItem, Observation, Override, Recommendation, Replaced
from prudent.schemas.values import to_time
from prudent.scoring.engine import advice, presenting
from prudent.scoring.engine.folds import Folds
from prudent.scoring.engine.ledger import Ledger
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.engine.reader import bring_up_to_date
from prudent.store import log, profiles, user_record
from prudent.store.backends.session import Session
from prudent.store.rows import START, ObservationRow, Profile, UserKey

PAGE = 100
LISTED = 20
READ = 100


class View(NamedTuple):
    """Which part of each list to show."""

    until: int | None = None  # the number of the last observation
    decisions: int = 1
    corrections: int = 1
    settle: str | None = None  # the id of the decision that the next response answers

    def changed(self, **changes: Any) -> dict[str, Any]:
        """The query of a link to another part of one list, which leaves the others as they are."""
        query = self._replace(**changes)._asdict()
        return {name: value for name, value in query.items() if value != self._field_defaults[name]}


class Change(NamedTuple):
    """One correction."""

    id: str
    observed_at: datetime
    was: Replaced
    became: tuple[str, float | None] | None  # a response and a payoff, or void


class Decided(NamedTuple):
    decision: DecisionItem
    rules: Game  # as they were then


class Request(NamedTuple):
    """The terms on which an offer was made."""

    at: datetime
    id: str
    stake: float
    features: Values | None


@dataclass
class UserSummary:
    game: LiveGame
    rules: Game
    """As this user's arm plays it."""
    recommendation: Recommendation
    last_response: str | None
    loss_limit: float
    override: Override | None
    now: datetime
    request: Request | None
    again: Recommendation | None
    """What that request would get now."""
    next: NextResponse
    whole: list[Stretch]
    """The whole log, thinned if it is long."""
    page: list[tuple[Stretch, Observation]]
    """Some of the log, row by row."""
    decisions: Paged[Decided]
    corrections: Paged[Change]


async def find(session: Session, game: LiveGame, user_id: str) -> Profile:
    if profile := await profiles.get(session, game.id, user_id):
        return profile
    raise NotFoundError("unknown_user", f"{game.name} has no user {quoted(user_id)}", field="user_id")


async def read(session: Session, game: LiveGame, user_id: str, view: View, folds: Folds) -> UserSummary:
    profile, user = await find(session, game, user_id), (game.id, user_id)
    length = profile.observations
    if profile.arrivals > length:  # the rest are decisions or void
        length = await user_record.log_length(session, user)
    timeline = Timeline(session, game, profile, length)
    whole = await timeline.whole(folds)
    last = min(max(view.until or FOREVER, PAGE), length)
    steps = await timeline.row_by_row(max(0, last - PAGE), last)
    rows = await log.of_user(session, user, steps[0].start.position, len(steps)) if steps else []

    ledger = await bring_up_to_date(session, [game], [profile], folds)
    recommendation, _ = await ledger.recommend(game, user_id, advice.Question(explain=True))
    decided = await _decisions(ledger, game, profile, view.decisions)
    page = list(zip(steps, map(presenting.observation, rows), strict=True))
    request = await _latest_request(session, user)
    return UserSummary(
        game,
        game.scorer_for(user_id).game,
        recommendation,
        next((stretch.last_response for stretch in reversed(whole) if stretch.last_response), None),
        advice.loss_limit(game, profile, ledger.now),
        presenting.override(user_id, profile.override) if profile.override else None,
        to_time(ledger.now),
        request,
        await _ask_again(ledger, game, user_id, request) if request else None,
        await next_response.work_out(ledger, game, profile, recommendation.offer, view.settle),
        whole,
        page,
        decided,
        await _corrections(session, user, whole, view.corrections),
    )


async def _latest_request(session: Session, user: UserKey) -> Request | None:
    """Of the recent ones that gave a stake or features."""
    for at, row_id, stake, stored in await user_record.latest_terms(session, user, LISTED):
        if stored or stake != 1:
            return Request(to_time(at), row_id, stake, presenting.features(stored))
    return None


async def _ask_again(ledger: Ledger, game: LiveGame, user_id: str, request: Request) -> Recommendation | None:
    try:
        terms, values = (
            game.scorer.terms(None, request.stake),
            game.features.check(request.features),
        )
    except InvalidError:  # the game has changed, and would refuse it
        return None
    return (await ledger.recommend(game, user_id, advice.Question(terms, values, explain=True)))[0]


async def _decisions(ledger: Ledger, game: LiveGame, profile: Profile, number: int) -> Paged[Decided]:
    """Those that wait for an outcome come first."""
    if profile.last_decided_at == NEVER:
        return Paged.of_total(0, LISTED, number)
    session, user = ledger.session, (profile.game_id, profile.user_id)
    unsettled, total = await user_record.count_decisions(session, user)
    page: Paged[Decided] = Paged.of_total(total, LISTED, number)
    skipped, rows = (page.number - 1) * LISTED, []
    if skipped < unsettled:
        rows = await user_record.latest_decisions(session, user, skipped, LISTED, unsettled=True)
    if room := LISTED - len(rows):
        rows += await user_record.latest_decisions(
            session, user, max(0, skipped - unsettled), room, unsettled=False
        )
    pace = Pace()
    for row in rows:
        if pace.is_due():  # an earlier revision takes a while to load
            await pace.rest()
        decision = presenting.decision_item(ledger.decisions.get((*user, row.id), row), ledger.now)
        rules = (await game.scorer_at(session, row.revision)).game
        page.items.append(
            Decided(decision, rules.trial_arm() if decision.recommendation.arm == "trial" else rules)
        )
    return page


async def _corrections(session: Session, user: UserKey, whole: list[Stretch], number: int) -> Paged[Change]:
    """By when they were made, which no index has, so each corrected row is read."""
    latest: list[Change] = []
    total, wanted, left = 0, number * LISTED, sum(stretch.corrected for stretch in whole)
    after = next((stretch.start.position for stretch in whole if stretch.corrected), START)
    while left > 0 and (rows := await user_record.corrected(session, user, after, min(left, READ))):
        changes = [change for row in rows for change in _changes(row)]
        total, left, after = total + len(changes), left - len(rows), (rows[-1].observed_at, rows[-1].arrival)
        latest += changes
        if len(latest) > 2 * wanted:
            latest = sorted(latest, key=_when)[-wanted:]
        await give_way()
    page: Paged[Change] = Paged.of_total(total, LISTED, number)
    page.items = sorted(latest, key=_when)[::-1][(page.number - 1) * LISTED : wanted]
    return page


def _when(change: Change) -> datetime:
    return change.was.corrected_at


def _changes(row: ObservationRow) -> list[Change]:
    """The oldest first."""
    now = presenting.observation(row)
    changes, became = [], None if now.void else (now.response, now.payoff)
    for old in reversed(now.replaced):
        changes.append(Change(now.id, now.observed_at, old, became))
        became = old.response, old.payoff
    return changes[::-1]
