"""A game made ready to score: its names, prices and model, in the form that the rule takes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from prudent.core import calls, layout, money, rule
from prudent.core.evidence import Evidence, Situation, columns
from prudent.core.features import MAX_FEATURES, Values
from prudent.core.fields import MAX_PAYOFF
from prudent.core.game import Game, Names
from prudent.core.jit import Flags, Floats
from prudent.core.limits import Limits
from prudent.core.models import facts
from prudent.core.packing import cost, pack
from prudent.core.reasons import Reason, Reasons
from prudent.errors import InvalidError

State = Floats | bytes
Amounts = tuple[float, float, float, float]  # `Limits`, or a plain tuple, which is quicker to make
_UNKNOWN = Situation()


class Terms(NamedTuple):
    """A stake, each offer's worst case at it, and which offers the caller allows."""

    stake: float
    worst: Floats
    allowed: Flags


class Verdict(Struct, gc=False):
    """The rule's answer. The lists follow the order of the game's responses and offers."""

    offer: str | None
    confidence: float
    confidence_defined: bool
    profile: list[float]
    values: list[list[float]]
    """By profile, by default, hybrid, and learning."""
    forecast: list[float]
    withheld: dict[str, int]
    """What holds each offer back, whether or not the caller allows it."""
    probability: float
    reasons: list[Reason] | None


