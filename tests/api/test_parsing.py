"""A long batch is parsed in parts, to the same result as at once."""

import asyncio
import json
from typing import Annotated, Any

import pytest
from pydantic import BaseModel, Field, model_validator

from prudent.api.bodies import Bodies, Share
from prudent.api.parsing import BodyParser
from prudent.api.request import Request
from prudent.errors import InvalidError
from prudent.schemas.values import MAX_BODY_BYTES, MAX_ROWS


class Row(BaseModel, extra="forbid"):
    id: str
    features: dict[str, Any] = {}


class Batch(BaseModel, extra="forbid"):
    rows: Annotated[list[Row], Field(max_length=MAX_ROWS, fail_fast=True)]
    by_id: dict[str, dict[str, float]] | None = None
    stake: float = 1


def outcome(parse, body):
    try:
        return parse(bytearray(body if isinstance(body, bytes) else json.dumps(body).encode()))
    except InvalidError as error:
        return error.status, error.code, error.detail, error.field, error.row


def in_parts(body):
    return outcome(lambda text: asyncio.run(BodyParser(Batch).parse_long(text)), body)


ROWS = [{"id": f'{n}"}},{{[\\é'} for n in range(4000)]
BY_ID = {f"é{n}": {"score": n} for n in range(4000)}


@pytest.mark.parametrize(
    "body",
    [
        {"rows": ROWS},
        {"stake": 2, "by_id": BY_ID, "rows": ROWS},
        {"rows": [*ROWS, {"id": 1}, *ROWS]},
        {"rows": [*ROWS, {"di": "a"}]},
        {"rows": ROWS, "by_id": BY_ID | {"last": {"score": "x"}}},
        {"rows": ROWS, "stak": 2},
        {"rows": ROWS, "stake": "x"},
        {"rows": BY_ID},
        {"by_id": BY_ID},
        ROWS,
        json.dumps({"rows": ROWS}).encode()[:-1],
        json.dumps({"rows": ROWS}).encode().replace(b"3999", b"\xff"),
    ],
    ids=range(12),
)
def test_the_parts_give_what_the_whole_gives(body):
    parts, whole = in_parts(body), outcome(BodyParser(Batch).parse, body)
    assert parts == whole or parts[:2] == whole[:2] == (400, "invalid_json")


def test_the_fullest_batch_is_taken_and_others_run_meanwhile():
    features = {f"f{n}": n for n in range(64)}
    body = bytearray(json.dumps({"rows": [{"id": "a", "features": features}] * MAX_ROWS}).encode())

    async def parse():
        task, turns = asyncio.create_task(BodyParser(Batch).parse_long(body)), 0
        while not task.done():
            turns += 1
            await asyncio.sleep(0)
        return task.result(), turns

    batch, turns = asyncio.run(parse())
    assert (len(batch.rows), batch.rows[-1].features) == (MAX_ROWS, features)
    assert turns > len(body) / 65536


@pytest.mark.parametrize(
    "body",
    [{"rows": [{}] * 900_000}, {"rows": [{"id": "a", "features": {"f": [0] * 200_000}}]}],
    ids=range(2),
)
def test_countless_values_are_refused(body):
    assert in_parts(body)[1] == "too_many_values"


def test_a_batch_cannot_have_a_check_that_needs_all_of_it():
    class Checked(Batch):
        @model_validator(mode="after")
        def check(self): ...

    with pytest.raises(TypeError):
        BodyParser(Checked)


def test_large_bodies_take_turns_and_small_ones_pass():
    async def run():
        bodies, shares = Bodies(), []
        for size in (MAX_BODY_BYTES, MAX_BODY_BYTES, 100_000):
            request = Request(b"POST", b"/", b"", "1.1", {}, None)
            request.body, request.complete = bytearray(size), True
            shares.append(Share(bodies))
            await shares[-1].read(request)
        turns = [asyncio.create_task(share.use()) for share in shares]
        await asyncio.sleep(0)
        assert [turn.done() for turn in turns] == [True, False, True]
        shares[0].release()
        await turns[1]
        for share in shares[1:]:
            share.release()
        assert (bodies.held, bodies.in_use) == (0, 0)

    asyncio.run(run())
