"""When a second use of an id is a repeat, and when it is a conflict. The service and `import` both ask."""

from collections.abc import Mapping

from prudent.core.fields import name_key
from prudent.schemas.replies import LAPSE, Observation
from prudent.schemas.requests import NewObservation


def awaits_outcome(stored: Observation) -> bool:
    """Whether it was only booked by a lapse, so that the real outcome corrects it."""
    return stored.actor == LAPSE and not stored.replaced


def repeat_conflict(stored: Observation, sent: NewObservation) -> str | None:
    """The first field sent that matches the row neither as it is, nor as it was before a correction."""
    versions = [(stored.response, stored.payoff), *((old.response, old.payoff) for old in stored.replaced)]
    payoffs = [payoff for response, payoff in versions if agrees(sent.response, response)]
    known, booked = stored.features or {}, stored.actor == LAPSE  # a booking has the times of its lapse
    matches = {
        "response": bool(payoffs),
        "offer": agrees(sent.offer, stored.offer),
        "payoff": sent.payoff is None or sent.payoff in payoffs,
        "observed_at": booked or sent.observed_at in (None, stored.observed_at),
        "learn_only": sent.learn_only is None or any((p is None) == sent.learn_only for p in payoffs),
        "stake": sent.stake in (None, stored.stake),
        "offered_at": booked or sent.offered_at in (None, stored.offered_at),
        "probability": sent.probability in (None, stored.probability),
        "features": same_features(sent.features or {}, known),
    }
    return next((field for field, matched in matches.items() if not matched), None)


def settlement_conflict(status: str, offer: str | None, sent: NewObservation) -> str | None:
    """The field that keeps an observation from settling a decision of this status and offer."""
    if status == "void":
        return "id"
    if offer is None:
        return None
    if sent.learn_only:
        return "learn_only"
    return None if sent.override or agrees(sent.offer, offer) else "offer"


def same_features(sent: Mapping[str, object], stored: Mapping[str, object]) -> bool:
    """Whether each value that was sent is the stored one. An id may come as an integer."""
    return all(
        value in (None, "", stored.get(name)) or (type(value) is int and str(value) == stored.get(name))
        for name, value in sent.items()
    )


def agrees(sent: str | None, stored: str | None) -> bool:
    return sent is None or (stored is not None and name_key(sent) == name_key(stored))
