"""A whole history file, checked, with an id for each row and the order in which the service folds them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from prudent.core.game import Game
from prudent.errors import InvalidError
from prudent.files.amounts import check_signs, refuse_mixed_currencies
from prudent.files.columns import Columns
from prudent.files.flags import Reading
from prudent.files.row_ids import give_ids
from prudent.files.rows import Words, parse
from prudent.files.scratch import Scratch, literal, open_scratch
from prudent.files.source import unpack
from prudent.files.tables import Table
from prudent.schemas.bulk_log import NewColumns, as_observation
from prudent.schemas.repeats import repeat_conflict


@dataclass
class Summary:
    """How a file was read. The counts below `skipped` are taken before repeats are left out."""

    rows: int = 0
    """Good rows, each id once."""
    repeats: int = 0
    skipped: int = 0
    learn_only: int = 0
    undated: int = 0
    ids: dict[str, int] = field(default_factory=dict)
    timezone: str | None = None
    """The zone in which times without one were read, if there were any."""
    newest_first: bool = False
    other_offers: list[str] = field(default_factory=list)
    """Some of the offers that the game lacks, which their rows' own payoffs allow."""
    columns: dict[str, str] = field(default_factory=dict)
    ignored_columns: list[str] = field(default_factory=list)
    absent_features: list[str] = field(default_factory=list)


