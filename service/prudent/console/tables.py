"""The rows of the one table, and the width that they need. `table.html` draws them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# The stylesheet has a class for each, in rem. No page is as wide as the last.
WIDTHS = (16, 20, 24, 28, 32, 40, 48, 56, 64, 68, 99)
CHARACTER, PADDING = 0.5, 1.0  # in rem
# In characters: what a plot and prose need, and how long a name gets before it may wrap.
PLOT, PROSE, NAME = 6, 40, 20

_MARKUP = re.compile(r'<span class="note aside">.*?</span>|<[^>]*>|\s\s+', re.DOTALL)


class Row(NamedTuple):
    cells: tuple[object, ...]
    id: str | None
    kind: str


class Rows(list[Row]):
    def add(self, *cells: object, id: str | None = None, kind: str = "") -> str:
        self.append(Row(cells, id, kind))
        return ""

    def width(self, columns: Sequence[tuple[str, str]]) -> int:
        """With less room than this, the table stacks.

        >>> rows, columns = Rows(), [("User", "name"), ("Balance", "number")]
        >>> rows.add("<a>ann</a>", "1.00"), rows.width(columns)
        ('', 16)
        >>> rows.add("x" * 99, "-1,000,000,000,000.00"), rows.width(columns)
        ('', 24)
        """
        needed = 0.0
        for place, (label, kind) in enumerate(columns):
            if "plot" in kind or "prose" in kind:
                length = PLOT if "plot" in kind else PROSE
            else:
                length = max(len(_MARKUP.sub("", str(row.cells[place]))) for row in self)
                length = max(min(length, NAME) if kind == "name" else length, min(len(label), NAME))
            needed += CHARACTER * length + PADDING
            if needed > WIDTHS[-2]:
                break
        return next((width for width in WIDTHS if width >= needed), WIDTHS[-1])
