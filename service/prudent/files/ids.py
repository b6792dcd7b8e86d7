"""Keeping ids and other text exact in a file, and inert in a spreadsheet."""

import re
from collections.abc import Callable

from prudent.errors import quoted
from prudent.files.scratch import literal
from prudent.files.tables import Table

# Python and DuckDB read these patterns alike. The spaces are those that `str.strip` removes.
_SPACE = "\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
PADDED = f"[{_SPACE}\ufeff].*|.*[{_SPACE}]"
# Text that is already behind apostrophes gets one more, so that taking one off is always right.
FORMULA = f"['{_SPACE}]*[-=+@\uff0d\uff1d\uff0b\uff20]"
# What a spreadsheet or a data frame makes of a column of numeric ids: 1.23457E+11, 12.0 or 20,417.
REWRITTEN = r"-?(\d([.,]\d+)?[eE]\+\d+|\d\.\d+[eE]\d+|\d+[.,]00?|[1-9]\d{0,2}(,\d{3})+)"
# What databases write for a missing value, and then what data frames and spreadsheets do.
NULLS = ("", "NULL", "null", "\\N", "(null)", "<null>", "[NULL]")
MISSING = (*NULLS, "None", "nan", "NaN", "<NA>", "#N/A")
_EXACT = "\ufdd0"  # marks a cell that stood in double quotes; Unicode sets it aside for such use


def unescape(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and re.match(FORMULA, cell) else cell


def read_texts(
    table: Table, role: str, label: str, check: Callable[[str], object], number_ids: str | None, is_id: bool
) -> None:
    """Make the lookup `{role}s`, of the cells that are not plainly fine as they stand."""
    scratch, exported = table.scratch, table.columns.exported
    doubtful = f"fits({role}, {literal(f'{PADDED}|{REWRITTEN}')})"
    plain = f"fits({role}, '[0-9A-Za-z][ -~]{{0,255}}') AND NOT fits({role}, '[A-Za-z]{{1,9}}')"
    scratch.db.execute(
        f"CREATE OR REPLACE TABLE odd AS SELECT {role} AS cell, {doubtful} AS doubtful "
        f"FROM (SELECT DISTINCT {role} FROM cells) WHERE doubtful OR NOT ({plain})"
    )
    if table.separator and scratch.one("FROM odd WHERE doubtful LIMIT 1"):
        scratch.db.execute(f"""
            UPDATE cells SET {role} = '{_EXACT}' || {role} FROM lines WHERE cells.line = lines.line
                AND contains(text, '"') AND contains(text, in_quotes({role})) AND {doubtful};
            INSERT INTO odd SELECT '{_EXACT}' || cell, true FROM odd WHERE doubtful""")

    def read(cell: str) -> tuple[str | None, str]:
        """The value, and the text that the file's digest takes for it."""
        exact, text = not table.separator or cell.startswith(_EXACT), cell.removeprefix(_EXACT)
        text = text if exact else text.strip().lstrip("\ufeff")
        if is_id and re.fullmatch(REWRITTEN, text) and number_ids != "text" and not (exact and exported):
            whole = re.fullmatch(r"(-?\d{1,15})[.,]00?|([\d,]{5,19})", text)
            if not whole or number_ids != "whole":
                cure = "--number-ids whole for its digits alone, or " if whole else ""
                raise ValueError(
                    f"The {label} {quoted(text)} looks like a number that another program rewrote. "
                    f"Save the column as text, or pass {cure}--number-ids text if it is right"
                )
            text = whole[1] or whole[2].replace(",", "")
        text = unescape(text) if table.separator else text
        if not text or (text in (MISSING if is_id else NULLS) and not exported):
            return None, text
        try:
            check(text)
        except ValueError as error:
            raise ValueError(f"The {label} {quoted(text)}: {error}") from None
        return text, text

    scratch.lookup(f"{role}s", "SELECT cell FROM odd", read, value="VARCHAR", said="VARCHAR")
