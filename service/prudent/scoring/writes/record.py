"""Recording observations."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import orjson

from prudent.core.features import Values
from prudent.core.fields import MAX_PAYOFF
from prudent.errors import ConflictError, InvalidError, PrudentError, quoted
from prudent.pace import Pace
from prudent.schemas import repeats
from prudent.schemas.replies import BatchCounts, Recorded
from prudent.schemas.requests import NewObservation, UserObservation
from prudent.schemas.values import MAX_AHEAD, to_micros
from prudent.scoring.engine import presenting
from prudent.scoring.engine.ledger import Ledger
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.writes.correct import with_correction
from prudent.scoring.writes.identities import new_id, refuse_broken, refuse_erased
from prudent.store.rows import UNKNOWN, DecisionRow, ObservationRow, Profile, RowKey

AHEAD = MAX_AHEAD // timedelta(microseconds=1)
Draft = tuple[ObservationRow, Values | None]


async def record(ledger: Ledger, game: LiveGame, user_id: str, sent: NewObservation) -> tuple[Recorded, bool]:
    """Returns the reply, and whether the observation is new."""
    row = ledger.observations.get((game.id, user_id, sent.id or ""))
    created = row is None or not _is_repeat(row, sent)
    if row is None or created:
        profile = ledger.profiles[game.id, user_id]
        row = _store(ledger, game, *_draft(ledger, game, profile, sent, profile.last_observed_at))
    return Recorded(presenting.observation(row), (await ledger.recommend(game, user_id))[0]), created


async def record_batch(ledger: Ledger, game: LiveGame, batch: Sequence[UserObservation]) -> BatchCounts:
    """The same as recording each row in turn, but all or nothing. Erased users' rows are passed over."""
    drafts: dict[RowKey, Draft] = {}
    latest: dict[str, int] = {}
    erased, pace = 0, Pace()
    for position, sent in enumerate(batch):
        if pace.is_due():
            await pace.rest()
        user_id = sent.user_id
        key = game.id, user_id, sent.id or ""
        try:
            stored = drafts[key][0] if key in drafts else ledger.observations.get(key)
            if stored and _is_repeat(stored, sent):
                continue
            profile = ledger.profiles[game.id, user_id]
            last = latest.get(user_id, profile.last_observed_at)
            draft = _draft(ledger, game, profile, sent, last)
        except PrudentError as error:
            if error.code == "user_erased":
                erased += 1
                continue
            error.row, error.detail = position, f"observations[{position}]: {error.detail}"
            raise
        drafts[game.id, user_id, draft[0].id] = draft
        latest[user_id] = max(last, draft[0].observed_at)
    for draft in drafts.values():
        _store(ledger, game, *draft)
        if pace.is_due():
            await ledger.send_ahead()
            await pace.rest()
    return BatchCounts(len(drafts), len(batch) - len(drafts) - erased, erased)


def _store(ledger: Ledger, game: LiveGame, row: ObservationRow, values: Values | None) -> ObservationRow:
    booked = ledger.observations.get((game.id, row.user_id, row.id))
    if booked is None:
        ledger.add_observation(game, row, values)
        return row
    parts = ("response", "payoff", "offer", "stake", "probability", "features")
    outcome = {part: getattr(row, part) for part in parts}
    return ledger.change_observation(game, booked, **outcome, replaced=with_correction(ledger, booked))


def _is_repeat(row: ObservationRow, sent: NewObservation) -> bool:
    """False for the real outcome of a decision that its lapse has booked."""
    stored = presenting.observation(row)
    if repeats.awaits_outcome(stored):
        return False
    if field := repeats.repeat_conflict(stored, sent):
        raise ConflictError(
            "id_conflict",
            f"Observation {quoted(row.id)} is stored with another {field}. Use a new id, or a correction",
            field=field,
        )
    return True


