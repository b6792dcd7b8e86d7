"""A file unpacked into Parquet or plain UTF-8 text, whatever its name."""

import csv
import gzip
import io
import shutil
import sys
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, Literal
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook

from prudent.errors import quoted
from prudent.files.flags import Reading
from prudent.files.scratch import unreadable

MAX_LINE = 1 << 20
Kind = Literal["text", "sheet", "parquet"]


def unpack(path: Path, target: Path, reading: Reading) -> Kind:
    """`-` is standard input."""
    try:
        with ExitStack() as opened:
            data: Any = sys.stdin.buffer if str(path) == "-" else opened.enter_context(path.open("rb"))
            if str(path) == "-" or not data.seekable():
                shutil.copyfileobj(data, data := opened.enter_context(target.with_name("piped").open("w+b")))
                data.seek(0)
            if _starts(data, b"\x1f\x8b"):
                data = gzip.GzipFile(fileobj=data)
            if _starts(data, b"PK\x03\x04"):
                data = _only_member(data)
            if _starts(data, b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                _write_sheet(data, target, reading.sheet)
                return "sheet"
            if reading.sheet:
                raise unreadable("--sheet: The file is not a workbook")
            if _starts(data, b"PAR1\x15"):
                shutil.copyfileobj(data, opened.enter_context(target.open("wb")))
                return "parquet"
            _write_text(data, target, reading.encoding)
            return "text"
    except (EOFError, zlib.error, gzip.BadGzipFile, BadZipFile, CalamineError, RuntimeError) as error:
        raise unreadable(f"The file is cut short, damaged or locked: {error}") from None


def _starts(data: IO[bytes], *marks: bytes) -> bool:
    start = data.read(8)
    data.seek(0)
    return start.startswith(marks)


def _only_member(data: IO[bytes]) -> IO[bytes]:
    """A zip's one file. A workbook is a zip too, and stays as it is."""
    archive = ZipFile(data)
    names = [name for name in archive.namelist() if not name.endswith(("/", ".DS_Store"))]
    if "[Content_Types].xml" in names or "mimetype" in names:
        data.seek(0)
        return data
    if len(names := [name for name in names if not name.startswith("__MACOSX/")]) != 1:
        raise unreadable(f"A zip should hold one file. Unpack one of {', '.join(map(quoted, names[:30]))}")
    return archive.open(names[0])


def _write_text(data: IO[bytes], target: Path, encoding: str) -> None:
    try:
        with io.TextIOWrapper(data, encoding) as text, target.open("w", encoding="utf-8", newline="") as out:
            lines, array = 1, False
            while chunk := (text.read(MAX_LINE) + text.readline(MAX_LINE)).removeprefix("\ufeff"):
                array = array or chunk[:1000].lstrip().startswith("[")  # which is often one line
                if len(chunk) - chunk.rfind("\n", 0, -1) > MAX_LINE and not array:
                    lines += chunk.count("\n", 0, -1)
                    raise unreadable(f"Line {lines} is over 1 MiB; the file should have a row a line")
                lines += chunk.count("\n")
                out.write(chunk.replace("\n\ufeff", "\n"))
    except UnicodeError:
        raise unreadable(
            f"The file is not {encoding} text. Name its --encoding, such as cp1252 or utf-16, "
            "or save it as UTF-8 CSV"
        ) from None
    except LookupError:
        raise unreadable(f"--encoding: {quoted(encoding)} is not a text encoding") from None


def _write_sheet(data: IO[bytes], target: Path, wanted: str | None) -> None:
    """A line for each of the sheet's rows, so that messages give the row's own number."""
    book = CalamineWorkbook.from_filelike(data)
    names = [name for name in book.sheet_names if not wanted or name.casefold() == wanted.casefold()]
    found = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    if len(sheets := [sheet for sheet in found if sheet.height]) != 1:
        raise unreadable(f"Name a --sheet that has rows: {', '.join(map(quoted, book.sheet_names))}")
    with target.open("w", encoding="utf-8", newline="") as out:
        rows = (map(_cell, row) for row in sheets[0].iter_rows())
        csv.writer(out, delimiter=";", lineterminator="\n").writerows(rows)


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return " ".join(str(value).splitlines()).strip()
    if value.is_integer():  # a workbook keeps 15 digits, so a longer id has lost some
        return f"{value:.0f}" if abs(value) < 1e15 else f"{value:.14e}"
    return f"{value:.4f}" if round(value, 3) == value else repr(value)  # 1.234 could be taken for 1234
