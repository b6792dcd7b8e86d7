"""The one write path: every change to a user's rows goes through here, in a shared transaction."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from prudent.errors import PrudentError, UnavailableError
from prudent.scoring.batcher import Batcher
from prudent.scoring.catalog import Catalog, LiveGame
from prudent.scoring.folding import Bookmarks
from prudent.scoring.ledger import Ledger
from prudent.store.backends.database import Database
from prudent.store.backends.session import Session

T = TypeVar("T")
Touch = tuple[str, str | None]  # a user id, and the id of an observation or decision if the caller gave one


class _Write(NamedTuple):
    game: str
    touches: Sequence[Touch]
    apply: Callable[..., Awaitable[Any]]
    arguments: tuple[Any, ...]


class Writer:
    def __init__(self, database: Database, catalog: Catalog, bookmarks: Bookmarks, *, limit: int) -> None:
        self._database = database
        self._catalog = catalog
        self._bookmarks = bookmarks
        self.queue = Batcher[_Write, Any](
            self._commit, limit=limit, patience=database.backend.timeout * 2, width=database.backend.writers
        )
        self.on_commit: Callable[[int], None] | None = None

    def submit(
        self, game: str, touches: Sequence[Touch], apply: Callable[..., Awaitable[T]], *arguments: Any
    ) -> Awaitable[T]:
        """Run `apply(ledger, game, *arguments)` with the touched rows held. Answers once that is durable."""
        users = [user_id for user_id, _ in touches]
        return self.queue.submit(_Write(game, touches, apply, arguments), len(users) or 1, users)

    async def _commit(self, writes: list[_Write]) -> list[Any]:
        results = await self._database.write(lambda session: self._apply(session, writes))
        if self.on_commit:
            self.on_commit(len(writes))
        return results

    async def _apply(self, session: Session, writes: list[_Write]) -> list[Any]:
        games = await self._catalog.current(session)
        involved: dict[int, LiveGame] = {}
        users, ids = set(), set()
        for write in writes:
            if game := games.get(write.game):
                involved[game.id] = game
                for user_id, row_id in write.touches:
                    users.add((game.id, user_id))
                    if row_id is not None:
                        ids.add((game.id, user_id, row_id))
        ledger = Ledger(session, involved, self._bookmarks)
        await ledger.load(users, ids)
        results = []
        for write in writes:
            try:
                results.append(await write.apply(ledger, games[write.game], *write.arguments))
            except UnavailableError:
                raise
            except PrudentError as refusal:
                results.append(refusal)
        await ledger.store()
        return results
