"""Arithmetic on amounts as they are written, so that 0.1 + 0.2 is 0.3 and a limit is met to the cent."""

from decimal import Context, Decimal

_WIDE = Context(prec=60)
# Below this, up to six decimals make a whole number of millionths, which is quicker than a Decimal.
SMALL = 1e8


def add(a: float, b: float) -> float:
    """
    >>> add(0.1, 0.2)
    0.3
    """
    if (a * 4.0).is_integer() and (b * 4.0).is_integer():  # quarters are exact in binary
        return a + b
    if -SMALL < a < SMALL > b > -SMALL:
        whole_a, whole_b = round(a * 1e6), round(b * 1e6)
        if whole_a / 1e6 == a and whole_b / 1e6 == b:
            return (whole_a + whole_b) / 1e6
    return float(Decimal(repr(a)) + Decimal(repr(b)))


def scale(amount: float, factor: float) -> float:
    """
    >>> scale(-100.0, 1.1)
    -110.0
    """
    if factor == 1.0:
        return amount
    if -SMALL < amount < SMALL > factor > -SMALL:
        whole_amount, whole_factor = round(amount * 1e6), round(factor * 1e6)
        if whole_amount / 1e6 == amount and whole_factor / 1e6 == factor:
            return whole_amount * whole_factor / 10**12
    return float(Decimal(repr(amount)) * Decimal(repr(factor)))


def accumulate(total: float, rest: float, amount: float) -> tuple[float, float]:
    """Add to a running total that also goes down. `rest` keeps the digits that the total has no room for.

    >>> accumulate(*accumulate(5.0, 0.0, 1e15 / 3), -1e15 / 3)
    (5.0, 0.0)
    """
    if not rest and total + abs(amount) < SMALL and round(total, 6) == total and round(amount, 6) == amount:
        return add(total, amount), 0.0
    exact = _WIDE.add(_WIDE.add(Decimal(repr(total)), Decimal(repr(rest))), Decimal(repr(amount)))
    return float(exact), float(_WIDE.subtract(exact, Decimal(repr(float(exact)))))
