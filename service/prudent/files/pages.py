"""SQL that reads a page of JSON from the service, `$1`, as rows."""

from pydantic_core import to_json

from prudent.core.game import Game
from prudent.files.scratch import identifier, pointer

# As a row: DuckDB would parse a constant while it plans the query, which is several times slower.
_PAGE = "(SELECT unnest([$1::VARCHAR]) AS page)"
_LOG = {
    **dict.fromkeys(("user_id", "id", "offer", "response"), "VARCHAR"),
    "features": "JSON",
    **dict.fromkeys(("observed_at", "offered_at", "recorded_at"), "BIGINT"),
    **dict.fromkeys(("payoff", "stake", "probability"), "DOUBLE"),
}
_DECISION = {
    "user_id": "VARCHAR", "id": "VARCHAR", "decided_at": "TIMESTAMPTZ", "status": "VARCHAR",
    "offer": "VARCHAR", "offers": "JSON", "stake": "DOUBLE", "revision": "BIGINT", "exposure": "DOUBLE",
    "lapses_at": "TIMESTAMPTZ", "closed_at": "TIMESTAMPTZ", "recommendation.confidence": "DOUBLE",
    "recommendation.observations": "BIGINT", "recommendation.balance": "DOUBLE", "recommendation": "JSON",
    "probability": "DOUBLE", "features": "JSON",
}  # fmt: skip


def log_query(game: Game, as_roles: bool = False) -> str:
    """The rows as an export has them, or else as a checked file does."""
    shape = to_json({"items": [{name: [kind] for name, kind in _LOG.items()}]}).decode()
    rows = f"SELECT {', '.join(f'unnest(p.{name}) AS {name}' for name in _LOG)}"
    features = []
    for n, (name, kind) in enumerate((game.features or {}).items()):
        cell = f"named[{n + 1}]" if kind != "number" else f"try_cast(named[{n + 1}] AS DOUBLE)"
        features.append(f", {cell} AS {f'f{n}' if as_roles else identifier(name)}")
    paths = (pointer([name]) for name in game.features or ())
    named = f", features ->> [{', '.join(paths)}] AS named" if features else ""
    observed, recorded, offered = (
        name if as_roles else f"make_timestamptz({name}) AS {name}"
        for name in ("observed_at", "recorded_at", "offered_at")
    )
    return f"""
        SELECT user_id, id, {observed}, offer, response, payoff, payoff IS NULL AS learn_only, {recorded},
            stake, {offered}, probability {"".join(features)}
        FROM (SELECT * {named} FROM ({rows} FROM (SELECT unnest(from_json(page, '{shape}').items) AS p
            FROM {_PAGE})))"""


def decision_query() -> str:
    cells = (f"(item ->> '$.{name}')::{kind} AS {identifier(name)}" for name, kind in _DECISION.items())
    return f"SELECT {', '.join(cells)} FROM (SELECT unnest(page -> '$.items[*]') AS item FROM {_PAGE})"
