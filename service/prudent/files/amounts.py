"""Numbers as people write them: 1,234.5, 1.234,5, (30), 30- and $30."""

from prudent.errors import quoted
from prudent.files.ids import MISSING
from prudent.files.scratch import Scratch, literal, unreadable

NO_VALUE = (*MISSING, "NA", "N/A", "n/a", "NaT")
_PLAIN = r"-?\d+(\.\d+)?"
_TYPESET = "'\u2212\u2019\xa0\u202f\u2009\t', '-''    '"


def _number(text: str, mark: str) -> str:
    group = ",."[mark == ","]
    digits = rf"[-+]?([1-9]\d{{0,2}}([{group}'' ]\d{{3}})+|\d*)([{mark}]\d*)?([eE][-+]?\d+)?"
    bare = f"replace(regexp_replace({text}, '[{group}'' ]', '', 'g'), ',', '.')"
    return f"CASE WHEN fits({text}, '{digits}') THEN try_cast({bare} AS DOUBLE) END"


def read_amounts(scratch: Scratch, role: str, label: str, decimal: str | None, point_is_usual: bool) -> str:
    """SQL for the number in a column of `cells`. The rest of the column settles 1,234 and 1.234."""
    unsigned = rf"regexp_replace(translate({role}, {_TYPESET}), '\p{{Sc}}', '', 'g')"
    text = rf"regexp_replace(trim({unsigned}), '^\( *(.*?) *\)$|^(.*?) *-$|^- +(.*)', '-\1\2\3')"
    point, comma = _number(text, "."), _number(text, ",")
    odd = f"FROM cells WHERE NOT fits({role}, '{_PLAIN}')"
    spelt = scratch.one(
        f"SELECT 1 {odd} AND trim({role}) NOT IN ({', '.join(map(literal, NO_VALUE))}) LIMIT 1"
    )
    if decimal == "." or (not decimal and point_is_usual and not spelt):
        return f"CASE WHEN fits({role}, '{_PLAIN}') THEN {role}::DOUBLE ELSE {point} END"
    if decimal:
        return comma
    only_point, only_comma, doubt, as_point, as_comma = scratch.one(rf"""
        SELECT count(p) FILTER (c IS NULL), count(c) FILTER (p IS NULL), max(cell) FILTER (p != c),
            arg_max(p, cell) FILTER (p != c), arg_max(c, cell) FILTER (p != c)
        FROM (SELECT cell, {point} AS p, {comma} AS c FROM (SELECT DISTINCT {role}, {role} AS cell FROM cells))""")
    if doubt and bool(only_point) == bool(only_comma):
        # A currency sign says that a person wrote it, and such amounts have two decimals or none.
        written = scratch.one(rf"SELECT 1 FROM cells WHERE regexp_matches({role}, '\p{{Sc}}|,') LIMIT 1")
        if written or not point_is_usual:
            raise unreadable(
                f"The {label} {quoted(doubt)} can mean {as_point:g} or {as_comma:g}. "
                "Name the decimal mark: --decimal . or --decimal ,"
            )
    return f"coalesce({comma}, {point})" if only_comma else f"coalesce({point}, {comma})"


def refuse_mixed_currencies(scratch: Scratch) -> None:
    signs = r"regexp_extract(concat(payoff, stake), '\p{Sc}')"
    for cells, cure in ((signs, "--payoff-column '' or --stake-column ''"), ("upper(trim(currency))", "")):
        found = f"SELECT {cells} AS sign FROM cells WHERE coalesce(payoff, stake) IS NOT NULL"
        first, last = scratch.one(
            rf"SELECT min(sign), max(sign) FROM ({found}) WHERE sign NOT IN ('', 'NULL', '\N')"
        )
        if first != last:
            raise unreadable(
                f"The amounts are in more than one currency, such as {quoted(first)} and {quoted(last)}. "
                f"Convert them to one, or pass {cure or '--ignore-column with the currency column if they are'}"
            )
