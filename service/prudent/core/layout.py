"""Where things lie in the three arrays that the compiled rule takes.

`parameters` is a game, `state` is a user, and `work` is room for one answer. Each is one flat array,
because every further argument of a compiled call costs more than the rule's own arithmetic.
"""

from typing import NamedTuple, cast

import numba

from prudent.core.features import MAX_FEATURES
from prudent.core.jit import F, Floats, step

# The head of `parameters`. Those that end in _AT say where a part starts, and are 0 if it is absent.
(
    FAMILY, OFFERS, RESPONSES, HOSTILE, HAS_AVERAGE_USER, EXPLORE,
    BY_OFFER,  # whether each offer has beliefs of its own
    MODEL_AT, CONTEXT_AT,  # in `parameters`
    FACTS_AT, RECORD_AT,  # in `state`
    HEAD,
) = range(12)  # fmt: skip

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


def view(function: F) -> F:
    """Compile a function that returns part of an array. A `step` cannot, so callers inline this."""
    return cast(F, numba.njit(inline="always")(function))


@view
def payoffs_in(parameters: Floats) -> Floats:
    offers, responses = int(parameters[OFFERS]), int(parameters[RESPONSES])
    return parameters[HEAD : HEAD + offers * responses].reshape(offers, responses)


@view
def values_in(parameters: Floats, work: Floats) -> Floats:
    """`work` starts with the features, then has this table, then the beliefs."""
    offers = int(parameters[OFFERS])
    return work[MAX_FEATURES : MAX_FEATURES + ROWS * offers].reshape(ROWS, offers)


@step
def beliefs_at(parameters: Floats, offer: int) -> int:
    if offer >= 0 and not parameters[BY_OFFER]:
        offer = SITUATED
    if offer == SITUATED and not parameters[CONTEXT_AT]:
        offer = PLAIN
    return MAX_FEATURES + int(ROWS * parameters[OFFERS] + (offer - PLAIN) * 3 * parameters[RESPONSES])


@view
def beliefs_in(parameters: Floats, work: Floats, offer: int) -> Floats:
    """The profile, the default and the forecast of the response to an offer, with a column per response."""
    start, responses = beliefs_at(parameters, offer), int(parameters[RESPONSES])
    return work[start : start + 3 * responses].reshape(3, responses)


def work_size(offers: int, responses: int) -> int:
    return MAX_FEATURES + ROWS * offers + (offers - PLAIN) * 3 * responses
