"""Rows from delimited text that has stray quotes, cells over several lines, or too few or too many cells."""

import csv
from collections import deque
from collections.abc import Callable, Iterator
from typing import IO, Any

from prudent.files.columns import Columns


def whole_rows(
    file: IO[str], number: int, separator: str, columns: Columns, is_response: Callable[[str], bool]
) -> Iterator[list[Any]]:
    """Each row's line, fault and cells. A stray quote is text, and never swallows the rows after it."""
    width, [response] = len(columns.header), columns.positions["response"]
    used = [position for found in columns.positions.values() for position in found]
    again: deque[str] = deque()
    taken: list[str] = []

    def lines() -> Iterator[str]:
        while line := again.popleft() if again else file.readline():
            taken.append(line)
            yield line

    def is_row(cells: list[str]) -> bool:
        return len(cells) == width and is_response(cells[response])

    while True:
        try:
            for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True):
                if len(taken) > 1 and all(is_row(line.split(separator)) for line in taken):
                    raise csv.Error
                yield [number, *_fit(cells, width, taken[-1])]
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            cells = taken[0].rstrip("\n").split(separator)
            if len(cells) != width or any('"' in cells[position] for position in used):
                cells = split(taken[0].rstrip("\n"), separator)
                if len(cells) != width or taken[0].count('"') % 2:
                    cells = []
            fault = "" if cells else "A double quote is unclosed or misplaced"
            yield [number, fault, *(cells or [""] * width)]
            number += 1
            again.extendleft(reversed(taken[1:]))
            taken.clear()


def split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _fit(cells: list[str], width: int, line: str) -> list[str]:
    """The fault, then the cells. Empty ones at the end may be left out or added, unless the file was cut."""
    if len(cells) == width:
        return ["", *cells]
    cut = len(cells) < width and line.strip() and not line.endswith("\n")
    why = "The file may be cut short" if cut else "A cell that holds the separator needs double quotes"
    fault = f"The header has {width} cells, and this row has {len(cells)}. {why}"
    return [fault if cut or "".join(cells[width:]).strip() else "", *(cells + [""] * width)[:width]]
