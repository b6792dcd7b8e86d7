"""Keeping the requests for each Citus node apart, since a batch fails or waits as a whole."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from prudent.scoring.engine.batcher import Batcher
from prudent.store.backends.database import Database


class NodeBatcher[Job, Result](Batcher[Job, Result]):
    """Serves all that concerns several users, and everything where there are no nodes."""

    def __init__(
        self, database: Database, serve: Callable[[Database, list[Job]], Awaitable[Any]], **options: Any
    ) -> None:
        super().__init__(partial(serve, database), **options)
        self._database = database
        # The nodes already work side by side, and a larger batch has more users in each remote task.
        self._serve_near, self._options = serve, options | {"width": 1}
        self._by_node: dict[Database, Batcher[Job, Result]] = {}

    def lane(self, user_ids: Sequence[str]) -> Batcher[Job, Result]:
        if self._database.backend.shards is None or len(user_ids) != 1:
            return self
        near = self._database.near(user_ids[0])
        if near not in self._by_node:
            self._by_node[near] = Batcher(partial(self._serve_near, near), **self._options)
        return self._by_node[near]

    def __len__(self) -> int:
        return super().__len__() + sum(map(len, self._by_node.values()))

    def expire(self) -> None:
        super().expire()
        for lane in self._by_node.values():
            lane.expire()

    async def drain(self) -> None:
        await asyncio.gather(super().drain(), *(lane.drain() for lane in self._by_node.values()))
