"""Tilting a model's beliefs by its context, and saying which inputs did it."""

import math

from prudent.core.arrays import inline
from prudent.core.jit import Floats, step
from prudent.core.layout import (
    CONTEXT_AT,
    DEFAULT,
    EFFECTS_AT,
    HOSTILE,
    HYBRID,
    INPUTS,
    OFFER_PART_AT,
    PLAIN,
    PROFILE,
    RANKS_AT,
    RESPONSES,
    ROOM_AT,
    ROW_AT,
    SHIFTS_AT,
    SITUATED,
    Moment,
    beliefs_in,
    part,
)
from prudent.core.models import rows, trees


@step
def _tilt(
    parameters: Floats, at: int, before: Floats, confidence: float, work: Floats, after: Floats
) -> float:
    """Apply one part of the context to the row in `work`. Returns the confidence, reweighted to match."""
    responses, shifts = before.shape[1], part(parameters, work, SHIFTS_AT)
    for b in range(responses):
        shifts[b] = 0.0
    row, room = part(parameters, work, ROW_AT), part(parameters, work, ROOM_AT)
    trees.correct(part(parameters, parameters, at), row, room, shifts)
    own = prior = 0.0
    for b in range(responses):
        factor = math.exp(shifts[b]) if shifts[b] else 1.0
        after[PROFILE, b], after[DEFAULT, b] = before[PROFILE, b] * factor, before[DEFAULT, b] * factor
        own += after[PROFILE, b]
        prior += after[DEFAULT, b]
    confidence = confidence * own / (confidence * own + (1 - confidence) * prior)
    for b in range(responses):
        after[PROFILE, b] /= own
        after[DEFAULT, b] /= prior
        after[HYBRID, b] = confidence * after[PROFILE, b] + (1 - confidence) * after[DEFAULT, b]
    return confidence


@inline
def situate(
    parameters: Floats, state: Floats, moment: Moment, plain: Floats, confidence: float, work: Floats,
    situated: Floats,
) -> float:  # fmt: skip
    """From the model's own beliefs to those at this moment, whatever the offer. Returns the confidence."""
    rows.fill(parameters, state, moment, plain[HYBRID], confidence, work)
    return _tilt(parameters, CONTEXT_AT, plain, confidence, work, situated)


@step
def rank_of(parameters: Floats, offer: int) -> int:
    """An offer's place among those that were tried, or -1."""
    return int(parameters[int(parameters[RANKS_AT]) + offer]) if parameters[RANKS_AT] and offer >= 0 else -1


@step
def offered(
    parameters: Floats, offer: int, among: int, response: int, situated: Floats, confidence: float,
    work: Floats, beliefs: Floats,
) -> float:  # fmt: skip
    """On to the beliefs about one offer, after `situate` and `rows.sum_record`. Returns the confidence."""
    rank = rank_of(parameters, offer)
    if rank >= 0:
        rows.fill_offer(parameters, rank, among, response, work)
        return _tilt(parameters, OFFER_PART_AT, situated, confidence, work, beliefs)
    for kind in range(3):
        for b in range(beliefs.shape[1]):
            beliefs[kind, b] = situated[kind, b]
    return confidence


@inline
def _weigh(before: Floats, after: Floats, hostile: int, weights: Floats) -> None:
    """Weights under which the responses' corrections add up to the change in the hostile log odds.

    Each other response counts by the logarithmic mean of its share of the rest, before and after.
    That is the Sato-Vartia index, which leaves no remainder.
    """
    rest_before = rest_after = total = 0.0
    for b in range(len(before)):
        if b != hostile:
            rest_before, rest_after = rest_before + before[b], rest_after + after[b]
    for b in range(len(before)):
        old, new = max(before[b] / rest_before, 1e-300), max(1e-300, after[b] / max(rest_after, 1e-300))
        weights[b] = (new - old) / math.log(new / old) if abs(new - old) > 1e-6 * old else (old + new) / 2
        total += weights[b] * (b != hostile)
    for b in range(len(before)):
        weights[b] = 1.0 if b == hostile else -weights[b] / total


@inline
def explain(
    parameters: Floats, state: Floats, moment: Moment, confidence: float, offer: int, work: Floats
) -> None:
    """After the rule: fill in the offer's row, and each input's effect on the hostile response's log odds."""
    plain, row = beliefs_in(parameters, work, PLAIN)[HYBRID], part(parameters, work, ROW_AT)
    room, effects = part(parameters, work, ROOM_AT), part(parameters, work, EFFECTS_AT)
    weights = part(parameters, work, SHIFTS_AT)[: int(parameters[RESPONSES])]
    final = beliefs_in(parameters, work, offer if offer >= 0 else SITUATED)[HYBRID]
    _weigh(plain, final, int(parameters[HOSTILE]), weights)
    for place in range(int(parameters[INPUTS])):
        effects[place] = 0.0
    rows.fill(parameters, state, moment, plain, confidence, work)
    trees.attribute(part(parameters, parameters, CONTEXT_AT), row, room, weights, effects)
    rank = rank_of(parameters, offer)
    if rank >= 0:
        rows.fill_offer(parameters, rank, rows.NEITHER, 0, work)
        trees.attribute(part(parameters, parameters, OFFER_PART_AT), row, room, weights, effects)
