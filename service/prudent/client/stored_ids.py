"""Comparing a history file's ids with those that the service holds, before any row is sent."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

from pydantic import TypeAdapter

from prudent.client import Client
from prudent.errors import AccessError, quoted
from prudent.files.checked import CheckedFile
from prudent.files.scratch import unreadable
from prudent.schemas.repeats import awaits_outcome, repeat_conflict, settlement_conflict
from prudent.schemas.replies import Observation

# Asking for one user's history takes about as long as this many rows of the whole log.
ROWS_PER_REQUEST = 100
# So many rows that are all stored already are the same file again, and no coincidence.
SAME_FILE = 5

_CONTEXT = {"stake", "offered_at", "probability", "features"}
_observation = TypeAdapter(Observation)


@dataclass
class Held:
    """The rows that are stored already, and so are not sent."""

    rows: int = 0
    bare: int = 0
    """Those of them that are stored with no stake, offer time, probability or features, and stay so."""


def check(client: Client, game: str, file: CheckedFile) -> Held:
    """Drop the rows that the service holds, each as a bad row if its id is held with other content."""
    columns, scratch = file.columns, file.scratch
    # An id that is derived from all of a row's content cannot conflict, so such a file costs nothing here.
    partly = columns.order_number or _CONTEXT & file.fields.keys()
    if not (partly or file.summary.ids["column"]):
        return Held()
    users = f"SELECT DISTINCT user_id FROM rows WHERE {'true' if partly else 'own_id'}"
    observations = _stored(file, users, partial(client.log, game), partial(client.history, game))
    decisions = _stored(file, users, partial(client.decisions, game), partial(client.decisions, game))
    items = chain(
        ((o.user_id, o.id, _observation.dump_json(o).decode()) for o in observations),
        ((d.user_id, d.id, None, d.status, d.offer) for d in decisions),
    )
    scratch.add("stored", items, **dict.fromkeys(("user_id", "id", "item", "status", "decided"), "VARCHAR"))
    if not scratch.one("FROM stored LIMIT 1"):
        return Held()
    by_id = """SELECT user_id, id, max(item) AS item, max(status) AS status, max(decided) AS decided
        FROM stored GROUP BY ALL"""
    met = file.observations(
        "line, own_id, item, status, decided", f"FROM rows JOIN ({by_id}) USING (user_id, id)"
    )
    held, alike = Held(), 0

    def unsent() -> Iterator[tuple[int, str | None]]:
        nonlocal alike
        for line, own_id, item, status, offer, sent in met:
            alike += not own_id
            if item and not awaits_outcome(stored := _observation.validate_json(item)):
                part = repeat_conflict(stored, sent)
                if not part or (part in _CONTEXT and stored == _without_context(stored)):
                    held.rows += 1
                    held.bare += bool(part)
                    yield line, None
                else:
                    yield line, _fault(sent.id, own_id, f"an observation with another {part}")
            elif part := settlement_conflict(status, offer, sent):
                holder = "a void decision" if part == "id" else "a decision with another offer"
                yield line, _fault(sent.id, own_id, holder)

    file.drop(unsent())
    if (name := columns.order_number) and alike and not alike == file.summary.rows >= SAME_FILE:
        raise unreadable(
            f"{alike:,} of the rows look like stored ones, but {quoted(name)} may tell them apart. "
            f"If they are other events, pass --id-column {quoted(name)}; if the same, --id-column ''"
        )
    file.tally(held.rows)
    return held


def _fault(id: str, own_id: bool, holder: str) -> str:
    cure = "If this is another event, name the file's --id-column"
    if own_id:
        cure = "If the file's ids do not name observations, pass --id-column ''"
    return f"This user's id {quoted(id)} is stored as {holder}. {cure}"


def _without_context(row: Observation) -> Observation:
    return replace(row, stake=1.0, offered_at=row.observed_at, probability=None, features=None)


def _stored[T](
    file: CheckedFile, users: str, of_all: Callable[..., Iterator[T]], of_user: Callable[[str], Iterator[T]]
) -> Iterator[T]:
    """At least what is stored of the file's users: the whole list, unless asking user by user is cheaper."""
    budget = ROWS_PER_REQUEST * file.scratch.one(f"SELECT count(*) FROM ({users})")[0]
    with suppress(AccessError):  # an app key may record, but not read a whole list
        items = of_all(page_size=min(budget + 1, 2000))
        yield from islice(items, budget)
        if next(items, None) is None:
            return
    for (user_id,) in file.scratch.stream(users):
        yield from of_user(user_id)
