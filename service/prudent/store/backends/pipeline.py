"""Statements that go to PostgreSQL together, and are answered in one round trip.

This is libpq's pipeline mode, with psycopg's adapters for the values. A cursor of psycopg's costs several
times as much a statement, and so does its own pipeline.
"""

import asyncio
import os
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus, Format, TransactionStatus
from psycopg.types.numeric import Int8BinaryDumper

from prudent.pace import give_way
from prudent.store.backends.session import CHUNK, Row, Statement

MOST_PREPARED = 500
# A statement with this many values leaves at once, so that the server works while the next is made.
BULK = 2 * CHUNK
# A scan may take this many times as long as a lookup before the database counts as hung.
SCAN_PATIENCE = 12
CANCEL_SECONDS = 1.0


class Pipeline:
    """After an error it is of no more use, and must be closed."""

    def __init__(self, connection: psycopg.AsyncConnection[Row], timeout: float) -> None:
        # One type for every integer, or each mix of sizes would be a statement of its own.
        connection.adapters.register_dumper(int, Int8BinaryDumper)
        self.connection = connection
        self.timeout: float | None = timeout
        self.prepares = False
        self._link = connection.pgconn
        self._link.enter_pipeline_mode()
        self._values = Transformer(connection)
        self._prepared: dict[tuple[str, Sequence[int] | None], bytes] = {}
        self._names = (b"p%d" % number for number in count())
        self._scanning = False
        self._unanswered = 0  # synchronisation points
        self._keep: deque[list[Row] | None] = deque()  # for each result to come, where its rows go
        self._loop = asyncio.get_running_loop()
        self._socket = os.dup(self._link.socket)  # libpq closes its own at any error, unknown to the loop
        self._watching = False
        self._waiter: asyncio.Future[bool] | None = None

    async def send(self, statements: Sequence[Statement], *, into: list[Row] | None = None) -> None:
        """Queue statements. Their rows, or a failure, may come only with the next `ask`."""
        for statement in statements:
            self._queue(statement)
            self._keep.append(into)
            if len(statement.parameters) >= BULK:
                await self._sync()
                await give_way()

    async def ask(self, statements: Sequence[Statement]) -> list[Row]:
        """The rows of these statements, once they and all before them are done."""
        rows: list[Row] = []
        await self.send(statements, into=rows)
        await self._sync()
        while self._unanswered:
            await self._receive()
        self._scanning = False
        return rows

    async def close(self) -> None:
        if self._socket < 0:
            return
        self._loop.remove_reader(self._socket)
        os.close(self._socket)
        self._socket = -1
        try:
            # A backend that waits for a lock or a standby does not notice that its socket has closed.
            if self._link.transaction_status == TransactionStatus.ACTIVE:
                with suppress(psycopg.Error):
                    await self.connection.cancel_safe(timeout=CANCEL_SECONDS)
        finally:
            await self.connection.close()

    def _queue(self, statement: Statement) -> None:
        link, adapter = self._link, self._values
        self._scanning |= statement.scan
        values = adapter.dump_sequence(statement.parameters, [PyFormat.AUTO] * len(statement.parameters))
        if not self.prepares:
            link.send_query_params(
                statement.sql.encode(), values, adapter.types, adapter.formats, Format.BINARY
            )
            return
        key = statement.sql, adapter.types
        name = self._prepared.get(key)
        if name is None:
            if len(self._prepared) >= MOST_PREPARED:
                link.send_query_params(b"DEALLOCATE ALL", None)
                self._keep.append(None)
                self._prepared.clear()
            name = self._prepared[key] = next(self._names)
            link.send_prepare(name, statement.sql.encode(), adapter.types)
            self._keep.append(None)
        link.send_query_prepared(name, values, adapter.formats, Format.BINARY)

    async def _sync(self) -> None:
        self._link.pipeline_sync()
        self._unanswered += 1
        while self._link.flush():
            self._loop.add_writer(self._socket, self._wake, True)
            try:
                await self._receive()
            finally:
                self._loop.remove_writer(self._socket)

    async def _receive(self) -> None:
        """Take the results that have come. If there are none, wait for the socket first."""
        link = self._link
        if link.is_busy():
            await self._wait()
            link.consume_input()
        while self._unanswered and not link.is_busy():
            result = link.get_result()
            if result is None:
                if self.connection.closed:
                    raise psycopg.OperationalError("The connection is lost")
            elif result.status == ExecStatus.PIPELINE_SYNC:
                self._unanswered -= 1
            elif result.status == ExecStatus.FATAL_ERROR:
                raise psycopg.errors.error_from_result(result)
            elif (rows := self._keep.popleft()) is not None and result.ntuples:
                self._values.set_pgresult(result)
                for start in range(0, result.ntuples, 2 * CHUNK):
                    rows += self._values.load_rows(start, min(start + 2 * CHUNK, result.ntuples), tuple)
                    if result.ntuples >= CHUNK:
                        await give_way()  # bulk work gives way to other requests

    async def _wait(self) -> None:
        if not self._watching:
            self._loop.add_reader(self._socket, self._on_input)
            self._watching = True
        self._waiter = self._loop.create_future()
        patience = self.timeout and self.timeout * (SCAN_PATIENCE if self._scanning else 1)
        watchdog = self._loop.call_later(patience, self._wake, False) if patience else None
        try:
            if not await self._waiter:
                raise psycopg.OperationalError(f"No answer in {patience:g} seconds")
        finally:
            self._waiter = None
            if watchdog:
                watchdog.cancel()

    def _on_input(self) -> None:
        if self._waiter:
            self._wake(True)
        else:  # nobody reads, so the loop would call this for ever
            self._loop.remove_reader(self._socket)
            self._watching = False

    def _wake(self, in_time: bool) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(in_time)
