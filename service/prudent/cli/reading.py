"""What every command that reads a history shares: the flags for a file, and the report of what was read."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import typer

from prudent.cli.output import progress
from prudent.errors import InvalidError, quoted
from prudent.files.flags import Reading

if TYPE_CHECKING:
    from prudent.client import Client
    from prudent.core.game import Game
    from prudent.files.checked import CheckedFile, Summary


def _flag(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Reading the file")


def _column(help: str) -> Any:
    return _flag(help, metavar="NAME")


def _reading(
    user_column: Annotated[str | None, _column("The column of user ids. Default: user_id.")] = None,
    response_column: Annotated[str | None, _column("The column of responses. Default: response.")] = None,
    time_column: Annotated[
        str | None, _column("The column of times, or two as DAY+HOUR, or '' for none. Default: observed_at.")
    ] = None,
    id_column: Annotated[str | None, _column("The column of observation ids, or ''. Default: id.")] = None,
    offer_column: Annotated[str | None, _column("The column of offers, or ''. Default: offer.")] = None,
    payoff_column: Annotated[str | None, _column("The column of payoffs, or ''. Default: payoff.")] = None,
    stake_column: Annotated[str | None, _column("The column of stakes, or ''. Default: stake.")] = None,
    offered_at_column: Annotated[
        str | None, _column("The column of the offers' times, or ''. Default: offered_at.")
    ] = None,
    probability_column: Annotated[
        str | None, _column("The column of the chance that each offer had, or ''. Default: probability.")
    ] = None,
    feature_columns: Annotated[
        list[str] | None,
        _flag(
            "A feature's column, if it has another name. Repeatable.",
            "--feature-column",
            metavar="FEATURE=NAME",
        ),
    ] = None,
    ignored: Annotated[
        list[str] | None,
        _flag("A column to leave unread and unchecked. Repeatable.", "--ignore-column", metavar="NAME"),
    ] = None,
    renamings: Annotated[
        list[str] | None,
        _flag(
            "Read a word as one of the game's responses or offers. Repeatable.", "--map", metavar="WORD=NAME"
        ),
    ] = None,
    date_format: Annotated[
        str | None,
        _flag("day-first, month-first, year-first, serial, or a pattern such as '%d/%m/%Y %H:%M'."),
    ] = None,
    timezone: Annotated[str, _flag("The zone of times that state none, such as Europe/Berlin.")] = "UTC",
    decimal: Annotated[Literal[".", ","] | None, _flag("The decimal mark, if in doubt.")] = None,
    signs: Annotated[
        Literal["as-written", "from-table"] | None, _flag("The payoffs' signs, if they contradict the table.")
    ] = None,
    number_ids: Annotated[
        Literal["whole", "text"] | None, _flag("Read an id such as 12.0 as 12, or as it is written.")
    ] = None,
    encoding: Annotated[str, _flag("The file's encoding, such as cp1252 or utf-16.")] = "utf-8",
    sheet: Annotated[str | None, _flag("The workbook's sheet, if it has several.", metavar="NAME")] = None,
    skip_bad_rows: Annotated[bool, _flag("List the bad rows, and take the rest.", "--skip-bad-rows")] = False,
) -> Reading:
    columns = {"user_id": user_column, "response": response_column, "observed_at": time_column}
    columns |= {"id": id_column, "offer": offer_column, "payoff": payoff_column, "stake": stake_column}
    columns |= {"offered_at": offered_at_column, "probability": probability_column}
    return Reading(
        columns={role: name for role, name in columns.items() if name is not None},
        features=_pairs("--feature-column", feature_columns, "score=Bureau"),
        ignored=tuple(ignored or ()),
        names=_pairs("--map", renamings, "paid=accept"),
        date_format=date_format,
        timezone=timezone,
        decimal=decimal,
        signs=signs,
        number_ids=number_ids,
        encoding=encoding,
        sheet=sheet,
        skip_bad_rows=skip_bad_rows,
    )


def _pairs(flag: str, given: list[str] | None, example: str) -> dict[str, str]:
    for pair in given or ():
        if "=" not in pair:
            raise InvalidError("invalid_flag", f"{flag} {quoted(pair)}: Should look like {example}")
    return dict(pair.rpartition("=")[::2] for pair in given or ())


def reads_history(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading flags, in place of its keyword-only parameter `reading`."""
    flags = inspect.signature(_reading).parameters
    own = [p for p in inspect.signature(command, eval_str=True).parameters.values() if p.name != "reading"]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *flags.values())]

    @wraps(command)
    def run(**values: Any) -> None:
        reading = _reading(**{name: values.pop(name) for name in flags})
        command(**values, reading=reading)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


