"""What the lab's commands share: their flags, and a game with its history from files or from the service."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from prudent.cli.games import read_game
from prudent.cli.options import connect
from prudent.cli.output import progress
from prudent.cli.reading import notes, open_file, report
from prudent.errors import InvalidError
from prudent.figures import counted
from prudent.files.flags import Reading
lazy from prudent.client.exporting import load_log
lazy from prudent.core.game import Game
lazy from prudent.files.arrays import arrays
lazy from prudent.files.scratch import open_scratch
lazy from prudent.lab.history import History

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
Pilot = Annotated[
    int | None,
    typer.Option(
        min=20, metavar="USERS", help="First try random offers on this many other users, and tune on that."
    ),
]
# The fields of a `History`, the number of rows before any sampling, and the report.
_Read = tuple[dict[str, Any], int, dict[str, object]]


class Loaded(NamedTuple):
    # Quoted, because a class reads its annotations at once, which would load these for every command.
    game: "Game"  # noqa: UP037
    revision: int | None
    """Of a game that came from the service."""
    history: "History"  # noqa: UP037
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
    limit: Callable[[Game], int] | None = None,
) -> Loaded:
    """`limit` says how many observations are enough. What was read is told on standard error."""
    if file is None and reading != Reading():
        raise InvalidError("invalid_flag", "The flags for reading a file need a FILE")
    if game_file:
        edit = read_game(game_file)
        game, revision = Game.model_construct(edit.given, **dict(edit.bare())), None
    else:
        with connect(url) as client:
            stored = client.get_game(name)
        game, revision = stored.bare(), stored.revision

    enough = limit(game) if limit else None
    columns, rows, read = _of_file(file, game, reading) if file else _of_log(url, name, game, enough)
    if not rows:
        raise InvalidError("no_history", f"{file or f'The game {name}'} has no observations to replay")
    history = History(**columns)
    if enough and history.observations > enough:  # now, so that the rest is not held in memory
        history = history.sample(enough)
    return Loaded(game, revision, history, rows, read)


def _of_file(path: Path, game: Game, reading: Reading) -> _Read:
    with open_file(path, game, reading) as file, progress("Reading"):
        columns = arrays(file.scratch, "in_order", game)
    summary, users = file.summary, len(columns["lengths"])
    print(report(f"Read {counted(summary.rows, 'row')} of {users:,} users.", notes(summary)), file=sys.stderr)
    return columns, summary.rows, asdict(summary)


def _of_log(url: str, name: str, game: Game, sample: int | None) -> _Read:
    with connect(url) as client, open_scratch() as scratch, progress("Reading the log"):
        out_of = load_log(scratch, client, name, game, sample)
        columns = arrays(scratch, "log", game)
    read = len(columns["responses"])
    rows = out_of if sample else read
    sampled = f", a sample of {rows:,}" if read < rows else ""
    print(f"Read {counted(read, 'row')} from the log of {name}{sampled}.", file=sys.stderr)
    return columns, rows, {"rows": read}
