"""Numbers as people write them: 1,234.5, 1.234,5, (30), 30- and $30."""

from prudent.errors import quoted
from prudent.files.ids import MISSING
from prudent.files.scratch import Scratch, unreadable

NO_VALUE = (*MISSING, "NA", "N/A", "n/a", "NaT")
_PLAIN = r"-?\d+(\.\d+)?"
# The arguments of `translate`, from typeset signs, spaces and full-width digits to plain ones.
_WIDE = "0123456789.,-+()"
_TYPESET = "'\u2212\u2019\xa0\u202f\u2009\t{}', '-''    {}'".format(
    "".join(chr(ord(plain) + 0xFEE0) for plain in _WIDE), _WIDE
)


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
    # No program writes both 300 and 1.250, nor a currency sign, so there a point may mark thousands.
    marks = (r"-?[1-9]\d*", r"-?[1-9]\d{0,2}\.\d\d0", r".*[\p{Sc},].*")
    seen = ", ".join(f"bool_or(fits(cell, '{mark}'))" for mark in marks)
    cells = f"(SELECT DISTINCT {role}, {role} AS cell FROM cells)"
    whole, padded, written = (False,) * 3 if decimal else scratch.one(f"SELECT {seen} FROM {cells}")
    point_is_usual = point_is_usual and not (written or (whole and padded))
    if decimal == "." or (point_is_usual and not decimal):
        return f"CASE WHEN fits({role}, '{_PLAIN}') THEN {role}::DOUBLE ELSE {point} END"
    if decimal:
        return comma
    only_point, only_comma, doubt, as_point, as_comma = scratch.one(f"""
        SELECT count(p) FILTER (c IS NULL), count(c) FILTER (p IS NULL), max(cell) FILTER (p != c),
            arg_max(p, cell) FILTER (p != c), arg_max(c, cell) FILTER (p != c)
        FROM (SELECT cell, {point} AS p, {comma} AS c FROM {cells})""")
    if doubt and bool(only_point) == bool(only_comma):
        raise unreadable(
            f"The {label} {quoted(doubt)} can mean {as_point:g} or {as_comma:g}. "
            "Name the decimal mark: --decimal . or --decimal ,"
        )
    return f"coalesce({comma}, {point})" if only_comma else f"coalesce({point}, {comma})"


def refuse_mixed_currencies(scratch: Scratch) -> None:
    for cells, cure in (
        (r"regexp_extract(concat(payoff, stake), '\p{Sc}')", "--payoff-column '' or --stake-column ''"),
        ("upper(trim(currency))", "--ignore-column with that column if they have been"),
    ):
        first, last = scratch.one(rf"""SELECT min(c), max(c) FROM (SELECT {cells} AS c FROM cells
            WHERE coalesce(payoff, stake) NOT NULL) WHERE c NOT IN ('', 'NULL', '\N')""")
        if first != last:
            raise unreadable(
                f"The amounts are in more than one currency, such as {quoted(first)} and {quoted(last)}. "
                f"Convert them to one, or pass {cure}"
            )


def check_signs(scratch: Scratch, signs: str | None) -> None:
    """Refuse payoffs in `parsed` whose signs all contradict the game's `prices`."""
    if signs == "from-table":
        scratch.db.execute("""
            UPDATE parsed SET payoff = -payoff FROM prices
            WHERE parsed.offer = prices.offer AND parsed.response = prices.response
                AND price * payoff < 0""")
    kinds = ("price * payoff > 0", "price < 0 AND payoff > 0", "price * payoff < 0", "payoff < 0")
    agreeing, unsigned_losses, opposite, negative = scratch.one(f"""
        SELECT {", ".join(f"count(*) FILTER ({kind})" for kind in kinds)}
        FROM parsed LEFT JOIN prices USING (offer, response) WHERE fault IS NULL""")
    if (unsigned_losses and not negative) or (opposite > 1 and not agreeing):
        raise unreadable(
            f"Every {'loss' if agreeing else 'payoff'} in the file has the opposite sign to the game's "
            "table. Pass --signs from-table to give each payoff the table's sign, or --signs as-written"
        )