@contextmanager
def open_file(path: Path, game: "Game", reading: Reading) -> Iterator["CheckedFile"]:
    """Check a file, showing progress. The rows that were skipped are listed on standard error at the end."""
    from prudent.files.checked import check_file

    with ExitStack() as stack:
        with progress("Checking"):
            file = stack.enter_context(check_file(path, game, reading, datetime.now(UTC)))
        yield file
        for line, fault in file.faults():
            print(f"Skipped {file.unit.lower()} {line}: {fault}", file=sys.stderr)


def notes(summary: "Summary") -> dict[str, object]:
    """What was read and ignored, by label. What does not apply is false."""
    read = (name if name == role else f"{quoted(name)} as {role}" for role, name in summary.columns.items())
    return {
        "Columns read": ", ".join(read),
        "Columns ignored": ", ".join(map(quoted, summary.ignored_columns[:30])),
        "Features with no column, so unknown": ", ".join(summary.absent_features),
        "Skipped as bad": summary.skipped and count_rows(summary.skipped),
        "Left out as repeats of an id": summary.repeats and count_rows(summary.repeats),
        "With no time, so dated now in the file's order": summary.undated and count_rows(summary.undated),
        "Times with no zone were read as": summary.timezone,
        "Order": summary.newest_first and "newest first, so rows with equal times were reversed",
        "Offers that the game lacks, booked at their own payoffs": ", ".join(
            map(quoted, summary.other_offers)
        ),
    }


def report(headline: str, facts: dict[str, object]) -> str:
    return "\n".join([headline, *(f"  {label}: {value}" for label, value in facts.items() if value)])


def count_rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


class Arrays(NamedTuple):
    """A history for a replay."""

    columns: dict[str, Any]
    """The fields of the lab's `History`."""
    report: dict[str, Any]
    rows: int
    users: int
    """Both are counted before any sampling."""


def file_arrays(path: Path, game: "Game", reading: Reading) -> Arrays:
    """Says what was read and ignored, on standard error."""
    from prudent.files.arrays import arrays

    with open_file(path, game, reading) as file, progress("Reading"):
        columns = arrays(file.scratch, "in_order", game)
    summary, users = file.summary, len(columns["lengths"])
    print(report(f"Read {count_rows(summary.rows)} of {users:,} users.", notes(summary)), file=sys.stderr)
    return Arrays(columns, asdict(summary), summary.rows, users)


def log_arrays(client: "Client", name: str, game: "Game", limit: int | None = None) -> Arrays:
    """The service's log. With `limit`, about that many rows of it, of users drawn at random."""
    from prudent.client import exporting
    from prudent.files.arrays import arrays
    from prudent.files.scratch import open_scratch

    with open_scratch() as scratch, progress("Reading the log"):
        rows, users = exporting.load_log(scratch, client, name, game, limit)
        columns = arrays(scratch, "log", game)
    read = len(columns["responses"])
    rows, users = (rows, users) if limit else (read, len(columns["lengths"]))
    sample = f", a sample of {rows:,}" if read < rows else ""
    print(f"Read {count_rows(read)} from the log of {name}{sample}.", file=sys.stderr)
    return Arrays(columns, {"rows": read}, rows, users)
