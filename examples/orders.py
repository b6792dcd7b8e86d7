"""Prints a made-up shop's order history as CSV, for the tutorial."""

from datetime import datetime, timedelta
from random import Random

CUSTOMERS, DAYS = 3000, 365
START = datetime.fromisoformat("2025-01-01")
random = Random(1)

orders = []
for number in range(CUSTOMERS):
    count = min(40, int(random.paretovariate(0.8)))  # half order once or twice, and a few are loyal
    days = sorted(random.uniform(0, DAYS) for _ in range(count))
    # Most stay honest. Some cheat from the start, and some turn.
    turns = random.choices([DAYS, 0, random.uniform(0, DAYS)], [0.86, 0.09, 0.05])[0]
    for day in days:
        bad = day >= turns
        outcome = random.choices(["paid", "chargeback", "abandoned"], [1, 8, 1] if bad else [84, 1, 15])[0]
        amount = random.lognormvariate(4.6 if bad else 4.2, 0.5)
        risk_score = min(99, max(1, round(random.gauss(60 if bad else 30, 15))))
        delivery = random.choices(["home", "locker", "store"], [3, 6, 1] if bad else [6, 2, 2])[0]
        wait = {"paid": random.uniform(1, 14), "chargeback": random.uniform(20, 40), "abandoned": 1}[outcome]
        ordered, known = (f"{START + timedelta(days=at):%Y-%m-%d %H:%M}" for at in (day, day + wait))
        orders.append(f"{ordered},c{number:03},{amount:.2f},{risk_score},{delivery},{outcome},{known}")

print("offered_at,user_id,stake,risk_score,delivery,response,observed_at", *sorted(orders), sep="\n")
