"""How `backtest` and `tune` print their results."""

import math
from collections.abc import Iterable, Mapping

lazy from prudent.lab import backtest, proof

type Result = backtest.Result | proof.Result


def decimals(rows: Iterable[Result]) -> int:
    """The places that give the largest payoff four digits."""
    largest = max(abs(row.payoff_per_observation) for row in rows)
    return min(12, max(0, 4 - math.ceil(math.log10(largest or 1))))


def figure(value: float, places: int, sign: str = "") -> str:
    return "n/a" if math.isnan(value) else f"{value:{sign}z,.{places}f}"


def gain(row: Result, places: int) -> str:
    return (
        "" if row.agent == "game" else f"{figure(row.difference, places, '+')} ± {figure(row.margin, places)}"
    )


def shares(parts: Mapping[str, float], most: int = 3) -> str:
    """
    >>> shares({"safe": 0.2, "normal": 0.0, "risky": 0.799, "other": 0.001})
    'risky 80%, safe 20%, other <1%'
    """
    some = sorted((pair for pair in parts.items() if pair[1] > 1e-12), key=lambda pair: -pair[1])
    texts = [f"{name} {share:.0%}" if share >= 0.01 else f"{name} <1%" for name, share in some]
    return ", ".join(texts[:most]) + (", ..." if texts[most:] else "")


def print_thin(rows: Iterable[Result]) -> None:
    """Name the agents whose estimates rest, for more than a trifle, on offers that were seldom tried."""
    if lines := [f"{row.agent}: {shares(row.thin)}" for row in rows if sum(row.thin.values()) >= 0.01]:
        print("\nThe history is too thin to judge these offers. Explore more:", *lines, sep="\n- ")


def print_assumptions(sentences: Iterable[str]) -> None:
    print("\nThis assumes:", *sentences, sep="\n- ")
