"""Held decisions, features, budgets, overrides, totals, events, keys and the marks of erasures."""

import json
import secrets
import time
from decimal import Decimal, localcontext
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Exact = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Whole, Real = sa.BigInteger, sa.Double
NEVER, FOREVER, DAY = -(2**62), 2**62, 86_400_000_000
USERS_AT_ONCE = 1000
SUMS = {
    "observations": Whole,
    "payoff": Real,
    "hostile_forecast": Real,
    "hostile_seen": Whole,
    "decisions": Whole,
    "withheld": Whole,
    "exposure": Real,
    "lapses": Whole,
    "overdue": Whole,
    "limits_passed": Whole,
    "new_users": Whole,
}


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        with op.batch_alter_table("profiles", recreate="always", table_kwargs={"sqlite_with_rowid": True}):
            pass
    _add_columns()
    _add_tables()
    _run(
        "UPDATE catalog SET stamp = :stamp, secret = :secret",
        stamp=secrets.randbits(62),
        secret=secrets.token_hex(32),
    )
    # What has lapsed stays released.
    _run(
        "UPDATE decisions SET status = 'lapsed' WHERE status = 'open' AND lapses_at <= :now",
        now=time.time_ns() // 1000,
    )
    _run(
        "UPDATE observations AS o SET offered_at = d.decided_at FROM decisions AS d"
        " WHERE d.game_id = o.game_id AND d.user_id = o.user_id AND d.id = o.id"
        " AND d.decided_at < o.observed_at"
    )
    games = _run(
        "SELECT g.id, r.definition FROM games AS g"
        " JOIN revisions AS r ON r.game_id = g.id AND r.revision = g.revision WHERE g.name IS NOT NULL"
    )
    for game_id, definition in games.all():
        _recount_exposure(game_id)
        _update_profiles(game_id, json.loads(definition))
        _add_up(game_id)


def _run(sql: str, **values: Any) -> sa.CursorResult[*tuple[Any, ...]]:
    return op.get_bind().execute(sa.text(sql), values)


def _add_columns() -> None:
    # A replica of the earlier release reads `version` before all else, so it can now neither read nor write.
    op.execute("ALTER TABLE catalog RENAME COLUMN version TO changes")
    op.execute("ALTER TABLE profiles RENAME COLUMN exposed TO open_decisions")

    def add(table: str, kind: Any, default: str | None, *names: str) -> None:
        for name in names:
            given = None if default is None else sa.text(default)
            op.add_column(table, sa.Column(name, kind, nullable=default is None, server_default=given))

    add("catalog", Whole, "0", "stamp")
    add("catalog", sa.Text, "''", "secret")
    add("catalog", Whole, "0", "events")
    add("catalog", sa.Boolean, "false", "erasing")
    add("games", Whole, "0", "trial_since")
    add("games", sa.Text, "'{}'", "budgets_since")
    add("revisions", sa.Text, None, "actor")
    add("profiles", Whole, "0", "held")
    add("profiles", Real, "0", "exposure_rest")
    add("profiles", Whole, "0", "erased_at", "trial")
    add("profiles", Real, "0", "trial_payoff")
    add("profiles", sa.Text, None, "draws", "override")
    add("observations", Whole, str(NEVER), "offered_at")
    add("observations", Real, "-1", "probability", "forecast")
    add("observations", sa.Text, None, "features", "actor")
    add("observations", sa.Boolean, "true", "by_id")
    add("decisions", Real, "1", "probability")
    add("decisions", Real, "-1", "forecast")
    add("decisions", sa.Text, None, "features", "actor", "closed_by")
    if op.get_bind().dialect.name == "sqlite":
        op.drop_index("observations_by_id")
        key = ["game_id", "user_id", "id"]
        op.create_index("observations_by_id", "observations", key, unique=True, sqlite_where=sa.text("by_id"))
    _index("profiles_overridden", "profiles", "game_id user_id", "override IS NOT NULL")
    _index(
        "decisions_unsettled",
        "decisions",
        "game_id status user_id lapses_at",
        "status = 'open' OR status = 'held'",
    )


def _index(name: str, table: str, columns: str, where: str) -> None:
    op.create_index(
        name, table, columns.split(), sqlite_where=sa.text(where), postgresql_where=sa.text(where)
    )


