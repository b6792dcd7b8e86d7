"""Serving requests that wait at the same moment together."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Sequence

from msgspec import Struct

from prudent.errors import UnavailableError
from prudent.schemas.values import MAX_ROWS

# A row here is one user of a small game. A user of a large one weighs more.
BATCH_ROWS = 2 * MAX_ROWS  # more would share pages better, but hold the locks for seconds
QUEUED_ROWS = 7 * MAX_ROWS
SMALL_BATCH = 16  # requests; not worth splitting
# No bulk job starts beside this many rows: it would double the memory, and gain nothing.
CROWD = 1000
BULK = 100  # rows of one job


class _Waiter[Job, Result](Struct):
    job: Job
    rows: int
    keys: Collection[str]
    deadline: float
    future: asyncio.Future[Result]


class Batcher[Job, Result]:
    """Runs up to `width` batches at once. What arrives meanwhile is the next, so no timer is needed."""

    def __init__(
        self,
        serve: Callable[[list[Job]], Awaitable[Sequence[Result | Exception | asyncio.Future[Result]]]],
        *,
        limit: int,
        patience: float,
        width: int = 1,
    ) -> None:
        self._serve = serve
        self._limit = limit
        self._patience = patience
        self._width = width
        self._queue: deque[_Waiter[Job, Result]] = deque()
        self._rows = 0
        self._rows_in_service = 0
        self._keys_in_service: set[str] = set()
        self._runners: set[asyncio.Task[None]] = set()

    def __len__(self) -> int:
        return len(self._queue)

    def require_room(self, rows: int) -> None:
        if len(self._queue) >= self._limit or self._rows + rows > QUEUED_ROWS:
            raise UnavailableError("overloaded", "Too many requests are waiting")

    def submit(self, job: Job, rows: int = 1, keys: Collection[str] = ()) -> asyncio.Future[Result]:
        """Jobs that share a key are served in order, and never in two batches at once."""
        self.require_room(rows)
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Result] = loop.create_future()
        self._queue.append(_Waiter(job, rows, keys, loop.time() + self._patience, future))
        self._rows += rows
        if len(self._runners) < self._width:
            self._runners.add(loop.create_task(self._run()))
        return future

    def expire(self) -> None:
        """Turn away those who have waited too long for a batch that is stuck."""
        now = asyncio.get_running_loop().time()
        while self._queue and self._queue[0].deadline < now:
            _answer(self._pop().future, UnavailableError("overloaded", "The request waited too long"))

    async def drain(self) -> None:
        while self._runners:
            await asyncio.wait(self._runners)

    def _pop(self) -> _Waiter[Job, Result]:
        waiter = self._queue.popleft()
        self._rows -= waiter.rows
        return waiter

    async def _run(self) -> None:
        batch: list[_Waiter[Job, Result]] = []
        try:
            while batch := self._take(returning=len(batch)):
                rows = sum(waiter.rows for waiter in batch)
                keys = {key for waiter in batch for key in waiter.keys}
                self._rows_in_service += rows
                self._keys_in_service |= keys
                await self._serve_or_split(batch)
                self._rows_in_service -= rows
                self._keys_in_service -= keys
        finally:
            self._runners -= {asyncio.current_task()}

    def _take(self, returning: int) -> list[_Waiter[Job, Result]]:
        # Even batches take turns better than a large and a tiny one: while one waits for the database,
        # another's replies go out and its callers return.
        callers = len(self._queue) + self._rows_in_service + returning
        most = max(SMALL_BATCH, (callers + 1) // max(2, len(self._runners)))
        batch: list[_Waiter[Job, Result]] = []
        rows = 0
        # A job that must wait for a key is passed over, with all later ones that share any of its keys.
        passed: list[_Waiter[Job, Result]] = []
        passed_keys: set[str] = set()
        crowded = self._rows_in_service >= CROWD
        # Where batches run side by side, small jobs keep out of bulk ones, and so need not wait for them.
        bulk = False if crowded else None
        while self._queue and rows < (CROWD if crowded else BATCH_ROWS) and len(batch) < most:
            is_bulk = self._width > 1 and self._queue[0].rows >= BULK
            keys = self._queue[0].keys
            is_free = self._keys_in_service.isdisjoint(keys) and passed_keys.isdisjoint(keys)
            if not is_free or bulk not in (None, is_bulk):
                passed.append(self._queue.popleft())
                passed_keys.update(keys)
            else:
                batch.append(self._pop())
                rows, bulk = rows + batch[-1].rows, is_bulk
        self._queue.extendleft(reversed(passed))
        return batch

    async def _serve_or_split(self, batch: list[_Waiter[Job, Result]]) -> None:
        try:
            results = await self._serve([waiter.job for waiter in batch])
        except Exception as error:
            if len(batch) > 1 and not isinstance(error, UnavailableError):
                # Nobody foresaw this fault. Halving finds the request that causes it, and spares the rest.
                await self._serve_or_split(batch[: len(batch) // 2])
                await self._serve_or_split(batch[len(batch) // 2 :])
                return
            results = [error] * len(batch)
        for waiter, result in zip(batch, results, strict=True):
            _answer(waiter.future, result)


def _answer[Result](
    future: asyncio.Future[Result], result: Result | BaseException | asyncio.Future[Result]
) -> None:
    if future.done():
        return
    if isinstance(result, BaseException):
        future.set_exception(result)
    elif isinstance(result, asyncio.Future):  # the job goes on outside its batch
        result.add_done_callback(lambda done: _answer(future, done.exception() or done.result()))
    else:
        future.set_result(result)
