"""Sends made-up shoppers to the game `ladder`: `python examples/shoppers.py NAME`."""

import os
import sys
from random import Random

from prudent import DEFAULT_URL, Client

SHOPPERS, VISITS = 400, 10
DISCOUNTS = {"full-price": 0, "10-off": 10, "20-off": 20, "30-off": 30}
# How common it is to need each discount, by where a shopper comes from. Prudent is not told.
NEEDS = {"search": [6, 2, 1, 1], "newsletter": [2, 5, 2, 1], "deal-site": [1, 1, 4, 4]}

name = sys.argv[1]
random, earned = Random(name), 0.0
with Client(os.environ.get("PRUDENT_URL", DEFAULT_URL)) as client:
    for number in range(SHOPPERS):
        shopper, source = f"{name}-{number}", random.choice(list(NEEDS))
        [need] = random.choices(list(DISCOUNTS.values()), NEEDS[source])
        for _ in range(VISITS):
            decision = client.decide("ladder", shopper, features={"source": source}).decision
            buys = random.random() < (0.9 if DISCOUNTS[decision.offer] >= need else 0.05)
            seen = client.observe("ladder", shopper, "buys" if buys else "leaves", id=decision.id)
            earned += seen.observation.payoff
print(f"{SHOPPERS * VISITS:,} visits earned {earned / SHOPPERS / VISITS:.2f} each.")
