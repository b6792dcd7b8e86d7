"""A connection on a real socket, with replies that no route gives at will."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from uvicorn.server import ServerState

from prudent.api import protocol
from prudent.api.replies import Reply
from prudent.errors import UnavailableError
from tests.support.calls import head


@asynccontextmanager
async def connected(make_reply):
    async def answer(request):
        return await make_reply(), b"id"

    state = ServerState()
    server = await asyncio.get_running_loop().create_server(
        lambda: protocol.Connection(state, {"answer": answer}), "127.0.0.1"
    )
    async with asyncio.timeout(60), server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        yield state, reader, writer
        writer.close()
        while state.tasks or state.connections:  # nothing is left behind
            await asyncio.sleep(0.01)


def test_a_long_reply_that_fails_cannot_pass_for_whole():
    async def parts():
        yield b"first"
        raise UnavailableError("database_unavailable", "Gone")

    async def reply():
        return Reply(200, parts())

    async def run():
        async with connected(reply) as (_, reader, writer):
            writer.write(head("GET", "/"))
            return await reader.read()

    assert asyncio.run(run()).endswith(b"5\r\nfirst\r\n")


def test_a_caller_that_reads_nothing_holds_little_and_is_dropped(monkeypatch):
    monkeypatch.setattr(protocol, "IDLE_SECONDS", 0.05)
    made = []

    async def run():
        closed = asyncio.Event()

        async def parts():
            try:
                for _ in range(200):
                    made.append(1)
                    yield bytes(2**20)
            finally:
                closed.set()

        async def reply():
            return Reply(200, parts())

        async with connected(reply) as (_, _, writer):
            writer.write(head("GET", "/"))
            await closed.wait()

    asyncio.run(run())
    assert len(made) < 32  # what the sockets' buffers take


@pytest.mark.parametrize("stopping", [False, True])
def test_a_request_in_progress_outlasts_idleness_and_shutdown(monkeypatch, stopping):
    monkeypatch.setattr(protocol, "IDLE_SECONDS", 0.2)

    async def run():
        async def reply():
            if stopping:
                [connection] = state.connections
                connection.shutdown()
            await asyncio.sleep(0.5)
            return Reply(200, b"late")

        async with connected(reply) as (state, reader, writer):
            writer.write(head("GET", "/") + b"GET /never-finished")
            return await reader.read()

    received = asyncio.run(run())
    assert received.endswith(b"late")
    assert (b"connection: close" in received) == stopping
