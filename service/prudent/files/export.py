"""Pages of JSON from the service, written as CSV, JSON Lines or Parquet."""

import shutil
from collections.abc import Iterable
from typing import BinaryIO

from prudent.files.ids import FORMULA, PADDED, REWRITTEN
from prudent.files.scratch import Scratch, identifier, literal


def write(scratch: Scratch, pages: Iterable[str], query: str, format: str, out: BinaryIO) -> None:
    """`query` gives the rows of one page, which it has as `$1`."""
    scratch.db.execute(f"CREATE TABLE written AS FROM ({query}) LIMIT 0", ["{}"])
    if format == "parquet":
        for page in pages:
            scratch.db.execute(f"INSERT INTO written {query}", [page])
        scratch.db.execute(f"COPY written TO {literal(path := scratch.folder / 'out.parquet')}")
        with path.open("rb") as file:
            shutil.copyfileobj(file, out)
        return
    scratch.db.execute("SET threads = 1")  # a page is too small to share, and the service needs a core
    kinds = {name: kind for name, kind, *_ in scratch.stream("DESCRIBE written")}
    values = {name: _plain(identifier(name), kind) for name, kind in kinds.items()}
    line, header = f"to_json({{{', '.join(f'{literal(n)}: {value}' for n, value in values.items())}}})", []
    if format == "csv":
        cells = (_cell(f"{v}::VARCHAR") if kinds[n] in ("VARCHAR", "JSON") else v for n, v in values.items())
        line = "concat(" + ", ',', ".join(cells) + ")"
        header = [
            ",".join(scratch.one(f"SELECT {', '.join(_cell(literal(name)) for name in kinds)}")).encode()
        ]
    # Each write but the last stops inside a row, so a stream that is cut off never reads as a whole file.
    held = memoryview(b"")
    for page in pages:
        found = scratch.db.execute(f"SELECT encode({line}) FROM ({query})", [page]).fetchall()
        if text := memoryview(b"\n".join([*header, *(row for (row,) in found), b""])):
            out.write(b"".join([held, text[:1]]))
            held, header = text[1:], []
    out.write(held)


def _plain(column: str, kind: str) -> str:
    moment = f"replace(strftime(make_timestamp(epoch_us({column})), '%Y-%m-%dT%H:%M:%S.%fZ'), '.000000', '')"
    return moment if kind.startswith("TIMESTAMP") else column


def _cell(text: str) -> str:
    """Not by DuckDB's writer, which cannot quote one chosen cell. A spreadsheet may split at ; too."""
    inert = f"CASE WHEN regexp_matches({text}, {literal('^' + FORMULA)}) THEN '''' || {text} ELSE {text} END"
    special = literal(f'.*[,;"].*|{PADDED}|{REWRITTEN}')
    return f"""CASE WHEN NOT regexp_matches({text}, '^[^0-9A-Za-z]|[^!#-+\\--:<-~]|\\.0|\\d[eE]') THEN {text}
        WHEN fits({inert}, {special}) THEN in_quotes({inert}) ELSE {inert} END"""
