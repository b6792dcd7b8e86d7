"""Checked rows as NumPy columns, for a replay."""

import time
from typing import Any

import numpy as np

from prudent.core.game import Game, Names
from prudent.files.scratch import Scratch


def arrays(scratch: Scratch, rows: str, game: Game) -> dict[str, Any]:
    """The fields of the lab's `History`, from a view in fold order. A column that no row has is None."""
    wanted = r"^(user_id|response|offer|payoff|stake|probability|observed_at|offered_at|f\d+)$"
    scratch.db.execute(f"CREATE TABLE ordered AS SELECT COLUMNS('{wanted}') FROM {rows}")

    def column(value: str, missing: object = "'NaN'") -> Any:
        if scratch.one(f"SELECT count({value}) FROM ordered")[0]:
            query = f"SELECT coalesce({value}, {missing}) AS v FROM ordered"
            return scratch.db.execute(query).fetchnumpy()["v"]
        return None

    def coded(role: str) -> tuple[list[str], Any]:
        """The distinct values, and each row's position among them, or -1."""
        values = f"SELECT DISTINCT {role} FROM ordered WHERE {role} IS NOT NULL ORDER BY 1"
        if not (labels := [label for (label,) in scratch.stream(values)]):
            return labels, None
        scratch.db.execute(f"CREATE TYPE {role}_code AS ENUM ({values})")
        return labels, column(f"enum_code({role}::{role}_code)::BIGINT", -1)

    def positions(role: str, names: list[str]) -> Any:
        labels, codes = coded(role)
        found = map(Names(role, names).find, labels)
        return None if codes is None else np.array([*(-1 if p is None else p for p in found), -1])[codes]

    (count,) = scratch.one("SELECT count(*) FROM ordered")
    found = scratch.db.execute("SELECT min(rowid) AS v FROM ordered GROUP BY user_id ORDER BY 1").fetchnumpy()
    features, labels = {}, {}
    for n, (name, kind) in enumerate((game.features or {}).items()):
        if kind == "number":
            values = column(f"f{n}")
        else:
            labels[name], codes = coded(f"f{n}")
            values = None if codes is None else np.where(codes < 0, np.nan, codes)
        features[name] = np.full(count, np.nan) if values is None else values
    now = time.time_ns() // 1000  # where an import would put undated rows
    observed_at = column("observed_at", now)
    return {
        "responses": positions("response", game.responses) if count else np.zeros(0, np.int64),
        "lengths": np.diff(found["v"] - found["v"][:1], append=count),
        "offers": positions("offer", game.offers),
        "payoffs": column("payoff"),
        "stakes": column("stake", 1),
        "observed_at": observed_at,
        "offered_at": None if observed_at is None else column("coalesce(offered_at, observed_at)", now),
        "probabilities": column("probability"),
        "features": features,
        "labels": labels,
    }
