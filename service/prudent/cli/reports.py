"""`prudent report`."""

import re
from datetime import date
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from prudent import DEFAULT_URL
from prudent.cli.options import DEFAULT_GAME, GameName, Json, Url
from prudent.cli.output import print_json, print_table
from prudent.cli.terms import moment

if TYPE_CHECKING:
    from prudent.schemas.business import ReportRow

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
    since: Annotated[str | None, typer.Option(help="The first UTC day, such as 2026-03-01.")] = None,
    until: Annotated[str | None, typer.Option(help="The last UTC day.")] = None,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Show what a game has earned, by day, offer or revision."""
    from prudent.client import Client

    with Client(url) as client:
        rows = list(client.report(game, by, since=_day("--since", since), until=_day("--until", until)))
    if as_json:
        return print_json({"items": rows})
    if not rows:
        return print(f"Nothing has happened in {game}{' in that period' * bool(since or until)}.")
    header = [by.title(), *(heading for heading, _ in _COLUMNS.values())]
    table = [[str(getattr(row, by) or "(none)"), *_sums([row])] for row in rows] + [["Total", *_sums(rows)]]
    if by == "day" and any(row.exposure for row in rows):
        header.append("Exposure")
        for cells, row in zip(table, rows, strict=False):
            cells.append(figure(row.exposure or 0.0))
    return print_table(header, table)


def figure(value: float, decimals: int = 2) -> str:
    """An amount for a column. One that would round to nothing keeps its first digits.

    >>> figure(-1234.5), figure(0.0004), figure(12, 0)
    ('-1,234.50', '0.0004', '12')
    """
    return f"{value:.2g}" if 0 < abs(value) < 10**-decimals else f"{value:,.{decimals}f}"


def _sums(rows: list["ReportRow"]) -> list[str]:
    return [
        figure(round(sum(getattr(row, name) for row in rows), 9), decimals)
        for name, (_, decimals) in _COLUMNS.items()
    ]


def _day(flag: str, text: str | None) -> date | None:
    """A date stays one, as it stands for its whole day."""
    time = moment(flag, text)
    return time.date() if time and re.fullmatch(r"[\d-]+", text or "") else time