class CheckedFile:
    """Its good rows are in the views `rows` and `in_order` of `scratch`."""

    def __init__(self, scratch: Scratch, path: Path, game: Game, reading: Reading, now: datetime) -> None:
        self.scratch, self.game, self._reading = scratch, game, reading
        words, self.columns = Words(game, reading), Columns(reading, list(game.features or ()))
        table = Table(scratch, scratch.folder / "data", self.columns, lambda cell: bool(words.response(cell)))
        table.load(unpack(path, table.path, reading))
        if self.columns.positions["payoff"] or self.columns.positions["stake"]:
            refuse_mixed_currencies(scratch)
        zoneless = parse(table, game, words, reading, now)
        self.unit, self.summary = table.unit, self._summarise()
        self.summary.timezone = reading.timezone if zoneless else None
        scratch.db.execute("CREATE TABLE dropped AS SELECT line, fault FROM parsed WHERE fault IS NOT NULL")
        prices = [(o, r, price) for o, row in game.payoffs.items() for r, price in row.items()]
        scratch.add("prices", prices, offer="VARCHAR", response="VARCHAR", price="DOUBLE")
        if "payoff" in self.columns.read and reading.signs != "as-written" and not self.columns.exported:
            check_signs(scratch, reading.signs)
        give_ids(
            scratch, newest_first=self.summary.newest_first, by_position=bool(self.summary.ids["position"])
        )
        if self.summary.ids["column"]:
            self._drop_repeats()
        self.tally()

    def drop(self, lines: Iterable[tuple[int, str | None]]) -> None:
        """Leave these out of `rows`, each as a bad row if it has a fault."""
        self.scratch.add("dropped", lines, line="BIGINT", fault="VARCHAR")

    @cached_property
    def fields(self) -> dict[str, str]:
        """SQL for the fields of `NewColumns` that the file has."""
        fields = {
            name: name for name in NewColumns.model_fields if self.columns.positions.get(name) or name == "id"
        }
        if features := [f"{literal(name)}: {role}" for role, name in self.columns.features.items()]:
            fields["features"] = f"{{{', '.join(features)}}}"
        return fields

    def observations(self, first: str, rest: str) -> Iterator[tuple[Any, ...]]:
        """The query `SELECT first, … rest`, whose last item is each row as it will be sent."""
        row = ", ".join(f"{name}: {value}" for name, value in self.fields.items())
        found = self.scratch.stream(f"SELECT {first}, {{{row}}} {rest}")
        return ((*values, as_observation(fields)) for *values, fields in found)

    def faults(self) -> Iterator[tuple[int, str]]:
        return self.scratch.stream("FROM dropped WHERE fault IS NOT NULL ORDER BY line")

    def tally(self, stored: int = 0) -> None:
        """Count what has been dropped, and refuse the file for its first bad row unless those are skipped.

        `stored` rows are good, and were dropped only because the service has them.
        """
        summary = self.summary
        dropped, summary.skipped = self.scratch.one("SELECT count(*), count(fault) FROM dropped")
        summary.rows = self.scratch.one("SELECT count(*) FROM parsed")[0] - dropped + stored
        summary.repeats = dropped - summary.skipped - stored
        if summary.skipped and not (self._reading.skip_bad_rows and summary.rows):
            line, fault = next(self.faults())
            many = f"{summary.skipped:,} rows are bad; --skip-bad-rows lists them and takes the rest"
            rest = many if summary.skipped > 1 else "--skip-bad-rows takes the rest"
            rest = rest if summary.rows else "No row is good"
            raise InvalidError(
                "bad_rows", f"{self.unit} {line}: {fault}. Nothing was stored. {rest}", row=line
            )

    def _summarise(self) -> Summary:
        columns, good = self.columns, "FROM parsed WHERE fault IS NULL"
        summary = Summary(columns=columns.read, ignored_columns=columns.ignored)
        summary.absent_features = [name for name in columns.features.values() if name not in columns.read]
        rows, own, content, dated, booked = self.scratch.one(f"""
            SELECT count(*), count(id), count(observed_at) FILTER (id IS NULL), count(observed_at),
                count(*) FILTER (offer IS NOT NULL OR payoff IS NOT NULL) {good}""")
        summary.learn_only, summary.undated = rows - booked, rows - dated
        summary.ids = {"column": own, "content": content, "position": rows - own - content}
        others = f"SELECT DISTINCT offer {good} AND offer IN (SELECT value FROM offers WHERE lacking)"
        summary.other_offers = [offer for (offer,) in self.scratch.stream(f"{others} ORDER BY 1 LIMIT 10")]
        # Whether it runs newest first, as a whole or user by user. A few rows out of place do not matter.
        steps = f"""SELECT who = lag(who) OVER w, sign(observed_at - lag(observed_at) OVER w)
            FROM (SELECT line, hash(user_id) AS who, observed_at {good} AND observed_at IS NOT NULL)
            WINDOW w AS (ORDER BY line)"""
        found = {
            row[:2]: row[2] for row in self.scratch.stream(f"SELECT *, count(*) FROM ({steps}) GROUP BY ALL")
        }
        between, within = ([found.get((same, step), 0) for step in (0, 1, -1)] for same in (False, True))
        _, forward, back = within
        # Where rows are grouped by user, the order of the users says nothing.
        if not (columns.exported or forward > back or (back and sum(within) > sum(between))):
            forward, back = forward + between[1], back + between[2]
        summary.newest_first = back > 9 * forward
        return summary

    def _drop_repeats(self) -> None:
        shared = "SELECT user_id, id FROM rows WHERE own_id GROUP BY ALL HAVING count(*) > 1"
        found = self.observations(
            "line, coalesce(payoff, price * coalesce(stake, 1))",
            f"""FROM (FROM rows WHERE own_id) SEMI JOIN ({shared}) USING (user_id, id)
            LEFT JOIN prices USING (offer, response) ORDER BY user_id, id, line""",
        )

        def repeats() -> Iterator[tuple[int, str | None]]:
            for _, ((first, payoff, row), *others) in groupby(found, lambda f: (f[2].user_id, f[2].id)):
                stored: Any = SimpleNamespace(**asdict(row) | {"payoff": payoff}, replaced=[], actor=None)
                for line, _, sent in others:
                    part = repeat_conflict(stored, sent)
                    yield line, part and f"{self.unit} {first} has this user and id, with another {part}"

        self.drop(repeats())


@contextmanager
def check_file(path: Path, game: Game, reading: Reading, now: datetime) -> Iterator[CheckedFile]:
    """Check a whole file, or standard input for `-`."""
    with open_scratch() as scratch:
        yield CheckedFile(scratch, path, game, reading, now)
