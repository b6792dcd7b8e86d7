"""A temporary DuckDB database, which joins and sorts any number of rows in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import orjson

from prudent.errors import InvalidError, PrudentError

# Each thread needs buffers of its own, so more of them would need more memory.
_SETTINGS = {"memory_limit": "300MB", "threads": 2, "autoinstall_known_extensions": False}
_SETUP = r"""
    SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false;
    CREATE MACRO fits(cell, pattern) AS regexp_full_match(cell, pattern);
    CREATE MACRO in_quotes(cell) AS '"' || replace(cell, '"', '""') || '"';
    CREATE MACRO about(cell, fault) AS
        replace(fault, '{}', '''' || regexp_replace(left(cell, 80), '\pC', '?', 'g') || '''');
"""


@dataclass
class Scratch:
    folder: Path
    db: duckdb.DuckDBPyConnection

    def one(self, query: str) -> Any:
        """The first row, or None."""
        return self.db.execute(query).fetchone()

    def stream(self, query: str) -> Iterator[Any]:
        with self.db.cursor().execute(query) as found:
            while rows := found.fetchmany(2048):
                yield from rows

    def lookup(self, name: str, cells: str, read: Callable[[str], tuple[Any, ...]], **kinds: str) -> None:
        """Make a table of each distinct one of `cells`, with what Python reads in it or else the `fault`.

        Whatever has few distinct values is read in this way, so its rules need not be written in SQL.
        """

        def meaning(cell: str) -> tuple[Any, ...]:
            try:
                return cell, None, *read(cell)
            except ValueError as fault:
                return cell, str(fault)

        found = self.stream(f"SELECT DISTINCT * FROM ({cells}) t(cell) WHERE cell IS NOT NULL")
        self.add(name, (meaning(cell) for (cell,) in found), cell="VARCHAR", fault="VARCHAR", **kinds)

    def add(self, table: str, rows: Iterable[tuple[Any, ...]], **kinds: str) -> None:
        """By way of a file, which is many times faster than binding values. A short row ends in nulls."""
        with (path := self.folder / "added").open("wb") as file:
            file.writelines(orjson.dumps(dict(zip(kinds, row, strict=False))) + b"\n" for row in rows)
        read = f"FROM read_ndjson({literal(path)}, columns = {kinds}, maximum_object_size = {1 << 22})"
        self.db.execute(f"CREATE TABLE IF NOT EXISTS {table} AS {read} LIMIT 0; INSERT INTO {table} {read}")


@contextmanager
def open_scratch() -> Iterator[Scratch]:
    with TemporaryDirectory(prefix="prudent-") as folder:
        try:
            with duckdb.connect(config={**_SETTINGS, "temp_directory": f"{folder}/spill"}) as db:  # type: ignore[dict-item]
                yield Scratch(Path(folder), db.execute(_SETUP))
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise PrudentError("no_room", f"{cause(error)}. Set TMPDIR to a folder with room") from None


def literal(value: object) -> str:
    """Any text, as SQL."""
    return "'" + str(value).replace("'", "''").replace("\0", "") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def pointer(path: Iterable[str]) -> str:
    """The place of a field in a JSON object, as SQL."""
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path))


def cause(error: Exception) -> str:
    return str(error).partition("\n")[0][:300]


def unreadable(detail: str) -> InvalidError:
    """A fault of the whole file or of a flag, which skipping rows cannot cure."""
    return InvalidError("unreadable_file", detail)
