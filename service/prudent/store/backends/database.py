"""A worker's connections, and the three ways to use them."""

import asyncio
import random
import re
from collections.abc import Awaitable, Callable

import sqlalchemy as sa

from prudent.errors import InvalidError, PrudentError, UnavailableError
from prudent.store.backends.session import Session, TransientError
from prudent.store.backends.sqlite import SQLite
lazy from prudent.store.backends.postgres import Postgres  # its driver is slow to load

type Work[T] = Callable[[Session], Awaitable[T]]
type Backend = SQLite | Postgres

ATTEMPTS = 8
SNAPSHOT_CONNECTIONS = 4


def backend_for(database_url: str, timeout: float) -> Backend:
    if re.match(r"postgres(ql)?(\+\w+)?://|\s*\w+\s*=", database_url):
        return Postgres(database_url, timeout)
    if re.match(r"sqlite(\+\w+)?://(/|$)", database_url):
        return SQLite(sa.make_url(database_url), timeout)
    raise InvalidError(
        "invalid_setting", "The database URL should be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME"
    )


class _Pool:
    """Connections that are opened on demand, and dropped on any doubt."""

    def __init__(self, backend: Backend, size: int, *, hot: bool) -> None:
        self._backend = backend
        self._hot = hot
        self._free = asyncio.Semaphore(size)
        self._idle: list[Session] = []

    async def run[T](self, work: Work[T]) -> T:
        await self._wait_for_turn()
        try:
            for attempt in range(ATTEMPTS - 1):
                try:
                    return await self._attempt(work)
                except TransientError:
                    await asyncio.sleep(random.uniform(0, 0.01 * attempt))
            return await self._attempt(work)
        finally:
            self._free.release()

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().close()

    async def _wait_for_turn(self) -> None:
        if not self._free.locked():  # the usual case needs no timer
            await self._free.acquire()
            return
        try:
            async with asyncio.timeout(self._backend.timeout):
                await self._free.acquire()
        except TimeoutError:
            raise UnavailableError("overloaded", "Every database connection is busy") from None

    async def _attempt[T](self, work: Work[T]) -> T:
        session = self._idle.pop() if self._idle else await self._backend.connect(hot=self._hot)
        try:
            try:
                result = await work(session)
            except PrudentError as error:
                if isinstance(error, UnavailableError):
                    raise
                await session.rollback()
                self._idle.append(session)
                raise
        except BaseException:
            if session not in self._idle:
                await session.close()
            raise
        self._idle.append(session)
        return result


class Database:
    """Lookups have a connection of their own, so they wait for neither commits nor scans."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._writer = _Pool(backend, backend.writers, hot=True)
        self._reader = _Pool(backend, 1, hot=True)
        self._snapshots = _Pool(backend, SNAPSHOT_CONNECTIONS, hot=False)
        self._nodes: dict[int, Database] = {}

    async def __aenter__(self) -> Database:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def near(self, user_id: str) -> Database:
        """On Citus, the connections kept for this user's node, so that a sick node holds up no other."""
        if self.backend.shards is None:
            return self
        node = self.backend.shards.node_of(user_id)
        if node not in self._nodes:
            self._nodes[node] = Database(self.backend)
        return self._nodes[node]

    async def look_up[T](self, work: Work[T]) -> T:
        """Brief reads, each of which sees what is committed when it runs."""
        return await self._reader.run(work)

    async def read[T](self, work: Work[T]) -> T:
        """Reads of any length, all of one moment."""

        async def snapshot(session: Session) -> T:
            await session.begin_snapshot()
            result = await work(session)
            await session.rollback()
            return result

        return await self._snapshots.run(snapshot)

    async def read_everything[T](self, work: Work[T]) -> T:
        """On Citus, `read` gives each node its own moment. This holds off the writers there, to have one."""
        await self.look_up(lambda session: session.flush())  # a connection finds the shards
        return await (self.write(work, alone=True) if self.backend.shards else self.read(work))

    async def write[T](self, work: Work[T], *, alone: bool = False) -> T:
        """A transaction that is durable when this returns. `work` may be run more than once."""

        async def transaction(session: Session) -> T:
            await session.begin_write(alone=alone)
            result = await work(session)
            await session.commit()
            return result

        return await self._writer.run(transaction)

    async def require_writable(self) -> None:
        """Fails on a standby. That drops the connection, so the next one can find a new primary."""

        async def require(session: Session) -> None:
            if not await self.backend.is_writable(session):
                raise UnavailableError("database_unavailable", "The database is read-only")

        await self._reader.run(require)

    async def vacuum(self, *, whole: bool = True) -> None:
        await self._writer.run(lambda session: session.vacuum(whole=whole))

    async def close(self) -> None:
        for connections in (self._snapshots, self._reader, self._writer):
            await connections.close()
        for node in self._nodes.values():
            await node.close()