class Scorer:
    """Learns responses and recommends offers. A user's state is a plain array that the caller keeps.

    >>> from prudent.core.game import BANKING
    >>> scorer = Scorer(BANKING)
    >>> state = scorer.newcomer.copy()
    >>> scorer.fold(state, [Evidence("accept")] * 10)
    >>> verdict = scorer.recommend(state, Limits())
    >>> verdict.offer, round(verdict.confidence, 3)
    ('risky', 0.89)
    """

    def __init__(self, game: Game) -> None:
        self.game = game
        self.offers = Names("offer", game.offers)
        self.responses = Names("response", game.responses)
        self.limit = game.limit
        self.hostile = self.responses.index(game.hostile)
        self.parameters, self.newcomer, self._shaping, self.work_size = pack(game)
        self.reads_terms = bool(self.parameters[layout.FACTS_AT])
        """Whether a state depends on offers, stakes and times, and not on responses alone."""
        self.cost = cost(game, len(self.newcomer))
        context = game.model.context
        self.features = {
            name: None if labels is None else {label: float(i) for i, label in enumerate(labels)}
            for name, labels in (context.features if context else {}).items()
        }
        """The features that the context reads, in order, and for a category the number of each value."""
        self._rows = [list(row.values()) for row in game.payoffs.values()]
        self.payoffs: Floats = np.array(self._rows)
        self.worst: Floats = self.payoffs.min(axis=1)
        self._largest = float(np.abs(self.payoffs).max())
        self._usual = Terms(1.0, self.worst, np.ones(len(self._rows), np.bool_))
        # Reused by every call, so a scorer belongs to one thread.
        self._work = np.zeros(self.work_size)
        self._values = self._work[MAX_FEATURES:][: layout.ROWS * len(self._rows)].reshape(layout.ROWS, -1)
        self._shown, self._withheld = self._values[: layout.SCORE], self._values[layout.WITHHELD]
        self._given = self._work[: len(self.features)]
        self._reasons = context and Reasons(context, self.parameters, self._work)
        # A read-only array is another type to Numba, and slower to pass than to copy.
        self._state = self.newcomer.copy()
        self._state_bytes = self._state.data.cast("B")
        self.newcomer_bytes = self.newcomer.tobytes()

    def folds_like(self, other: Scorer) -> bool:
        """Whether a state that `other` folded is also this scorer's."""
        return self._shaping == other._shaping

    def price(self, offer: str, response: str, stake: float = 1.0) -> float | None:
        """The table's payoff, or None if it lacks the offer or the response."""
        row, column = self.offers.find(offer), self.responses.find(response)
        return None if row is None or column is None else money.scale(self._rows[row][column], stake)

    def exposure(self, offer: str, stake: float = 1.0) -> float:
        """The most that an offer can lose."""
        return max(0.0, -money.scale(min(self._rows[self.offers.index(offer)]), stake))

    def terms(self, offers: Sequence[str] | None = None, stake: float | None = None) -> Terms:
        _, worst, allowed = self._usual
        if offers is not None:
            allowed = np.zeros_like(allowed)
            allowed[[self.offers.index(offer, "offers") for offer in offers]] = True
        if stake is None or stake == 1:
            return Terms(1.0, worst, allowed)
        if stake * self._largest > MAX_PAYOFF:
            raise InvalidError("invalid_field", "stake: Takes a payoff past 1e12", field="stake")
        return Terms(float(stake), np.array([money.scale(w, stake) for w in worst.tolist()]), allowed)

    def learn(self, state: Floats, evidence: Evidence, situation: Situation | None = None) -> float:
        """Returns the chance that the hostile response had: in the situation, or else with no context."""
        if len(state) != len(self.newcomer):  # compiled code checks no bounds
            raise ValueError("This state was folded by another model")
        now, open_decisions, last_decided_at, features = situation or _UNKNOWN
        if self.features:
            self._encode(features)
        return calls.learn(
            self.parameters, state, self._work, self.responses.index(evidence.response),
            self._place(evidence.offer), float(evidence.stake), evidence.offered_at,
            situation is not None, now, open_decisions, last_decided_at,
        )  # fmt: skip

    def after(self, state: bytes, evidence: Evidence, situation: Situation | None) -> tuple[bytes, float]:
        """The same for a state as it is stored. Returns the next one too."""
        self._state_bytes[:] = state
        chance = self.learn(self._state, evidence, situation)
        return self._state.tobytes(), chance

    def fold(self, state: Floats, evidence: Sequence[Evidence]) -> None:
        if evidence:
            responses, offers, _, stakes, times, _ = columns(evidence)
            self.fold_each(state[np.newaxis], [len(evidence)], responses, offers, stakes, times)

    def fold_each(
        self,
        states: Floats,
        lengths: Sequence[int],
        responses: Sequence[str],
        offers: Sequence[str | None],
        stakes: Sequence[float],
        offered_at: Sequence[int],
        chances: Floats | None = None,
    ) -> list[float]:
        """Fold many users' rows, user by user, in place. Returns each one's confidence with no context.

        Offers, stakes and times may be empty unless the scorer `reads_terms`. `chances` is filled with
        what `learn` would return for each row, given no situation.
        """
        size, confidences = len(responses), np.empty(len(lengths))
        answers = {response: self.responses.index(response) for response in set(responses)}
        places, amounts, times = np.full(size, rule.NO_OFFER), np.ones(size), np.zeros(size, np.int64)
        if self.reads_terms:
            amounts, times = np.fromiter(stakes, np.float64, size), np.fromiter(offered_at, np.int64, size)
            if self.game.offer_matters:
                known = {offer: self._place(offer) for offer in set(offers)}
                places[:] = [known[offer] for offer in offers]
        chances = np.empty(0) if chances is None else chances
        if len(chances) not in (0, size):
            raise ValueError("There should be one chance for each row")
        if states.shape != (len(lengths), len(self.newcomer)) or sum(lengths) != size:
            raise ValueError("These states were folded by another model, or are not these rows' users")
        calls.fold(
            self.parameters, states, np.zeros(self.work_size), np.array(lengths, np.int64),
            np.fromiter(map(answers.get, responses), np.int64, size), places, amounts, times,
            confidences, chances,
        )  # fmt: skip
        return confidences.tolist()

    def confidence(self, state: Floats) -> float:
        """With no context."""
        self._state[:] = state
        return calls.confidence(self.parameters, self._state, self._work)

    def choose(
        self, state: State, limits: Amounts, situation: Situation | None = None, terms: Terms | None = None
    ) -> tuple[str | None, float, bool]:
        """The offer, the confidence and whether any offer is withheld, for callers that need no more."""
        offer, confidence, _, _, _, held = self._apply_rule(state, limits, situation, terms, rule.NO_LUCK)
        return None if offer == rule.NO_OFFER else self.offers.names[offer], confidence, held

    def recommend(
        self,
        state: State,
        limits: Amounts,
        situation: Situation | None = None,
        terms: Terms | None = None,
        *,
        explain: bool = False,
        luck: float | None = None,
    ) -> Verdict:
        """`luck` is a uniform draw from [0, 1), for a decision that may explore."""
        luck = rule.NO_LUCK if luck is None else luck
        offer, confidence, defined, chance, at, held = self._apply_rule(state, limits, situation, terms, luck)
        names, width = self.offers.names, len(self.responses.names)
        beliefs = self._work[at : at + 3 * width].tolist()
        withheld = (
            {a: int(by) for a, by in zip(names, self._withheld.tolist(), strict=True) if by} if held else {}
        )
        return Verdict(
            None if offer == rule.NO_OFFER else names[offer], confidence, defined,
            beliefs[:width], self._shown.tolist(), beliefs[-width:], withheld, chance,
            self._explain(offer, situation or _UNKNOWN, terms or self._usual) if explain else None,
        )  # fmt: skip

    def warm_up(self) -> None:
        """Compile or load everything that a request can call."""
        state, evidence = self.newcomer.copy(), Evidence(self.responses.names[0])
        self.learn(state, evidence)
        self.fold(state, [evidence])
        self.confidence(state)
        self.recommend(state, Limits(), explain=True)
        if not self._reasons:  # a later game may have a context
            calls.explain.compile(calls.EXPLAIN)  # type: ignore[attr-defined]

    def _apply_rule(
        self, state: State, limits: Amounts, situation: Situation | None, terms: Terms | None, luck: float
    ) -> tuple[int, float, bool, float, int, bool]:
        (self._state_bytes if type(state) is bytes else self._state)[:] = state
        stake, worst, allowed = terms or self._usual
        balance, exposure, loss_limit, budget = limits
        now, open_decisions, last_decided_at, features = situation or _UNKNOWN
        if self.features:
            self._encode(features)
        return calls.recommend(
            self.parameters, self._state, self._work, stake, worst, allowed,
            float(balance), float(exposure), float(loss_limit), float(budget),
            now, open_decisions, last_decided_at, luck,
        )  # fmt: skip

    def _explain(self, offer: int, situation: Situation, terms: Terms) -> list[Reason]:
        if not self._reasons:
            return []
        calls.explain(self.parameters, self._state, self._work, offer, terms.stake, *situation[:3])
        count = self._state.item(int(self.parameters.item(layout.FACTS_AT)) + facts.COUNT)
        return self._reasons.largest(situation.features, is_new=not count)

    def _encode(self, features: Values | None) -> None:
        get, unknown = (features or {}).get, math.nan
        self._given[:] = [
            get(name, unknown) if codes is None else codes.get(get(name), unknown)  # type: ignore[arg-type]
            for name, codes in self.features.items()
        ]

    def _place(self, offer: str | None) -> int:
        place = None if offer is None else self.offers.find(offer)
        return rule.NO_OFFER if place is None else place
