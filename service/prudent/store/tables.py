"""The schema. `rows.py` says what the columns hold.

Times are microseconds since 1970. Every key of a per-user table holds `user_id`, so Citus can shard by it.
Their other indexes are partial, because a whole one would be paid for by every write.
"""

import sqlalchemy as sa

metadata = sa.MetaData()

# Sorted by code point on both databases, whatever the locale.
Exact = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Whole, Real = sa.BigInteger, sa.Double
Kind = sa.types.TypeEngine | type[sa.types.TypeEngine]  # type: ignore[type-arg]


def _required(**columns: Kind) -> list[sa.Column]:  # type: ignore[type-arg]
    return [sa.Column(name, kind, nullable=False, autoincrement=False) for name, kind in columns.items()]


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text) for name in names]


def _partial(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


# Shared by all users

catalog = sa.Table(
    "catalog",
    metadata,
    *_required(id=sa.Integer, changes=Whole, stamp=Whole, secret=sa.Text, events=Whole, erasing=sa.Boolean),
    sa.PrimaryKeyConstraint("id"),
)

games = sa.Table(
    "games",
    metadata,
    *_required(id=Whole),
    sa.Column("name", Exact),
    *_required(revision=Whole, basis=Whole, refreshed=Whole, trial_since=Whole, budgets_since=sa.Text),
    sa.PrimaryKeyConstraint("id"),
    sa.UniqueConstraint("name", name="games_by_name"),
)

revisions = sa.Table(
    "revisions",
    metadata,
    *_required(game_id=Whole, revision=Whole, definition=sa.Text, created_at=Whole),
    *_texts("actor"),
    sa.PrimaryKeyConstraint("game_id", "revision"),
)

budgets = sa.Table(
    "budgets",
    metadata,
    *_required(game_id=Whole, name=Exact, value=Exact, used=Real, updated_at=Whole, emptied=sa.Boolean),
    sa.PrimaryKeyConstraint("game_id", "name", "value"),
    sqlite_with_rowid=False,
)

totals = sa.Table(
    "totals",
    metadata,
    *_required(game_id=Whole, day=Whole, revision=Whole, offer=Exact, stripe=Whole),
    *_required(observations=Whole, payoff=Real, hostile_forecast=Real, hostile_seen=Whole),
    *_required(decisions=Whole, withheld=Whole, exposure=Real, lapses=Whole, overdue=Whole),
    *_required(limits_passed=Whole, new_users=Whole),
    sa.PrimaryKeyConstraint("game_id", "day", "revision", "offer", "stripe"),
    sqlite_with_rowid=False,
)

events = sa.Table(
    "events",
    metadata,
    *_required(number=Whole, kind=sa.Text, at=Whole),
    *_texts("game", "actor", "user_id", "details"),
    sa.PrimaryKeyConstraint("number"),
    _partial("events_by_user", "user_id", where="user_id IS NOT NULL"),
    _partial("events_of_deletion", "game", where="kind = 'game_deleted'"),
)

keys = sa.Table(
    "keys",
    metadata,
    *_required(digest=Exact, name=Exact, role=sa.Text, created_at=Whole, revoked_at=Whole),
    *_texts("games"),
    sa.PrimaryKeyConstraint("digest"),
)

erasures = sa.Table(
    "erasures",
    metadata,
    *_required(digest=Exact, erased_at=Whole),
    sa.PrimaryKeyConstraint("digest"),
    sqlite_with_rowid=False,
)

# Per user

# With a rowid, since SQLite otherwise reads the whole of each large state that a search passes.
profiles = sa.Table(
    "profiles",
    metadata,
    *_required(game_id=Whole, user_id=Exact, revision=Whole, state=sa.LargeBinary),
    *_required(observations=Whole, arrivals=Whole, balance=Real, last_observed_at=Whole, log_ends_at=Whole),
    *_required(edition=Whole, last_decided_at=Whole, open_decisions=Whole, exposure=Real, lapses_at=Whole),
    *_required(confidence=Real),
    *_texts("offer"),
    *_required(held=Whole, exposure_rest=Real, erased_at=Whole, trial=Whole, trial_payoff=Real),
    *_texts("draws", "override"),
    sa.PrimaryKeyConstraint("game_id", "user_id"),
    _partial("profiles_overridden", "game_id", "user_id", where="override IS NOT NULL"),
)

observations = sa.Table(
    "observations",
    metadata,
    *_required(game_id=Whole, user_id=Exact, observed_at=Whole, arrival=Whole, id=Exact, response=sa.Text),
    *_required(payoff=Real, revision=Whole, stake=Real, recorded_at=Whole, void=sa.Boolean),
    *_texts("offer", "replaced"),
    *_required(offered_at=Whole, probability=Real, forecast=Real),
    *_texts("features", "actor"),
    *_required(by_id=sa.Boolean),
    sa.PrimaryKeyConstraint("game_id", "user_id", "observed_at", "arrival"),
    sa.Index("observations_by_id", "game_id", "user_id", "id", unique=True, sqlite_where=sa.text("by_id")),
    sqlite_with_rowid=False,
)

UNSETTLED = "status = 'open' OR status = 'held'"
decisions = sa.Table(
    "decisions",
    metadata,
    *_required(game_id=Whole, user_id=Exact, arrival=Whole, id=Exact, status=sa.Text, revision=Whole),
    *_required(stake=Real, exposure=Real, decided_at=Whole, lapses_at=Whole, closed_at=Whole),
    *_required(recommendation=sa.Text),
    *_texts("offer", "offers"),
    *_required(probability=Real, forecast=Real),
    *_texts("features", "actor", "closed_by"),
    sa.PrimaryKeyConstraint("game_id", "user_id", "arrival"),
    sa.Index("decisions_by_id", "game_id", "user_id", "id", unique=True),
    _partial("decisions_unsettled", "game_id", "status", "user_id", "lapses_at", where=UNSETTLED),
)

PER_USER = (observations, decisions, profiles)
