"""Arithmetic on amounts as they are written, so that 0.1 + 0.2 is 0.3 and a limit is met to the cent."""

from decimal import Context, Decimal

_WIDE = Context(prec=60)


def add(a: float, b: float) -> float:
    """
    >>> add(0.1, 0.2)
    0.3
    """
    if (a * 4.0).is_integer() and (b * 4.0).is_integer():  # quarters are exact in binary
        return a + b
    return float(Decimal(repr(a)) + Decimal(repr(b)))


def scale(amount: float, factor: float) -> float:
    """
    >>> scale(-100.0, 1.1)
    -110.0
    """
    return amount if factor == 1.0 else float(Decimal(repr(amount)) * Decimal(repr(factor)))


def accumulate(total: float, rest: float, amount: float) -> tuple[float, float]:
    """Add to a running total that also goes down. `rest` keeps the digits that the total has no room for.

    >>> accumulate(*accumulate(5.0, 0.0, 1e15 / 3), -1e15 / 3)
    (5.0, 0.0)
    """
    if not rest and (total * 4.0).is_integer() and (amount * 4.0).is_integer() and total + abs(amount) < 1e15:
        return total + amount, 0.0
    exact = _WIDE.add(_WIDE.add(Decimal(repr(total)), Decimal(repr(rest))), Decimal(repr(amount)))
    return float(exact), float(_WIDE.subtract(exact, Decimal(repr(float(exact)))))
