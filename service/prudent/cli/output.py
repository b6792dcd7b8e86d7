"""Tables for people, JSON for programs, and progress on a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, BinaryIO

lazy from pydantic_core import to_json
lazy from rich import box
lazy from rich.console import Console
lazy from rich.progress import Progress
lazy from rich.table import Table
lazy from rich.text import Text


def minute(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else ""


def print_json(value: Any, file: BinaryIO | None = None) -> None:
    (file or sys.stdout.buffer).write(to_json(value, indent=2, inf_nan_mode="null") + b"\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, labels: int = 1) -> None:
    """The first `labels` columns are text and the rest are figures. No cell is read as markup."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for i, title in enumerate(header):
        table.add_column(Text(title), justify="left" if i < labels else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yields a function that advances a bar, which shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)
