"""What the lab's commands share: their flags, and a game with its history from files or from the service."""

import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from prudent.cli.games import read_game
from prudent.cli.reading import file_arrays, log_arrays
from prudent.errors import InvalidError
from prudent.files.flags import Reading

if TYPE_CHECKING:
    from prudent.core.game import Game
    from prudent.lab import backtest, proof
    from prudent.lab.history import History

    Result = backtest.Result | proof.Result

HistoryFile = Annotated[
    Path | None, typer.Argument(help="History, as `import` reads it. Left out: the service's log.")
]
GameFile = Annotated[Path | None, typer.Option(help="The game as JSON. Left out: the service's --game.")]
Delay = Annotated[
    int,
    typer.Option(
        min=0,
        max=10**9,
        help="For a history without offered_at: each outcome is known this many of the user's offers later.",
    ),
]


class Loaded(NamedTuple):
    game: "Game"
    revision: int | None
    """Of a game that came from the service."""
    history: "History"
    observations: int
    """Before any sampling."""
    report: dict[str, object]
    """What was read and ignored."""


def load(
    file: Path | None,
    game_file: Path | None,
    url: str,
    name: str,
    reading: Reading,
    limit: "Callable[[Game], int] | None" = None,
) -> Loaded:
    """`limit` says how many observations are enough."""
    from prudent.client import Client
    from prudent.core.game import Game
    from prudent.lab.history import History

    if file is None and reading != Reading():
        raise InvalidError("invalid_flag", "The flags for reading a file need a FILE")
    if game_file:
        edit = read_game(game_file)
        game, revision = Game.model_construct(edit.given, **dict(edit.bare())), None
    else:
        with Client(url) as client:
            stored = client.get_game(name)
        game, revision = stored.bare(), stored.revision

    if file:
        read = file_arrays(file, game, reading)
    else:
        with Client(url) as client:
            read = log_arrays(client, name, game, limit(game) if limit else None)
    if not read.rows:
        raise InvalidError("no_history", f"{file or f'The game {name}'} has no observations to replay")
    history = History(**read.columns)
    if limit and history.observations > limit(game):  # now, so that the rest is not held in memory
        history = history.sample(limit(game))
    return Loaded(game, revision, history, read.rows, read.report)


def decimals(rows: "Iterable[Result]") -> int:
    """The places that give the largest payoff four digits."""
    largest = max(abs(row.payoff_per_observation) for row in rows)
    return min(12, max(0, 4 - math.ceil(math.log10(largest or 1))))


def figure(value: float, places: int, sign: str = "") -> str:
    return "n/a" if math.isnan(value) else f"{value:{sign}z,.{places}f}"


def gain(row: "Result", places: int) -> str:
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


def print_thin(rows: "Iterable[Result]") -> None:
    """Name the agents whose estimates rest, for more than a trifle, on offers that were seldom tried."""
    if lines := [f"{row.agent}: {shares(row.thin)}" for row in rows if sum(row.thin.values()) >= 0.01]:
        print("\nThe history is too thin to judge these offers. Explore more:", *lines, sep="\n- ")


def print_assumptions(sentences: Iterable[str]) -> None:
    print("\nThis assumes:", *sentences, sep="\n- ")
