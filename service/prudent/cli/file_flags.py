"""The flags that say how to read a history file."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

import typer

from prudent.errors import InvalidError, quoted
from prudent.files.flags import Reading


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
