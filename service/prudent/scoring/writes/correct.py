"""Correcting an observation, or cancelling one or a decision."""

import orjson

from prudent.core.fields import MAX_PAYOFF, name_key
from prudent.errors import ConflictError, InvalidError, NotFoundError, quoted
from prudent.schemas.replies import Corrected
from prudent.schemas.requests import Correction
from prudent.scoring.engine import presenting
from prudent.scoring.engine.ledger import Ledger
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.writes.decide import forestall
from prudent.store.rows import ObservationRow

# Each is kept in the observation's row, which has to stay small.
MAX_CORRECTIONS = 100


async def correct(
    ledger: Ledger, game: LiveGame, user_id: str, sent: Correction, key: str | None
) -> Corrected:
    """One that is already made, or whose idempotency `key` has been seen, changes nothing."""
    if row := ledger.observations.get((game.id, user_id, sent.id)):
        if key is None or all(entry[4] != key for entry in presenting.corrections(row)):
            row = _change(ledger, game, row, sent, key)
        return Corrected(presenting.observation(row), None, (await ledger.recommend(game, user_id))[0])

    decision = ledger.decisions.get((game.id, user_id, sent.id))
    if not sent.void:
        if decision is None:
            raise NotFoundError(
                "unknown_id", f"This user has no observation or decision {quoted(sent.id)}", field="id"
            )
        raise ConflictError(
            "not_settled",
            f"Decision {quoted(sent.id)} has no outcome to correct. Record an observation",
            field="id",
        )
    if decision is None:
        decision = await forestall(ledger, game, user_id, sent.id)
    elif decision.status != "void":
        ledger.end_decision(game, decision, "void")
    given, _ = await ledger.recommend(game, user_id)
    return Corrected(None, presenting.decision(decision, ledger.now), given)


def with_correction(ledger: Ledger, row: ObservationRow, key: str | None = None) -> str:
    """The row's `replaced`, once what it says now has been corrected."""
    entry = [row.response, row.payoff, ledger.now, ledger.actor, key]
    return orjson.dumps([*presenting.corrections(row), entry]).decode()


def _change(
    ledger: Ledger, game: LiveGame, row: ObservationRow, sent: Correction, key: str | None
) -> ObservationRow:
    changes = (
        {"void": True} if sent.response is None else _relabel(ledger, game, row, sent.response, sent.payoff)
    )
    if row.void:
        return row
    if not changes:
        if key is not None:
            _remember(ledger, row, key)
        return row
    ledger.require_warm(game, ledger.profiles[game.id, row.user_id], (row.observed_at, 0))
    return ledger.change_observation(game, row, **changes, replaced=with_correction(ledger, row, key))


def _remember(ledger: Ledger, row: ObservationRow, key: str) -> None:
    """Its retry must not undo a later correction, although it found nothing to change itself."""
    entries = presenting.corrections(row)
    idle = [entry for entry in entries if entry[0] is None]
    if len(idle) >= MAX_CORRECTIONS:
        entries.remove(idle[0])
    row.replaced = orjson.dumps([*entries, [None, 0.0, ledger.now, ledger.actor, key]]).decode()
    ledger.annotate(row)


def _relabel(
    ledger: Ledger, game: LiveGame, row: ObservationRow, response: str, payoff: float | None
) -> dict[str, object]:
    response = game.scorer.responses.names[game.scorer.responses.index(response)]
    if row.void:
        raise ConflictError("already_void", f"Observation {quoted(row.id)} is void", field="id")
    if name_key(response) == name_key(row.response) and payoff in (None, row.payoff):
        return {}
    if len(presenting.observation(row).replaced) >= MAX_CORRECTIONS:
        raise InvalidError(
            "too_many_corrections", f"An observation takes {MAX_CORRECTIONS} corrections", field="id"
        )
    return {
        "response": response,
        "payoff": _reprice(ledger, game, row, response) if payoff is None else payoff,
    }


def _reprice(ledger: Ledger, game: LiveGame, row: ObservationRow, response: str) -> float:
    """Price the new response by the table that priced the old one."""
    old, new = (
        0.0 if row.offer is None else ledger.price(game, row.revision, row.stake, row.offer, name)
        for name in (row.response, response)
    )
    if old != row.payoff:
        cause = f"The old payoff ({row.payoff:g}) is not the table's"
    elif new is None or abs(new) > MAX_PAYOFF:
        cause = "The table has no price for it within 1e12"
    else:
        return new
    raise InvalidError("payoff_required", f"payoff: {cause}, so send the right one", field="payoff")
