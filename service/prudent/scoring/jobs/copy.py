"""Copying a whole database into an empty one, of either kind."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from sqlalchemy import Table

from prudent.errors import ConflictError, PrudentError
from prudent.store import whole_tables
from prudent.store.backends.database import Database
from prudent.store.backends.session import Session

# Given the number of rows, it yields the function to call as some are done.
Progress = Callable[[int], AbstractContextManager[Callable[[float], None]]]


async def copy(source: Database, target: Database, progress: Progress) -> dict[str, int]:
    """One moment of the source, in one transaction of the target. Returns the rows of each table."""

    async def read(reading: Session) -> dict[str, int]:
        counts = {table.name: await whole_tables.count(reading, table) for table in whole_tables.TABLES}

        async def write(writing: Session) -> None:
            if not await whole_tables.is_unused(writing):
                raise ConflictError(
                    "target_in_use", f"{target.backend} holds data. Copy into an empty database"
                )
            whole_tables.remove_seeds(writing)
            with progress(sum(counts.values())) as advance:
                for table in whole_tables.TABLES:
                    await _copy_table(reading, writing, table, counts[table.name], advance)

        await target.write(write, alone=True)
        return counts

    return await source.read_everything(read)


async def _copy_table(
    reading: Session, writing: Session, table: Table, expected: int, advance: Callable[[float], None]
) -> None:
    """Each page is read back and compared, and so is the count."""
    last, copied = None, 0
    while rows := await whole_tables.rows_after(reading, table, last):
        whole_tables.add(writing, table, rows)
        if await whole_tables.rows_after(writing, table, last) != rows:
            break
        last, copied = rows[-1], copied + len(rows)
        advance(len(rows))
    if not copied == expected == await whole_tables.count(writing, table):
        raise PrudentError("copy_differs", f"The copy of {table.name} differs from it, so nothing was kept")
