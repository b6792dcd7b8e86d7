"""The quick ways of adding and scaling amounts give what decimals give."""

import random
from decimal import Decimal, localcontext
from functools import reduce

from prudent.core import evidence, money


def amounts(rng):
    return round(rng.uniform(-1, 1) * 10 ** rng.randrange(-3, 12), rng.randrange(9))


def test_sums_and_products_are_those_of_the_decimals():
    rng = random.Random(0)
    for _ in range(20_000):
        a, b = amounts(rng), amounts(rng)
        assert money.add(a, b) == float(Decimal(repr(a)) + Decimal(repr(b)))
        assert money.scale(a, b) == float(Decimal(repr(a)) * Decimal(repr(b)))


def test_a_running_total_keeps_a_small_amount_among_large_ones():
    rng = random.Random(0)
    for _ in range(200):
        opened = [abs(amounts(rng)) / rng.choice([1, 1.0837]) for _ in range(20)]
        running = (0.0, 0.0)
        for amount in [*opened, *(-amount for amount in rng.sample(opened[1:], 19))]:
            running = money.accumulate(*running, amount)
        with localcontext(prec=60):
            assert abs(Decimal(repr(running[0])) - Decimal(repr(opened[0]))) < Decimal("1e-18")


def test_balances_add_up_as_they_would_one_by_one():
    draw = random.Random(0)
    kinds = [0.1, -0.2, 0.25, 1e-6, 1 / 3, 99_999_999.999999, -4e7, 1e12, 1e-9, 30.0]
    for _ in range(300):
        logs = [draw.choices(kinds[: draw.randint(1, 10)], k=draw.randint(2, 9)) for _ in range(5)]
        starts, amounts = [log[0] for log in logs], [amount for log in logs for amount in log[1:]]
        found = evidence._balances(starts, amounts, [len(log) - 1 for log in logs])
        assert found == [reduce(money.add, log) for log in logs]
