"""The quick ways of adding and scaling amounts give what decimals give."""

import random
from decimal import Decimal, localcontext

from prudent.core import money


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
