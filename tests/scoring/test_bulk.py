"""Columns store what rows would, and read back the same log."""

import asyncio
from collections import Counter
from dataclasses import astuple

import orjson
import pytest
from msgspec.structs import asdict

from prudent.core.fields import DAY
from prudent.core.game import BANKING_PAYOFFS
from prudent.errors import PrudentError
from prudent.schemas.bulk_log import LogQuery, NewColumns, as_observation
from prudent.schemas.requests import GameEdit, NewObservation
from prudent.scoring.reads import bulk_log
from prudent.scoring.writes import bulk, record
from prudent.store import log, profiles, totals
from prudent.store.rows import START
from tests.scoring.playing import play

THEN = 1_700_000_000 * 10**6


def history(draw, users, longest=40):
    return [
        {
            "user_id": f"u{user:04}",
            "id": str(n),
            "response": draw.choice(["accept", "Cheat", "skip"]),
            **dict(zip(("offer", "payoff"), outcome, strict=True)),
            "stake": draw.choice([None, None, 1.1, 3.0]),
            "observed_at": THEN + n // 3 * DAY // 2,
            "offered_at": draw.choice([None, THEN - DAY]),
            "probability": draw.choice([None, 0.25]),
            "features": draw.choice([None, {"score": None}, {"score": n, "card": user}]),
        }
        for user in range(users)
        for n in range(draw.randint(1, longest))
        for outcome in draw.choices(
            [(None, None), (None, -0.1), ("gone", 80.3), ("RISKY", None), ("safe", None)]
        )
    ]


def columns(rows):
    return NewColumns(**{field: [row[field] for row in rows] for field in rows[0]})


async def new_game(service, name, **parts):
    edit = GameEdit(payoffs=BANKING_PAYOFFS, features={"score": "number", "card": "id"}, **parts)
    await service.put_game(name, edit)


async def everything(session, game):
    """All that is stored of a game, but for what tells it and its moment from another's."""
    rows = await log.of_game(session, game.id, "", START, 10**6)
    users = [await profiles.get(session, game.id, user_id) for user_id in sorted({r.user_id for r in rows})]
    sums = await totals.grouped(session, game.id, ("day", "revision", "offer"))
    apart = dict.fromkeys(("game_id", "recorded_at", "edition", "by_id"))
    return (
        [asdict(row) | apart for row in (*rows, *users)],
        {key: [round(value, 6) for value in astuple(day)] for key, day in sums.items()},
    )


async def outcome(service, name, writing):
    try:
        result = await writing
    except PrudentError as error:
        result = error.code, error.row
    return result, await service.read(name, everything)


CHANGES = {
    "nothing": lambda rows: None,
    "out of order": lambda rows: rows.reverse(),
    "a user comes back": lambda rows: rows.append(rows[0] | {"id": "later"}),
    "a repeat": lambda rows: rows.append(rows[-1]),
    "a conflict": lambda rows: rows.append(rows[-1] | {"offer": "normal"}),
    "padding": lambda rows: rows[-1].update(offer=" gone ", payoff=1.0),
    "an unknown response": lambda rows: rows[-1].update(response="maybe"),
    "an unknown feature": lambda rows: rows[-1].update(features={"age": 3}),
    "a broken id": lambda rows: rows[-1].update(user_id="undefined"),
    "the future": lambda rows: rows[-1].update(observed_at=3 * THEN),
    "a late offer": lambda rows: rows[-1].update(offered_at=THEN + 99 * DAY),
}


def test_columns_store_what_rows_would(database_url, monkeypatch):
    by_row, record_batch = [], record.record_batch
    monkeypatch.setattr(record, "record_batch", lambda *given: by_row.append(1) or record_batch(*given))

    async def scenario(service, name, draw):
        cases = [(case, {"model": {"kind": draw.choice(["logloss", "adaptive"])}}) for case in CHANGES]
        for n, (case, parts) in enumerate([*cases, ("nothing", {"budgets": {"all": {"amount": 900}}})]):
            CHANGES[case](rows := history(draw, 60 if n == 0 else 3))
            await new_game(service, one := f"{name}-{n}-a", loss_limit=100, **parts)
            await new_game(service, other := f"{name}-{n}-b", loss_limit=100, **parts)
            for again in (False, True):
                expected = await outcome(
                    service, one, service.record_batch(one, [*map(as_observation, rows)])
                )
                by_row.clear()
                writing = bulk.record_columns(service.writer, other, columns(rows))
                assert await outcome(service, other, writing) == expected, case
                assert bool(by_row) == (again or n > 0), case

    play(database_url, scenario)


def test_a_write_of_the_same_id_in_the_same_transaction_counts_once(database_url):
    async def scenario(service, name, draw):
        await new_game(service, name)
        sent = NewColumns(user_id=["a"], id=["1"], response=["cheat"], offer=["risky"])
        single = NewObservation(id="1", response="cheat", offer="risky")

        with pytest.raises(PrudentError, match="offer: Should be as long as user_id"):
            await bulk.record_columns(service.writer, name, sent.model_copy(update={"offer": []}))

        async def live():
            await service.record(name, "a", single)

        await asyncio.gather(bulk.record_columns(service.writer, name, sent), live())
        assert await read(service, name, limit=10) == [("a", "1")]

    play(database_url, scenario)


async def read(service, name, **query):
    rows, cursor = [], None
    while True:
        page = await service.read(name, bulk_log.page, LogQuery(cursor=cursor, **query))
        for block in orjson.loads(orjson.dumps(page.items)):
            rows += zip(block["user_id"], block["id"], strict=True)
        if (cursor := page.next_cursor) is None:
            return rows


@pytest.mark.parametrize(("users", "longest", "sample"), [(1500, 8, 3000), (4, 2000, 2400), (5, 5, 100)])
def test_a_sample_is_of_whole_users_or_the_start_of_long_logs(database_url, users, longest, sample):
    async def scenario(service, name, draw):
        await new_game(service, name)
        await bulk.record_columns(service.writer, name, columns(rows := history(draw, users, longest)))
        assert await read(service, name, limit=700) == [(row["user_id"], row["id"]) for row in rows]
        drawn = await read(service, name, sample=sample, limit=10_000)
        assert await read(service, name, sample=sample, limit=170) == drawn
        chosen, cut = Counter(user_id for user_id, _ in drawn), sample // min(users, 200)
        assert drawn == [
            (r["user_id"], r["id"]) for r in rows if r["user_id"] in chosen and int(r["id"]) < cut
        ]
        assert len(drawn) == pytest.approx(min(sample, len(rows)), rel=0.25)
        assert max(chosen) > f"u{users * 0.7:04.0f}" or users < 10

    play(database_url, scenario)
