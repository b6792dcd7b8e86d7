"""`prudent import` and `prudent export`."""

import gzip
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, Literal, cast
from uuid import uuid4

import typer

from prudent import DEFAULT_URL
from prudent.cli.options import DEFAULT_GAME, GameName, Json, Url
from prudent.cli.output import print_json, progress
from prudent.cli.reading import count_rows, notes, open_file, reads_history, report
from prudent.errors import AccessError
from prudent.files.flags import Reading

if TYPE_CHECKING:
    from prudent.client import Client

# A batch of late rows can refold long histories.
TIMEOUT = 300.0

_ID_SOURCES = {
    "column": "the id column",
    "content": "content and occurrence (an overlapping file adds only its new rows)",
    "position": "the file's digest and line (an edited copy would count again in full)",
}
_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".parquet": "parquet"}


@reads_history
def import_history(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="CSV, TSV, JSON, Parquet or a workbook, zipped or not. - is standard input."
        ),
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the file, and store nothing.")] = False,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
    *,
    reading: Reading,
) -> None:
    """Check a history file, then store it. Importing it again adds only what is missing."""
    from prudent.client import Client, importing

    counts, empty = None, []
    with Client(url, timeout=TIMEOUT) as client, open_file(path, client.get_game(game), reading) as file:
        with progress("Comparing ids"):
            bare = importing.check_stored_ids(client, game, file)
        summary = file.summary
        if not dry_run:
            with progress("Storing", summary.rows) as advance:
                counts = importing.store(client, game, file, advance)
            counts.duplicates += bare
            with suppress(AccessError):
                budgets = client.budgets(game) if file.game.budgets else ()
                empty = [budget.name for budget in budgets if budget.left is not None and budget.left <= 0]
    if as_json:
        stored = asdict(counts) if counts else {"created": 0, "duplicates": None, "erased": None}
        return print_json(
            {"game": game, "dry_run": dry_run, **stored, **asdict(summary), "empty_budgets": empty}
        )
    headline = f"Checked {count_rows(summary.rows)} for {game}, and stored nothing."
    if counts:
        shares = f"{counts.created:,} new, {counts.duplicates:,} already stored"
        headline = f"Imported {count_rows(summary.rows)} into {game}: {shares}."
    facts = notes(summary) | {
        "With no offer, so learn_only": summary.learn_only and count_rows(summary.learn_only),
        **{f"Ids from {_ID_SOURCES[source]}": n and count_rows(n) for source, n in summary.ids.items()},
        "Stored before with no stake, offer time or features, and left so": bare and count_rows(bare),
        "Not stored, as their users have been erased since": counts
        and counts.erased
        and count_rows(counts.erased),
        "Budgets that are now empty, so that offers are withheld until they refill": ", ".join(empty),
    }
    return print(report(headline, facts))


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
    from pydantic_core import to_json

    from prudent.client import Client, exporting
    from prudent.files.export import write
    from prudent.files.scratch import open_scratch

    suffix = Path(out.name.lower().removesuffix(".gz")).suffix if out else ""
    kind = format or ("jsonl" if as_json else _FORMATS.get(suffix, "csv"))
    with Client(url, timeout=TIMEOUT) as client:
        query = exporting.log_query(client.get_game(game))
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
                write(
                    scratch, exporting.decision_pages(client, game), exporting.decision_query(), kind, stream
                )
            stream.flush()
        if not decisions and _has_exposure(client, game):
            print(
                f"Note: {game} has open decisions, which an export leaves out. After an import they hold no "
                "exposure, and their outcomes lack their stakes. `prudent copy` moves everything.",
                file=sys.stderr,
            )


def _has_exposure(client: "Client", game: str) -> bool:
    return any(next(client.decisions(game, status=s, page_size=1), None) for s in ("open", "lapsed"))


@contextmanager
def open_output(path: Path | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that gets its name only once it is whole. A name in .gz is gzipped."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
        with path.open("wb") as stream:
            yield stream
    else:
        target = path.resolve()
        partial = target.with_name(f"{target.name}.{uuid4().hex[:8]}.partial")
        try:
            with partial.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                zipped = path.suffix.lower() == ".gz"
                with gzip.GzipFile("", "wb", 6, file) if zipped else nullcontext(file) as out:
                    yield cast(BinaryIO, out)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
