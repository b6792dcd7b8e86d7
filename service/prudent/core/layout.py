"""Where things lie in the three arrays that the compiled rule takes.

`parameters` is a game, `state` is a user, and `work` is room for one answer. Each is one flat array,
because every further argument of a compiled call costs more than the rule's own arithmetic.
"""

from typing import NamedTuple

from prudent.core.arrays import inline, table
from prudent.core.features import MAX_FEATURES
from prudent.core.jit import Floats, step

# The head of `parameters`. Those that end in _AT say where a part starts, and are 0 if it is absent.
(
    FAMILY, OFFERS, RESPONSES, HOSTILE, HAS_AVERAGE_USER, EXPLORE,
    INPUTS, TRIED, HORIZON,  # of the context
    MODEL_AT, SLOTS_AT, RECIPE_AT, CONTEXT_AT, RANKS_AT, OFFER_PART_AT,  # in `parameters`, after the payoffs
    FACTS_AT, RECORD_AT,  # in `state`, after the model's own
    ROW_AT, EFFECTS_AT, SHIFTS_AT, ROOM_AT, SUMS_AT, AHEAD_AT,  # in `work`, after the beliefs
    HEAD,
) = range(24)  # fmt: skip

# Rows of `values`, which has a column per offer. The first three are also the rows of `beliefs`.
PROFILE, DEFAULT, HYBRID, LEARNING, SCORE, CONFIDENCE, WITHHELD, AVAILABLE, ROWS = range(9)
# Beliefs that belong to no offer: the model's own, and those in the present situation.
PLAIN, SITUATED = -2, -1

Moment = tuple[float, int, int, int]
"""An offer's stake, then the `now`, `open_decisions` and `last_decided_at` of its `Situation`."""


class Built(NamedTuple):
    """A model in the form that its compiled functions take."""

    settings: Floats
    newcomer: Floats
    shaping: bytes
    """The settings that shape a state. Where these and the newcomer agree, so do all states."""
    has_average_user: bool
    """Whether the default is a distribution, and not the worst case."""


@inline
def part(parameters: Floats, array: Floats, at: int) -> Floats:
    """An array from the start of one of its parts."""
    return array[int(parameters[at]) :]


@inline
def payoffs_in(parameters: Floats) -> Floats:
    offers, responses = int(parameters[OFFERS]), int(parameters[RESPONSES])
    return table(parameters, HEAD, offers, responses)


@inline
def values_in(parameters: Floats, work: Floats) -> Floats:
    """`work` starts with the features, then has this table, then the beliefs."""
    offers = int(parameters[OFFERS])
    return table(work, MAX_FEATURES, ROWS, offers)


@step
def beliefs_at(parameters: Floats, offer: int) -> int:
    if offer >= 0 and not parameters[TRIED]:
        offer = SITUATED
    if offer == SITUATED and not parameters[CONTEXT_AT]:
        offer = PLAIN
    return MAX_FEATURES + int(ROWS * parameters[OFFERS] + (offer - PLAIN) * 3 * parameters[RESPONSES])


@inline
def beliefs_in(parameters: Floats, work: Floats, offer: int) -> Floats:
    """The profile, the default and the forecast of the response to an offer, with a column per response."""
    start, responses = beliefs_at(parameters, offer), int(parameters[RESPONSES])
    return table(work, start, 3, responses)


@step
def expected(payoffs: Floats, offer: int, distribution: Floats, stake: float) -> float:
    total = 0.0
    for response in range(len(distribution)):
        total += distribution[response] * (payoffs[offer, response] * stake)
    return total
