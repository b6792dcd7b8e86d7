"""`prudent export`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer
lazy from pydantic_core import to_json

from prudent import DEFAULT_URL
from prudent.cli.options import DEFAULT_GAME, GameName, Url, connect
from prudent.cli.output import progress
from prudent.files.target import open_output
lazy from prudent.client import Client, exporting
lazy from prudent.files import pages
lazy from prudent.files.export import write
lazy from prudent.files.scratch import open_scratch

TIMEOUT = 300.0
_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".parquet": "parquet"}


def export_history(
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="A file, gzipped if it ends in .gz. Default: standard output."),
    ] = None,
    format: Annotated[
        Literal["csv", "jsonl", "parquet"] | None,
        typer.Option(help="Default: as the file's name says, or csv."),
    ] = None,
    decisions: Annotated[
        bool, typer.Option("--decisions", help="Write the decisions, for an auditor.")
    ] = False,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format jsonl.")] = False,
) -> None:
    """Write a game's observations as corrected, in a form that `prudent import` reads back exactly."""
    suffix = Path(out.name.lower().removesuffix(".gz")).suffix if out else ""
    kind = format or ("jsonl" if as_json else _FORMATS.get(suffix, "csv"))
    with connect(url, timeout=TIMEOUT) as client:
        query = pages.log_query(client.get_game(game))
        with (
            open_scratch() as scratch,
            open_output(out) as stream,
            nullcontext() if stream.isatty() else progress("Exporting"),  # a bar would garble the rows
        ):
            if not decisions:
                write(scratch, exporting.log_pages(client, game), query, kind, stream)
            elif kind == "jsonl":
                stream.writelines(to_json(item) + b"\n" for item in client.decisions(game))
            else:
                write(scratch, exporting.decision_pages(client, game), pages.decision_query(), kind, stream)
            stream.flush()
        if not decisions and _has_exposure(client, game):
            print(
                f"Note: {game} has open decisions, which an export leaves out. After an import they hold no "
                "exposure, and their outcomes lack their stakes. `prudent copy` moves everything.",
                file=sys.stderr,
            )


def _has_exposure(client: Client, game: str) -> bool:
    return any(next(client.decisions(game, status=s, page_size=1), None) for s in ("open", "lapsed"))