def _draft(ledger: Ledger, game: LiveGame, profile: Profile, sent: NewObservation, last: int) -> Draft:
    """Check and price a new observation, changing nothing."""
    now, user_id = ledger.now, profile.user_id
    values = game.features.check(sent.features)
    decision = ledger.decisions.get((game.id, user_id, sent.id or "")) if ledger.decisions else None
    offered_at, observed_at = _times(sent, decision, now, last)
    if observed_at < profile.log_ends_at:
        ledger.require_warm(game, profile, (observed_at, 0))

    offer, revision, stake, probability, forecast = sent.offer, game.revision, 1.0, UNKNOWN, UNKNOWN
    if decision is None:
        refuse_broken(user_id)
        refuse_erased(ledger, profile, sent.id, offered_at)
    else:
        _check_settlement(decision, sent)
        revision, stake = decision.revision, decision.stake
        if decision.offer is not None and repeats.agrees(offer, decision.offer):
            offer, probability, forecast = decision.offer, decision.probability, decision.forecast
        if decision.features:
            values = orjson.loads(decision.features) | (values or {})
    stake = sent.stake or stake

    response, offer, payoff = priced(
        ledger, game, revision, sent.response, offer, sent.payoff, stake, sent.learn_only
    )
    row = ObservationRow(
        game.id, user_id, observed_at, 0, sent.id or new_id(), response, payoff, revision, stake, now, False,
        offer, None, offered_at, sent.probability or probability, forecast,
        None if values is None else orjson.dumps(values).decode(), ledger.actor,
    )  # fmt: skip
    return row, values


def _times(sent: NewObservation, decision: DecisionRow | None, now: int, last: int) -> tuple[int, int]:
    """When the offer was made, and when its outcome became known."""
    observed_at = max(now, last) if sent.observed_at is None else _past("observed_at", sent.observed_at, now)
    if sent.offered_at is None:
        return observed_at if decision is None else min(decision.decided_at, observed_at), observed_at
    offered_at = _past("offered_at", sent.offered_at, now)
    if offered_at > observed_at and sent.observed_at is not None:
        raise InvalidError("invalid_field", "offered_at: Later than observed_at", field="offered_at")
    return offered_at, max(offered_at, observed_at)


def _past(field: str, moment: datetime, now: int) -> int:
    if (micros := to_micros(moment)) > now + AHEAD:
        raise InvalidError("future_time", f"{field}: More than 5 minutes ahead", field=field)
    return micros


def priced(
    ledger: Ledger, game: LiveGame, revision: int,
    response: str, offer: str | None, payoff: float | None, stake: float, learn_only: bool | None,
) -> tuple[str, str | None, float]:  # fmt: skip
    """The response and the offer as the game spells them, and the payoff to book."""
    responses, offers = game.scorer.responses, game.scorer.offers.names
    response = responses.names[responses.index(response)]
    if learn_only:
        if offer is not None or payoff is not None:
            raise InvalidError(
                "invalid_field", "learn_only: Takes no offer and no payoff", field="learn_only"
            )
        return response, None, 0.0
    if offer is not None and (position := game.scorer.offers.find(offer)) is not None:
        offer = offers[position]
    # Money with no offer has to be meant, by `"learn_only": false`.
    if payoff is not None and (offer is not None or learn_only is False):
        return response, offer, payoff
    if offer is None:
        raise InvalidError(
            "offer_required",
            f"offer: Say which offer was made ({', '.join(offers)}), or set learn_only",
            field="offer",
            choices=offers,
        )
    payoff = ledger.price(game, revision, stake, offer, response)
    if payoff is None:
        raise InvalidError(
            "unknown_offer",
            f"Unknown offer {quoted(offer)}; this game has {', '.join(offers)}. "
            "An offer that has left the game needs a payoff",
            field="offer",
            choices=offers,
        )
    if abs(payoff) > MAX_PAYOFF:
        raise InvalidError(
            "payoff_required",
            "payoff: At this stake the table's passes 1e12, so send the right one",
            field="payoff",
        )
    return response, offer, payoff


def _check_settlement(decision: DecisionRow, sent: NewObservation) -> None:
    field = repeats.settlement_conflict(decision.status, decision.offer, sent)
    if field == "id":
        raise ConflictError("already_void", f"Decision {quoted(decision.id)} is void", field="id")
    if field:
        cure = '. If another offer was made, send "override": true' if field == "offer" else ""
        raise ConflictError(
            "id_conflict",
            f"Decision {quoted(decision.id)} offered {quoted(decision.offer or '')}; "
            f"its outcome must too{cure}",
            field=field,
        )
