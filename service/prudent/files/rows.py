"""From `cells` to `parsed`: each row typed, and checked by the service's rules for an observation."""

import unicodedata
from contextlib import suppress
from datetime import datetime

from pydantic import TypeAdapter, ValidationError

from prudent.core.fields import Name, name_key
from prudent.core.game import Game, Names
from prudent.errors import quoted
from prudent.files.amounts import NO_VALUE, read_amounts
from prudent.files.flags import Reading
from prudent.files.ids import read_texts, unescape
from prudent.files.scratch import literal, unreadable
from prudent.files.tables import Table
from prudent.files.times import EPOCH, MICROSECOND, Times
from prudent.schemas.values import MAX_AHEAD, check_id, check_user_id

_NAME = TypeAdapter[str](Name)
_TRUTHS = dict.fromkeys(["true", "t", "yes", "1"], True) | dict.fromkeys(["false", "f", "no", "0"], False)
_RANGES = {
    "payoff": ("abs({}) <= 1e12", "from -1e12 to 1e12"),
    "stake": ("{0} > 0 AND {0} <= 1e12", "above 0, up to 1e12. --stake-column '' ignores the column"),
    "probability": ("{} BETWEEN 1e-9 AND 1", "from 1e-9 to 1. --probability-column '' ignores the column"),
    "feature": ("abs({}) <= 1e30", "of up to 1e30 in size"),
}


class Words:
    """A game's responses and offers, as a file spells them."""

    def __init__(self, game: Game, reading: Reading) -> None:
        self._responses, self._offers = Names("response", game.responses), Names("offer", game.offers)
        self._names = {name_key(word): name for word, name in reading.names.items()}
        for name in self._names.values():
            if self._responses.find(name) is None and self._offers.find(name) is None:
                raise unreadable(
                    f"--map: {quoted(name)} is not one of {', '.join(game.responses + game.offers)}"
                )

    def _find(self, word: str, names: Names) -> str | None:
        for spelling in (self._names.get(name_key(word), word), word, unicodedata.normalize("NFKC", word)):
            if (position := names.find(spelling)) is not None:
                return names.names[position]
        return None

    def response(self, word: str) -> str | None:
        return self._find(word, self._responses)

    def offer(self, word: str, exported: bool) -> tuple[str | None, bool]:
        """Its name, and whether the game lacks it."""
        if (known := self._find(word, self._offers)) or word.strip() in (("",) if exported else NO_VALUE):
            return known, False
        with suppress(ValidationError):
            return _NAME.validate_python(word), True
        return None, True


