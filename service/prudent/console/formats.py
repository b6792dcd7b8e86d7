"""Figures, times and addresses, as the pages write them."""

from collections.abc import Mapping
from datetime import datetime
from urllib.parse import quote, urlencode

from prudent import figures

MINUS = "\N{MINUS SIGN}"


def amount(value: float, places: int = 2) -> str:
    return MINUS * (value < 0) + figures.rounded(abs(value), places)


def exact(value: float) -> str:
    return figures.amount(value).replace("-", MINUS)


def brief(value: float) -> str:
    """For a chart's narrow margin.

    >>> brief(950), brief(12_345), brief(999_999), brief(2.5e9)
    ('950', '12.3k', '1M', '2.5B')
    """
    value = float(f"{value:.3g}")
    for size, suffix in (1e12, "T"), (1e9, "B"), (1e6, "M"), (1e4, "k"):
        if abs(value) >= size:
            return exact(value / (1e3 if suffix == "k" else size)) + suffix
    return exact(value)


def counted(number: float, noun: str = "") -> str:
    return figures.counted(number, noun) if noun else exact(number)


def share(value: float) -> str:
    """
    >>> share(0.256), share(0.001), share(0.999), share(1.0)
    ('26%', '<1%', '>99%', '100%')
    """
    return "<1%" if 0 < value < 0.01 else ">99%" if 0.99 < value < 1 else f"{value:.0%}"


def shares(parts: Mapping[str, float]) -> dict[str, str]:
    """The parts of a whole. None reads as all of it while another reads as something.

    >>> shares({"a": 1.0, "b": 1e-20}), shares({"a": 1.0, "b": 0.0})
    ({'a': '>99%', 'b': '<1%'}, {'a': '100%', 'b': '0%'})
    """
    most = 1.0 if sum(value > 0 for value in parts.values()) < 2 else 0.999
    return {name: share(min(value, most)) for name, value in parts.items()}


def signed(value: float) -> str:
    """
    >>> signed(2.5), signed(0.0)
    ('+2.50', '0.00')
    """
    return "+" * (value > 0) + amount(value)


def value(given: float | str | None) -> str:
    """A feature's."""
    return "unknown" if given is None else given if isinstance(given, str) else exact(given)


def day(moment: datetime) -> str:
    return moment.date().isoformat()


def minute(moment: datetime) -> str:
    return f"{day(moment)} {moment:%H:%M}"


def age(seconds: float) -> str:
    """
    >>> age(0.2), age(45), age(200)
    ('just now', '45 seconds ago', '3 minutes ago')
    """
    if seconds < 2:
        return "just now"
    return f"{seconds:.0f} seconds ago" if seconds < 120 else f"{seconds // 60:.0f} minutes ago"


def address(*segments: str, **query: object) -> str:
    """
    >>> address("games", "banking", "users", "a/b", until=200, before=None)
    '/games/banking/users/a%2Fb?until=200'
    """
    given = urlencode({name: value for name, value in query.items() if value})
    return "/" + "/".join(quote(segment, safe="") for segment in segments) + f"?{given}" * bool(given)