def _add_tables() -> None:
    def create(
        name: str, key: dict[str, Any], rest: dict[str, Any], *texts: str, rowid: bool = False
    ) -> None:
        op.create_table(
            name,
            *(sa.Column(n, kind, nullable=False, autoincrement=False) for n, kind in (key | rest).items()),
            *(sa.Column(text, sa.Text) for text in texts),
            sa.PrimaryKeyConstraint(*key),
            sqlite_with_rowid=rowid,
        )

    bucket = {"used": Real, "updated_at": Whole, "emptied": sa.Boolean}
    create("budgets", {"game_id": Whole, "name": Exact, "value": Exact}, bucket)
    create(
        "totals", {"game_id": Whole, "day": Whole, "revision": Whole, "offer": Exact, "stripe": Whole}, SUMS
    )
    create(
        "events",
        {"number": Whole},
        {"kind": sa.Text, "at": Whole},
        "game",
        "actor",
        "user_id",
        "details",
        rowid=True,
    )
    _index("events_by_user", "events", "user_id", "user_id IS NOT NULL")
    _index("events_of_deletion", "events", "game", "kind = 'game_deleted'")
    key = {"name": Exact, "role": sa.Text, "created_at": Whole, "revoked_at": Whole}
    create("keys", {"digest": Exact}, key, "games", rowid=True)
    create("erasures", {"digest": Exact}, {"erased_at": Whole})


def _recount_exposure(game_id: int) -> None:
    """From the open decisions, as decimals. Those that can lose nothing now count as open too."""
    _run(
        "UPDATE profiles SET open_decisions = 0, exposure = 0, lapses_at = :forever"
        " WHERE game_id = :game AND lapses_at < :forever",
        game=game_id,
        forever=FOREVER,
    )
    opened = "FROM decisions WHERE game_id = :game AND status = 'open' AND user_id > :after"
    store = sa.text(
        "UPDATE profiles SET open_decisions = :count, exposure = :exposure, exposure_rest = :rest,"
        " lapses_at = :lapses_at WHERE game_id = :game AND user_id = :user"
    )
    after = ""
    while users := _run(
        f"SELECT DISTINCT user_id {opened} ORDER BY user_id LIMIT {USERS_AT_ONCE}", game=game_id, after=after
    ).all():
        last, changes = users[-1][0], []
        rows = _run(
            f"SELECT user_id, exposure, lapses_at {opened} AND user_id <= :last ORDER BY user_id",
            game=game_id,
            after=after,
            last=last,
        )
        for user_id, own in groupby(rows, lambda row: row[0]):
            _, exposures, times = zip(*own, strict=True)
            with localcontext(prec=60):
                exact = sum(Decimal(repr(exposure)) for exposure in exposures)
                rest = exact - Decimal(repr(float(exact)))
            change = {
                "count": len(times),
                "exposure": float(exact),
                "rest": float(rest),
                "lapses_at": min(times),
            }
            changes.append({"game": game_id, "user": user_id, **change})
        op.get_bind().execute(store, changes)
        after = last


def _update_profiles(game_id: int, game: dict[str, Any]) -> None:
    if game["model"]["kind"] == "adaptive":  # its state has grown, so the service folds these again
        _run("UPDATE profiles SET revision = -1 WHERE game_id = :game", game=game_id)
        _run("UPDATE games SET refreshed = 0 WHERE id = :game", game=game_id)
    worst = min(min(row.values()) for row in game["payoffs"].values())
    if worst < 0 and game["loss_limit"] != "off":
        floor = -game["loss_limit"] - worst
        _run(
            "UPDATE profiles SET held = 1 WHERE game_id = :game AND balance - exposure < :floor",
            game=game_id,
            floor=floor - 1e-12 * abs(floor),
        )


def _add_up(game_id: int) -> None:
    """No forecasts were kept, so these rows count towards neither of the hostile totals."""

    def day(time: str) -> str:  # rounded down, also before 1970
        return f"({time} - ({time} % {DAY} + {DAY}) % {DAY}) / {DAY}"

    def count(condition: str) -> str:
        return f"count(*) FILTER (WHERE {condition})"

    def add(stripe: int, table: str, time: str, where: str = "true", **sums: str) -> None:
        _run(
            f"INSERT INTO totals SELECT game_id, {day(time)}, revision, coalesce(offer, ''), {stripe},"
            f" {', '.join(sums.get(name, '0') for name in SUMS)} FROM {table}"
            f" WHERE game_id = :game AND {where} GROUP BY 1, 2, 3, 4",
            game=game_id,
        )

    add(-1, "observations", "observed_at", "NOT void", observations="count(*)", payoff="sum(payoff)")
    withheld = count("""recommendation NOT LIKE '%"withheld"\\:[]}'""")
    add(-2, "decisions", "decided_at", decisions="count(*)", withheld=withheld, exposure="sum(exposure)")
    lapsed = f"(closed_at = {NEVER} OR closed_at >= lapses_at)"
    ended_at = f"(CASE WHEN {lapsed} THEN lapses_at ELSE closed_at END)"
    add(-3, "decisions", ended_at, "status != 'open'", exposure="-sum(exposure)", lapses=count(lapsed))
