"""The marks that keep erased users and their rows from coming back. They are keyed hashes, never ids."""

from collections.abc import Iterable

from prudent.store.backends.session import Lookup, Session
from prudent.store.tables import erasures

_BY_DIGEST = Lookup(erasures, ("digest",))


async def find(session: Session, digests: Iterable[str]) -> dict[str, int]:
    """When each of those that have a mark was erased."""
    return dict(await session.find(_BY_DIGEST, [(digest,) for digest in digests]))


def mark(session: Session, digests: Iterable[str], now: int) -> None:
    session.insert(erasures, [(digest, now) for digest in sorted(set(digests))], updating=("erased_at",))
