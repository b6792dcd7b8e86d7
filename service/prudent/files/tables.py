"""Every format as one table of text, `cells`: a row's `line`, its `fault` so far, and a column by role."""

import csv
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import orjson

from prudent.files.columns import Columns, key_of
from prudent.files.ragged import split, whole_rows
from prudent.files.scratch import Scratch, cause, literal, pointer, unreadable
from prudent.files.source import MAX_LINE, Kind

HEAD_LINES = 100
_CSV = "auto_detect = false, header = false, max_line_size = 4300000, buffer_size = 8600000"


@dataclass
class Table:
    """`is_response` tells rows from other lines. Text files also get a view of their `lines`."""

    scratch: Scratch
    path: Path
    columns: Columns
    is_response: Callable[[str], bool]
    separator: str | None = None
    unit: str = "Line"

    def load(self, kind: Kind) -> None:
        try:
            self._parquet() if kind == "parquet" else self._text()
        except duckdb.InvalidInputException as error:
            detail = cause(error).replace(str(self.path), "")
            raise unreadable(f"The file is cut short or damaged. {detail}") from None

    def _text(self) -> None:
        with self.path.open(encoding="utf-8") as file:
            head = list(islice(iter(lambda: file.readline(MAX_LINE), ""), HEAD_LINES))
        if not (start := "".join("".join(line[:100] for line in head).split())):
            raise unreadable("The file is empty")
        whole = f"{_CSV}, delim = '\x1e\x01\x1f', quote = '', escape = '', columns = {{text: 'VARCHAR'}}"
        self._view("lines", f"read_csv({literal(self.path)}, {whole})")
        if start.startswith(("[{", "[]")):
            self.unit = "Item"
            self._view("lines", f"read_json_objects({literal(self.path)}, format = 'array') t(text)")
            self._json()
        elif start.startswith("{") or any(line.startswith('{"') for line in head[:3]):
            self._json()
        else:
            self._delimited(head)

    def _view(self, name: str, source: str) -> None:
        self.scratch.db.execute(
            f"CREATE OR REPLACE VIEW {name} AS SELECT row_number() OVER () AS line, * FROM {source}"
        )

    def _take(self, cells: list[str], source: str, line: str = "line", fault: str = "NULL") -> None:
        """`cells` has the SQL for each column of the header. Those of one role are joined by spaces."""
        roles = (
            f"nullif(concat_ws(' ', {', '.join(cells[p] for p in found) or 'NULL'}), '') AS {role}"
            for role, found in self.columns.positions.items()
        )
        query = f"SELECT {line} AS line, ({fault})::VARCHAR AS fault, {', '.join(roles)} FROM {source}"
        self.scratch.db.execute(f"CREATE OR REPLACE TABLE cells AS {query}")

    def _settle(self, header: list[str], cells: list[str], source: str) -> None:
        sample = self.scratch.db.execute(f"SELECT {', '.join(cells)} FROM {source} LIMIT {HEAD_LINES}")
        self.columns.settle(header, sample.fetchall())

    def _parquet(self) -> None:
        self.unit, file = "Row", f"read_parquet({literal(self.path)}, binary_as_string = true)"
        flat = f"SELECT unnest(t, recursive := true, keep_parent_names := true) FROM {file} t"
        header = self.scratch.db.sql(flat).columns
        self._view("records", f"({flat}) t({', '.join(f'c{p}' for p in range(len(header)))})")
        self._settle(header, cells := [f"c{p}::VARCHAR" for p in range(len(header))], "records")
        self._take(cells, "records")

    def _json(self) -> None:
        """Each object may have its own keys. Two spellings of one, in different objects, are one column."""
        item = r"CASE WHEN json_valid(text) AND regexp_matches(text, '^\s*\{') THEN text END"
        items = rf"(SELECT line, {item} AS item FROM lines WHERE regexp_matches(text, '\S'))"
        shapes = f"SELECT json_structure(item) s FROM {items} WHERE s NOT NULL GROUP BY s ORDER BY min(line)"
        leaves = (path for (shape,) in self.scratch.stream(shapes) for path in _leaves(orjson.loads(shape)))
        spellings: dict[str, list[tuple[str, ...]]] = {}
        for path in sorted(dict.fromkeys(leaves), key=len)[:1000]:
            spellings.setdefault(key_of(".".join(path)), []).append(path)
        header = [".".join(paths[0]) for paths in spellings.values()] or ["user_id", "response"]
        groups = list(spellings.values()) or [[("",)], [("",)]]
        cells = [f"coalesce({', '.join(f'(item ->> {pointer(p)})' for p in paths)})" for paths in groups]
        self._settle(header, cells, items)
        faults = ["CASE WHEN item IS NULL THEN 'Should be one JSON object'"]
        for role, found in self.columns.positions.items():
            for position, path in ((p, path) for p in found for path in groups[p]):
                kind, cell = f"json_type(item, {pointer(path)})", cells[position]
                faults.append(f"WHEN {kind} IN ('OBJECT', 'ARRAY') THEN 'A field holds a list or an object'")
                if role in ("user_id", "id"):
                    odd = rf"{kind} IN ('DOUBLE', 'BOOLEAN') AND NOT fits({cell}, '-?\d+(\.0)?')"
                    faults.append(f"WHEN {odd} THEN 'An id should be text or a whole number'")
        self._take(cells, items, fault=" ".join(faults) + " END")

    def _delimited(self, head: list[str]) -> None:
        csv.field_size_limit(MAX_LINE)
        layouts = {separator: [split(line, separator) for line in head] for separator in ",;\t|"}
        self.separator, skip, header = self.columns.find_header(layouts, self.is_response)
        self.columns.settle(header, layouts[self.separator][skip:])
        cells = [f"c{p}" for p in range(len(header))]
        kinds = dict.fromkeys(cells, "VARCHAR")
        options = f"""{_CSV}, delim = '{self.separator}', quote = '"', escape = '"'"""
        # Blank rows, and the headers of files that were joined end to end, are no data.
        names = (
            f"trim(coalesce({c}, '')) = {literal(n.strip())}" for c, n in zip(cells, header, strict=True)
        )
        user = cells[self.columns.positions["user_id"][0]]
        empty = f"CASE WHEN {user} > '!' THEN false ELSE fits(concat({', '.join(cells)}), '[\\s\\pZ]*') END"
        blank = f"CASE WHEN {empty} OR ({' AND '.join(names) if skip else 'false'}) THEN '' END"
        survey = """SELECT max(line), bool_or(contains(text, ' "')) FROM lines WHERE text NOT NULL"""
        lines, padded = self.scratch.one(survey)
        try:
            self._view(
                "records", f"read_csv({literal(self.path)}, {options}, skip = {skip}, columns = {kinds})"
            )
            self._take(cells, "records", f"line + {skip}", blank)
            tidy = not padded and self.scratch.one("SELECT count(*) FROM cells") == (lines - skip,)
        except duckdb.InvalidInputException:
            tidy = False
        if not tidy:  # DuckDB numbers no lines, so any but one whole row a line is first put in that form
            with (
                self.path.open(encoding="utf-8") as file,
                (copy := self.path.with_name("tidy")).open("w", encoding="utf-8", newline="") as out,
            ):
                deque(islice(file, skip), 0)
                rows = whole_rows(file, skip + 1, self.separator, self.columns, self.is_response)
                csv.writer(out, delimiter=self.separator, lineterminator="\n").writerows(rows)
            kinds = {"line": "BIGINT", "fault": "VARCHAR", **kinds}
            source = f"read_csv({literal(copy)}, {options}, columns = {kinds})"
            self._take(cells, source, fault=f"coalesce(fault, {blank})")
        self.scratch.db.execute("DELETE FROM cells WHERE fault = ''")


def _leaves(shape: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(shape, dict):
        for key, inner in shape.items():
            yield from _leaves(inner, (*path, key))
    elif path:
        yield path
