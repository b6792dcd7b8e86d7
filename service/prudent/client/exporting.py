"""Reading a game's whole log or decisions in bulk, for `export`, `backtest` and `tune`."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import orjson
from pydantic_core import to_json

from prudent.client import Client
from prudent.client.protocol import Call
from prudent.core.game import Game
from prudent.files.export import identifier
from prudent.files.scratch import Scratch, literal

# Larger pages are little faster, and keep the service's live requests waiting.
PAGE_ROWS = 10_000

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


def log_pages(client: Client, game: str, **query: Any) -> Iterator[str]:
    """As JSON that only DuckDB will parse. The next page is fetched while this one is used."""

    def fetch(cursor: str | None) -> bytes:
        call = Call(
            "GET", f"/v1/games/{game}/columns", bytes, {"limit": PAGE_ROWS, "cursor": cursor, **query}
        )
        return client._run(call)

    with ThreadPoolExecutor(1) as ahead:
        page = fetch(None)
        while cursor := orjson.loads(b"{" + page[page.rindex(b'"next_cursor"') :])["next_cursor"]:
            coming = ahead.submit(fetch, cursor)
            yield page.decode()
            page = coming.result()
    yield page.decode()


def log_query(game: Game, as_roles: bool = False) -> str:
    """SQL for the rows of a page `$1`, as an export has them, or else as a checked file does."""
    shape = to_json({"items": [{name: [kind] for name, kind in _LOG.items()}]}).decode()
    rows = f"SELECT {', '.join(f'unnest(p.{name}) AS {name}' for name in _LOG)}"
    features = []
    for n, (name, kind) in enumerate((game.features or {}).items()):
        cell = f"named[{n + 1}]" if kind != "number" else f"try_cast(named[{n + 1}] AS DOUBLE)"
        features.append(f", {cell} AS {f'f{n}' if as_roles else identifier(name)}")
    paths = (literal("/" + name.replace("~", "~0").replace("/", "~1")) for name in game.features or ())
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


def load_log(scratch: Scratch, client: Client, name: str, game: Game, sample: int | None) -> tuple[int, int]:
    """Make the table `log`. Returns how many rows and users a sample was drawn from."""
    query = log_query(game, as_roles=True)
    scratch.db.execute(f"CREATE TABLE log AS {query}", ["{}"])
    for page in log_pages(client, name, sample=sample):
        scratch.db.execute(f"INSERT INTO log {query}", [page])
    totals = orjson.loads(page)
    return totals["total_observations"] or 0, totals["total_users"] or 0


def decision_pages(client: Client, game: str) -> Iterator[str]:
    decisions = client.decisions(game)
    while len(page := list(islice(decisions, 1000))) == 1000:
        yield to_json({"items": page}).decode()
    yield to_json({"items": page}).decode()


def decision_query() -> str:
    cells = (f"(item ->> '$.{name}')::{kind} AS {identifier(name)}" for name, kind in _DECISION.items())
    return f"SELECT {', '.join(cells)} FROM (SELECT unnest(page -> '$.items[*]') AS item FROM {_PAGE})"
