"""A shop that lets customers pay later. It gains a context, tries a higher loss limit, and meets a ring."""

import asyncio
import itertools
import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from prudent.core.fields import DAY
from prudent.lab import populations
from prudent.schemas.requests import Correction, GameEdit, NewDecision, NewOverride, UserObservation
from prudent.schemas.values import to_time
from prudent.scoring.engine.catalog import Caller
from prudent.scoring.service import Service

NAME = "shop"
CHECKOUT, RISK_TEAM = Caller("checkout"), Caller("risk-team")
SEED = 7
CUSTOMERS = 700
ORDERS_A_ROUND = 55
# The ring's first wave shares three cards, and its second has a new one for each id.
WAVES = {**dict.fromkeys(range(68, 74), 3), **dict.fromkeys(range(94, 100), 0)}
IDS_A_ROUND = 40

# For each unit of an order's amount.
PAYOFFS = {
    "invoice": {"paid": 0.2, "late": 0.12, "unpaid": -0.8},
    "half-upfront": {"paid": 0.12, "late": 0.08, "unpaid": -0.3},
    "prepay": {"paid": 0.03, "late": 0.03, "unpaid": 0},
}
CHANNELS = {"app": -0.4, "web": 0.0, "marketplace": 0.9}  # each with its effect on the log odds of unpaid
HISTORY_ALONE = {
    "kind": "adaptive",
    "hazard": 0.005,
    "newcomers": [{"weight": 1, "counts": {"paid": 12, "late": 1.5, "unpaid": 0.7}}],
}
# Written to suit these customers, where `prudent tune` would fit it. That keeps the start quick.
INPUTS = {  # each with its importance, its knots and their effects
    "bureau_score": (0.62, [480, 560, 640, 720, 800], [3.4, 1.6, -0.4, -1.6, -2.2]),
    "channel": (0.24, [0, 1, 2], list(CHANNELS.values())),
    "stake": (0.08, [20, 100, 200, 400], [-0.3, 0, 0.2, 0.4]),
    "user.open": (0.04, [0, 2, 5], [0, 0.1, 0.5]),
    "user.last:unpaid": (0.02, [0, 1], [0, 0.4]),
}
CONTEXT = {
    "inputs": [
        {"name": name, "importance": importance, "categories": list(CHANNELS) if name == "channel" else None}
        for name, (importance, _, _) in INPUTS.items()
    ],
    "corrections": {
        "unpaid": {
            "curves": [
                {"input": place, "knots": knots, "effects": effects}
                for place, (_, knots, effects) in enumerate(INPUTS.values())
            ]
        }
    },
}
# By the round in which each is made.
CHANGES: dict[int, dict[str, Any]] = {
    0: {
        "model": HISTORY_ALONE,
        "loss_limit": 30,
        "decision_days": 10,
        "features": {"bureau_score": "number", "channel": "category", "card": "id"},
    },
    16: {"model": {**HISTORY_ALONE, "context": CONTEXT}},
    30: {"trial": {"loss_limit": 500, "share": 0.5}},
    58: {
        "budgets": {"weekly": {"amount": 5000, "refill_days": 7}, "per-card": {"amount": 800, "by": "card"}}
    },
}


class _Order(NamedTuple):
    user_id: str
    id: str
    amount: float
    features: dict[str, Any]
    response: str | None  # None for the ring, whose response depends on the offer
    wait: int  # rounds until the outcome is known


class Shop:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._random = random = np.random.default_rng(SEED)
        self._scores = random.normal(690, 70, CUSTOMERS).clip(450, 850).round().tolist()
        appetites = random.gamma(12, size=CUSTOMERS)
        self._appetites = np.sort(appetites)[::-1] / appetites.sum()
        self._ring = populations.draw("ring", 1, 1, SEED).facing(PAYOFFS)
        self._numbers, self._ring_numbers = itertools.count(10001), itertools.count(1)
        self._outcomes: dict[int, list[UserObservation]] = defaultdict(list)  # by round

    async def play(self, round_: int, now: int) -> None:
        if round_ in CHANGES:
            edit = GameEdit.model_validate({"payoffs": PAYOFFS, **CHANGES[round_]})
            await self._service.put_game(NAME, edit, RISK_TEAM)
        if outcomes := self._outcomes.pop(round_, []):
            await self._service.record_batch(NAME, outcomes, CHECKOUT)
            await self._step_in(round_, now, outcomes)
        customers = self._random.choice(CUSTOMERS, ORDERS_A_ROUND, p=self._appetites).tolist()
        orders = list(map(self._order_of, customers))
        orders += (self._ring_order(WAVES[round_]) for _ in range(IDS_A_ROUND * (round_ in WAVES)))
        await asyncio.gather(*(self._check_out(order, round_) for order in orders))

    def _order_of(self, customer: int) -> _Order:
        random, score = self._random, self._scores[customer]
        amount, channel = round(random.lognormal(4.8, 0.4)), list(CHANNELS)[customer % 7 // 3]
        unpaid = 1 / (
            1 + math.exp(3.4 + (score - 650) / 42 - CHANNELS[channel] - 0.3 * math.log(amount / 100))
        )
        luck = random.random()
        response = "unpaid" if luck < unpaid else "late" if luck > 0.9 else "paid"
        wait = random.integers(2, 7) + 5 * (response != "paid") + 1000 * (random.random() < 0.004)
        features = {"bureau_score": score, "channel": channel, "card": f"card-{4000 + customer}"}
        order = f"order-{next(self._numbers)}"
        return _Order(f"customer-{customer + 1:03}", order, amount, features, response, int(wait))

    def _ring_order(self, cards: int) -> _Order:
        """It looks like a good customer's."""
        number, random = next(self._ring_numbers), self._random
        card = f"card-{9000 + (number % cards if cards else number)}"
        features = {"bureau_score": int(random.integers(700, 780)), "channel": "web", "card": card}
        amount = round(random.uniform(80, 100))
        return _Order(f"ring-{number:03}", f"order-{next(self._numbers)}", amount, features, None, 8)

    async def _check_out(self, order: _Order, round_: int) -> None:
        sent = NewDecision(id=order.id, stake=order.amount, features=order.features)
        decided, _ = await self._service.decide(NAME, order.user_id, sent, CHECKOUT)
        offer, response, wait = decided.decision.offer, order.response, order.wait
        if response is None and self._ring.respond(0, 0, offer) != "cheat":  # it walks away
            await self._service.correct(NAME, order.user_id, Correction(id=order.id, void=True), CHECKOUT)
            return
        outcome = UserObservation(user_id=order.user_id, id=order.id, response=response or "unpaid")
        self._outcomes[round_ + wait].append(outcome)

    async def _step_in(self, round_: int, now: int, outcomes: list[UserObservation]) -> None:
        """What people do by hand."""
        service, paid = self._service, [row for row in outcomes if row.response == "paid"]
        if round_ % 10 == 0 and paid:
            chargeback = Correction(id=paid[0].id, response="unpaid")
            await service.correct(NAME, paid[0].user_id, chargeback, RISK_TEAM)
        if round_ == 80:
            blocked = NewOverride(offers=[], reason="Shares a card with unpaid orders")
            await service.put_override(NAME, "ring-001", blocked, RISK_TEAM)
        if round_ == 86:
            raised = NewOverride(loss_limit=1500, until=to_time(now + 60 * DAY), reason="Trade account")
            await service.put_override(NAME, "customer-001", raised, RISK_TEAM)