def parse(table: Table, game: Game, words: Words, reading: Reading, now: datetime) -> bool:
    """Returns whether any time needed the time zone. The `said_` columns are for the file's digest."""
    scratch, columns, kinds = table.scratch, table.columns, game.features or {}
    values, joins, faults = {}, [], ["c.fault"]

    def join(lookup: str, role: str, key: str | None = None) -> None:
        values[role] = f"{role}_.value"
        joins.append(f"LEFT JOIN {lookup} {role}_ ON {role}_.cell = {key or f'c.{role}'}")

    def refuse(condition: str, fault: str, role: str = "response") -> None:
        faults.append(f"CASE WHEN {condition} THEN about(coalesce(c.{role}, ''), {literal(fault)}) END")

    def name(cell: str, role: str) -> tuple[str | None, bool, str, str]:
        word = unescape(cell.strip()) if table.separator else cell
        value, unknown = (
            words.offer(word, columns.exported) if role == "offer" else (words.response(word), False)
        )
        return value, unknown, name_key(value or ""), name_key(cell)

    for role in ("response", "offer"):
        parts = {"value": "VARCHAR", "lacking": "BOOLEAN", "key": "VARCHAR", "said": "VARCHAR"}
        scratch.lookup(f"{role}s", f"SELECT {role} FROM cells", lambda c, r=role: name(c, r), **parts)  # type: ignore[misc]
        join(f"{role}s", role)
    listed = f"this game has {', '.join(game.responses)}. --map renames others"
    refuse("response_.value IS NULL AND response_.said > ''", f"Unknown response {{}}; {listed}")
    refuse("response_.value IS NULL", f"There is no response; {listed}")

    for role in ("user_id", "id", "payoff", "stake", "probability", *columns.features):
        feature = columns.features.get(role)
        label = f"feature {feature}" if feature else role.replace("_", " ")
        kind = kinds[feature] if feature else "id" if role.endswith("id") else "number"
        if not columns.positions[role]:
            values[role] = "NULL::DOUBLE" if kind == "number" else "NULL::VARCHAR"
        elif kind == "number":
            decimal = "." if columns.exported and table.separator != ";" else None
            number = read_amounts(
                scratch, role, label, reading.decimal or decimal, table.separator in (",", None)
            )
            values[role], (within, bounds) = number, _RANGES.get(role, _RANGES["feature"])
            given = f"trim(c.{role}) NOT IN ({', '.join(map(literal, NO_VALUE))})"
            refuse(
                f"CASE WHEN {role}_value IS NULL THEN {given} END", f"The {label} {{}} is not a number", role
            )
            refuse(
                f"NOT ({within.format(f'{role}_value')})",
                f"The {label} {{}} should be a number {bounds}",
                role,
            )
        else:
            check = check_user_id if role == "user_id" else check_id
            read_texts(table, role, label, check, reading.number_ids, is_id=kind == "id")
            join(f"{role}s", role)
            values[role] = f"CASE WHEN {role}_.cell IS NULL THEN c.{role} ELSE {role}_.value END"
            faults.append(f"{role}_.fault")
    refuse("user_id_value IS NULL", "There is no user id")

    listed = f"this game has {', '.join(game.offers)}. --map renames others"
    left = f"Unknown offer {{}}; {listed}, and an offer that has left the game needs a payoff"
    refuse("offer_.lacking AND (offer_value IS NULL OR payoff_value IS NULL)", left, "offer")
    scratch.lookup("truths", "SELECT learn_only FROM cells", _truth, value="BOOLEAN")
    join("truths", "learn_only")
    faults.append("learn_only_.fault")
    unpriced = "A payoff needs its offer. Name the --offer-column, or pass --payoff-column ''"
    refuse("offer_value IS NULL AND payoff_value IS NOT NULL AND learn_only_value IS NOT false", unpriced)
    either = "A row should have either an offer or learn_only true"
    refuse("learn_only_value = (offer_value IS NOT NULL OR payoff_value IS NOT NULL)", either)

    times = Times(scratch, reading.date_format, reading.timezone)
    for role in ("observed_at", "offered_at"):
        values[role] = "NULL::BIGINT"
        if columns.positions[role]:
            join("hours", role, times.hour(f"c.{role}"))
            values[role] = times.value(f"c.{role}", f"{role}_.value")
            faults.append(f"about(c.{role}, {role}_.fault)")
            future = f"{role}_value > {(now + MAX_AHEAD - EPOCH) // MICROSECOND}"
            refuse(future, "The time {} is in the future. Check --timezone and --date-format", role)
    refuse("offered_at_value > observed_at_value", "The offer's time {} is after its outcome's", "offered_at")

    scratch.db.execute(f"""
        CREATE TABLE parsed AS
        SELECT line, fault, broken, COLUMNS('(.*)_value') AS '\\1', COLUMNS('^(said|key)_') FROM (
            SELECT line, {", ".join(f"{value} AS {role}_value" for role, value in values.items())},
                coalesce({", ".join(faults)}) AS fault, c.fault IS NOT NULL AS broken,
                user_id_.said AS said_user, response_.said AS said_response, offer_.said AS said_offer,
                response_.key AS key_response, offer_.key AS key_offer
            FROM cells c {" ".join(joins)});
        DROP TABLE cells""")
    return times.zoneless


def _truth(cell: str) -> tuple[bool | None]:
    if cell.strip() not in NO_VALUE and name_key(cell) not in _TRUTHS:
        raise ValueError(f"learn_only should be true or false, not {quoted(cell)}")
    return (_TRUTHS.get(name_key(cell)),)
