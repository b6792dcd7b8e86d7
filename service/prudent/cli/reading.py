"""Opening a history file, and saying what was read."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from prudent.cli.output import progress
from prudent.errors import quoted
from prudent.figures import counted
from prudent.files.flags import Reading
lazy from prudent.core.game import Game
lazy from prudent.files.checked import CheckedFile, Summary, check_file


@contextmanager
def open_file(path: Path, game: Game, reading: Reading) -> Iterator[CheckedFile]:
    """Check a file, showing progress. The rows that were skipped are listed on standard error at the end."""
    with ExitStack() as stack:
        with progress("Checking"):
            file = stack.enter_context(check_file(path, game, reading, datetime.now(UTC)))
        yield file
        for line, fault in file.faults():
            print(f"Skipped {file.unit.lower()} {line}: {fault}", file=sys.stderr)


def notes(summary: Summary) -> dict[str, str | int | None]:
    """What was read and ignored, by label. A number counts rows, and what does not apply is false."""
    read = (name if name == role else f"{quoted(name)} as {role}" for role, name in summary.columns.items())
    other_offers = ", ".join(map(quoted, summary.other_offers))
    return {
        "Columns read": ", ".join(read),
        "Columns ignored": ", ".join(map(quoted, summary.ignored_columns[:30])),
        "Features with no column, so unknown": ", ".join(summary.absent_features),
        "Skipped as bad": summary.skipped,
        "Left out as repeats of an id": summary.repeats,
        "With no time, so dated now in the file's order": summary.undated,
        "Times with no zone were read as": summary.timezone,
        "Order": summary.newest_first and "newest first, so rows with equal times were reversed",
        "Offers that the game lacks, booked at their own payoffs": other_offers,
    }


def report(headline: str, facts: dict[str, str | int | None]) -> str:
    lines = (
        f"  {label}: {value if isinstance(value, str) else counted(value, 'row')}"
        for label, value in facts.items()
        if value
    )
    return "\n".join([headline, *lines])
