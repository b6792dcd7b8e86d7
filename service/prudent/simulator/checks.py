"""Checking the service's answers: each id is played again locally, and the budgets' promise is added up."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from math import isclose

from prudent.core import money
from prudent.core.evidence import Evidence, Situation
from prudent.core.fields import NEVER
from prudent.core.game import Game
from prudent.core.limits import Limits
from prudent.core.scorer import Scorer
from prudent.figures import amount
from prudent.lab.populations import Users
from prudent.schemas.replies import Recommendation
from prudent.schemas.values import to_micros
from prudent.simulator.features import features_of
from prudent.simulator.plan import Plan
from prudent.simulator.play import Account, Told


class _Twin:
    """What the service should hold for one id."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self.state = scorer, scorer.newcomer.copy()
        self.limits = Limits(loss_limit=scorer.limit)
        self.observations = self.open_decisions = 0
        self.times: list[int] = []

    def offer(self, offer: str | None, told: Told | None, situation: Situation) -> str | None:
        """Take an offer. Returns what is wrong with it."""
        scorer, terms, chance = self.scorer, None, told.probability if told else 1.0
        if told:
            last = self.times[-1] if self.times else NEVER
            self.times.append(to_micros(datetime.fromisoformat(told.decided_at)))
            situation = Situation(self.times[-1], self.open_decisions, last, situation.features)
            self.open_decisions += 1
            # What is left in a budget depends on every other user, so it is taken on trust here.
            if told.unaffordable:
                at_worst = scorer.recommend(self.state, self.limits._replace(budget=0.0), situation)
                if covered := set(told.unaffordable) - at_worst.withheld.keys():
                    return f"withheld {min(covered)!r} for a budget that it would not draw on"
                terms = scorer.terms([name for name in scorer.game.offers if name not in told.unaffordable])
        expected = None
        for luck in self._lucks():
            verdict = scorer.recommend(self.state, self.limits, situation, terms, luck=luck)
            expected = expected or verdict
            if verdict.offer == offer:
                if not isclose(verdict.probability, chance):
                    return f"had a probability of {chance}, not {verdict.probability}"
                self._move(0.0, scorer.exposure(offer) if offer else 0.0)
                return None
        return f"was {offer!r}, not {expected and expected.offer!r}"

    def outcome(self, number: int, offer: str, response: str) -> None:
        offered_at = self.times[number] if self.times else NEVER
        self.scorer.learn(self.state, Evidence(response, offer, offered_at=offered_at))
        self.observations += 1
        self.open_decisions -= bool(self.times)
        self._move(self.scorer.price(offer, response) or 0.0, -self.scorer.exposure(offer))

    def difference(self, stored: Recommendation) -> str | None:
        balance, exposure, _, _ = self.limits
        totals = {"observations": self.observations, "balance": balance, "exposure": exposure}
        for name, value in totals.items():
            if getattr(stored, name) != value:
                return f"{name} is {getattr(stored, name)}, not {value}"
        if self.scorer.game.model.context:  # it reads the time of the request, which a reply does not tell
            return None
        verdict = self.scorer.recommend(self.state, self.limits)
        beliefs = {"confidence": (stored.confidence, verdict.confidence)}
        for response, share in zip(self.scorer.responses.names, verdict.profile, strict=True):
            beliefs[f"the share of {response}"] = (stored.profile.get(response, 0.0), share)
        for name, (theirs, ours) in beliefs.items():
            if not isclose(theirs, ours, abs_tol=1e-9):  # another processor may round a logarithm differently
                return f"{name} is {theirs}, not {ours}"
        withheld_by = stored.withheld_by.get(verdict.offer or "")
        if stored.offer != verdict.offer and withheld_by in (None, "loss_limit"):
            return f"the next offer is {stored.offer!r}, not {verdict.offer!r}"
        return None

    def _lucks(self) -> list[float | None]:
        """One for the best offer, and then enough to draw each that is available."""
        share, count = self.scorer.game.explore, len(self.scorer.offers.names)
        return [1 - 2**-53, *(share * (i + 0.5) / count for i in range(count))] if share else [None]

    def _move(self, payoff: float, exposure: float) -> None:
        before = self.limits
        self.limits = Limits(
            money.add(before.balance, payoff), money.add(before.exposure, exposure), before.loss_limit
        )


def mismatch(
    plan: Plan, scorer: Scorer, users: Users, account: Account, stored: Recommendation
) -> str | None:
    """The first way in which an id's offers, or its stored result, differ from the local ones."""
    twin, offers, user = _Twin(scorer), account.offers, account.user
    for step in range(len(offers) + min(plan.lag, len(offers))):
        if step < len(offers):
            round_ = account.since + step
            situation = Situation(features=features_of(plan, scorer.game, users, user, round_))
            if fault := twin.offer(offers[step], account.told[step] if account.told else None, situation):
                return f"the offer of round {round_} {fault}"
        if (known := step - min(plan.lag, len(offers))) >= 0 and (offer := offers[known]):
            twin.outcome(known, offer, users.respond(user, account.since + known, offer))
    return twin.difference(stored)


def overdrafts(game: Game, shortfalls: Mapping[int, float], seconds: float) -> Iterator[str]:
    """The budgets whose promise these users' shortfalls break. Only an `id` feature stays with a user."""
    for name, budget in (game.budgets or {}).items():
        if budget.by is None:
            taken = sum(shortfalls.values())
        elif (game.features or {})[budget.by] == "id":
            taken = max(shortfalls.values(), default=0.0)
        else:
            continue
        if taken > (most := budget.amount + budget.rate * seconds * 1e6) * (1 + 1e-9):
            yield f"the budget {name} allows {amount(most)}, and {amount(taken)} was taken"
