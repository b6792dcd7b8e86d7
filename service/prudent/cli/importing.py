"""`prudent import`."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from prudent import DEFAULT_URL
from prudent.cli.file_flags import reads_history
from prudent.cli.options import DEFAULT_GAME, GameName, Json, Url, connect
from prudent.cli.output import print_json, progress
from prudent.cli.reading import notes, open_file, report
from prudent.errors import AccessError
from prudent.figures import counted
from prudent.files.flags import Reading
lazy from prudent.client import importing, stored_ids

# A batch of late rows can refold long histories.
TIMEOUT = 300.0

_ID_SOURCES = {
    "column": "the id column",
    "content": "content and occurrence (an overlapping file adds only its new rows)",
    "position": "the file's digest and line (an edited copy would count again in full)",
}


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
    counts, empty = None, []
    with connect(url, timeout=TIMEOUT) as client, open_file(path, client.get_game(game), reading) as file:
        with progress("Comparing ids"):
            held = stored_ids.check(client, game, file)
        summary = file.summary
        if not dry_run:
            with progress("Storing", summary.rows - held.rows) as advance:
                counts = importing.store(client, game, file, advance)
            counts.duplicates += held.rows
            with suppress(AccessError):
                budgets = client.budgets(game) if file.game.budgets else ()
                empty = [budget.name for budget in budgets if budget.left <= 0]
    if as_json:
        stored = asdict(counts) if counts else {"created": 0, "duplicates": None, "erased": None}
        return print_json(
            {"game": game, "dry_run": dry_run, **stored, **asdict(summary), "empty_budgets": empty}
        )
    headline = f"Checked {counted(summary.rows, 'row')} for {game}, and stored nothing."
    if counts:
        shares = f"{counts.created:,} new, {counts.duplicates:,} already stored"
        headline = f"Imported {counted(summary.rows, 'row')} into {game}: {shares}."
    facts = {
        **notes(summary),
        "With no offer, so learn_only": summary.learn_only,
        **{f"Ids from {_ID_SOURCES[source]}": n for source, n in summary.ids.items()},
        "Stored before with no stake, offer time or features, and left so": held.bare,
        "Not stored, as their users have been erased since": counts.erased if counts else 0,
        "Budgets that are now empty, so that offers are withheld until they refill": ", ".join(empty),
    }
    return print(report(headline, facts))
