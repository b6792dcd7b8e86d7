"""`prudent report`."""

from typing import Annotated, Literal

import typer

from prudent import DEFAULT_URL
from prudent.cli.options import DEFAULT_GAME, GameName, Json, Url, connect
from prudent.cli.output import print_json, print_table
from prudent.cli.terms import Since, Until, end_of, moment
from prudent.figures import rounded
lazy from prudent.schemas.business import ReportRow

# Each sum's heading, and its decimals.
_COLUMNS = {
    "observations": ("Observations", 0),
    "payoff": ("Payoff", 2),
    "decisions": ("Decisions", 0),
    "withheld": ("Withheld", 0),
    "hostile_forecast": ("Hostile forecast", 1),
    "hostile_seen": ("Hostile seen", 0),
}


def report(
    by: Annotated[Literal["day", "offer", "revision"], typer.Option(help="What a row is.")] = "day",
    since: Since = None,
    until: Until = None,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Show what a game has earned, by day, offer or revision. Each UTC day counts whole."""
    with connect(url) as client:
        rows = list(client.report(game, by, since=moment("--since", since), until=end_of(until)))
    if as_json:
        return print_json({"items": rows})
    if not rows:
        return print(f"Nothing has happened in {game}{' in that period' * bool(since or until)}.")
    header = [by.title(), *(heading for heading, _ in _COLUMNS.values())]
    table = [[str(getattr(row, by) or "(none)"), *_sums([row])] for row in rows] + [["Total", *_sums(rows)]]
    if by == "day" and any(row.exposure for row in rows):
        header.append("Exposure")
        for cells, row in zip(table, rows, strict=False):
            cells.append(rounded(row.exposure or 0.0))
    return print_table(header, table)


def _sums(rows: list[ReportRow]) -> list[str]:
    return [
        rounded(round(sum(getattr(row, name) for row in rows), 9), decimals)
        for name, (_, decimals) in _COLUMNS.items()
    ]
