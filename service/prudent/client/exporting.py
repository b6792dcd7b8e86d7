"""Reading a game's whole log or decisions in bulk, for `export`, `backtest` and `tune`."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import orjson
from pydantic_core import to_json

from prudent.client import Client
from prudent.client.parts import game_path
from prudent.client.protocol import Call
from prudent.core.game import Game
from prudent.files.pages import log_query
from prudent.files.scratch import Scratch

# Larger pages are little faster, and keep the service's live requests waiting.
PAGE_ROWS = 10_000


def log_pages(client: Client, game: str, **query: Any) -> Iterator[str]:
    """As JSON that only DuckDB will parse. The next page is fetched while this one is used."""

    def fetch(cursor: str | None) -> bytes:
        call = Call(
            "GET", game_path(game) + "/columns", bytes, {"limit": PAGE_ROWS, "cursor": cursor, **query}
        )
        return client._run(call)

    with ThreadPoolExecutor(1) as ahead:
        page = fetch(None)
        while cursor := orjson.loads(b"{" + page[page.rindex(b'"next_cursor"') :])["next_cursor"]:
            coming = ahead.submit(fetch, cursor)
            yield page.decode()
            page = coming.result()
    yield page.decode()


def load_log(scratch: Scratch, client: Client, name: str, game: Game, sample: int | None) -> int:
    """Make the table `log`. Returns how many rows a sample was drawn from."""
    query = log_query(game, as_roles=True)
    scratch.db.execute(f"CREATE TABLE log AS {query}", ["{}"])
    for page in log_pages(client, name, sample=sample):
        scratch.db.execute(f"INSERT INTO log {query}", [page])
    return orjson.loads(page)["total_observations"] or 0


def decision_pages(client: Client, game: str) -> Iterator[str]:
    decisions = client.decisions(game)
    while len(page := list(islice(decisions, 1000))) == 1000:
        yield to_json({"items": page}).decode()
    yield to_json({"items": page}).decode()
