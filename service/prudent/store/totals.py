"""Running totals by day, revision and offer, so that a report never reads the log."""

from collections.abc import Mapping
from dataclasses import fields
from operator import attrgetter

from prudent.store.backends.session import Session
from prudent.store.rows import Totals
from prudent.store.tables import totals

TotalsKey = tuple[int, int, int, str]  # game id, days since 1970, revision, and the offer or ""

SUMS = tuple(field.name for field in fields(Totals))
_sums = attrgetter(*SUMS)


def add(session: Session, changes: Mapping[TotalsKey, Totals], stripe: int) -> None:
    """Transactions on different stripes do not wait for each other."""
    session.insert(totals, [(*key, stripe, *_sums(changes[key])) for key in sorted(changes)], adding=SUMS)
