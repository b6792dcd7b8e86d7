"""Figures as people read them, alike in explanations, commands and pages."""

import math


def amount(value: float) -> str:
    """With all the digits that it was given.

    >>> amount(-1234567.5), amount(0.1 + 0.2), amount(300.0)
    ('-1,234,567.5', '0.3', '300')
    """
    return f"{value + 0.0:,.15g}"


def rounded(value: float, places: int = 2) -> str:
    """For a column. Small amounts keep their digits, so that nothing but zero reads as zero.

    >>> rounded(-1234.5), rounded(0.0004), rounded(-0.0), rounded(12, 0)
    ('-1,234.50', '0.0004', '0.00', '12')
    """
    return f"{value:.2g}" if 0 < abs(value) < 10**-places else f"{value:z,.{places}f}"


def counted(number: float, noun: str) -> str:
    """
    >>> counted(1, "user"), counted(1200, "user")
    ('1 user', '1,200 users')
    """
    return f"{amount(number)} {noun}{'s' * (number != 1)}"


def confidence(value: float | None) -> str:
    """Rounded down, so that a confidence short of 1 never reads as 1."""
    return "undefined" if value is None else f"{math.floor(value * 100 + 1e-9) / 100:.2f}"


def refills(days: float | None) -> str:
    """
    >>> refills(None), refills(1.0), refills(7.0)
    ('never refills', 'refills over a day', 'refills over 7 days')
    """
    if days is None:
        return "never refills"
    return f"refills over {'a day' if days == 1 else counted(days, 'day')}"
