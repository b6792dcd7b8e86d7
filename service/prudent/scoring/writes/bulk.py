"""Recording a batch that comes as columns.

The whole logs of new users, in order, need nothing that is stored, so they are priced and folded
a column at a time. Any other batch, and any with a fault, goes row by row.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, groupby, islice, repeat
from operator import gt
from typing import Any

import numpy as np
import orjson
from pydantic import TypeAdapter, ValidationError

from prudent.core import evidence
from prudent.core.fields import Name
from prudent.errors import InvalidError, PrudentError, from_validation
from prudent.pace import Pace, slices
from prudent.schemas.bulk_log import NewColumns, as_observation
from prudent.schemas.replies import BatchCounts
from prudent.schemas.values import check_user_id
from prudent.scoring.engine.catalog import SYSTEM, Caller
from prudent.scoring.engine.ledger import Ledger
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.engine.writer import Writer
from prudent.scoring.writes import record
from prudent.scoring.writes.identities import refuse_broken
from prudent.store.rows import UNKNOWN, ObservationRow, Profile

# Rows dealt with at a time, in under a millisecond.
STEP = 500
Table = dict[str, Sequence[Any]]
_check_name = TypeAdapter[str](Name).validate_python


async def record_columns(writer: Writer, name: str, sent: NewColumns, caller: Caller = SYSTEM) -> BatchCounts:
    """The same as `record.record_batch`."""
    given = {field: column for field, column in sent if column is not None}
    if uneven := [field for field, column in given.items() if len(column) != len(sent.user_id)]:
        raise InvalidError("invalid_field", f"{uneven[0]}: Should be as long as user_id", field=uneven[0])
    users = [(user_id, None, None) for user_id in dict.fromkeys(sent.user_id)]
    if await writer.submit(name, users, _start_logs, given, caller=caller):
        return BatchCounts(len(sent.id), 0, 0)
    batch = []
    async for rows in slices(list(zip(*given.values(), strict=True)), STEP // 5):
        for row in rows:
            try:
                batch.append(as_observation(dict(zip(given, row, strict=True))))
            except ValidationError as invalid:
                error = from_validation(invalid)
                error.row = len(batch)
                raise error from None
    touches = [(row.user_id, row.id, row.features) for row in batch]
    return await writer.submit(name, touches, record.record_batch, batch, caller=caller)


async def _start_logs(ledger: Ledger, game: LiveGame, sent: Table) -> bool:
    """False if it has changed nothing, because the batch has to go row by row."""
    # These make each row's effect depend on the one before.
    if game.budgets or game.trial_since or game.has_context:
        return False
    lengths = Counter(sent["user_id"])
    if sum(1 for _ in groupby(sent["user_id"])) != len(lengths) or any(
        k[1] in lengths for k in ledger.named_ids
    ):
        return False
    parts, part, start, pace = [], [], 0, Pace()
    try:
        for user_id, end in zip(lengths, accumulate(lengths.values()), strict=True):
            refuse_broken(check_user_id(user_id))
            part.append(profile := ledger.profiles[game.id, user_id])
            if profile.arrivals or profile.erased_at:
                return False
            if end - start >= STEP or end == len(sent["id"]):
                columns = {field: column[start:end] for field, column in sent.items()}
                parts.append((part, _table(ledger, game, columns)))
                part, start = [], end
                if pace.is_due():
                    await pace.rest()
    except PrudentError, ValueError:
        return False
    for profiles, table in parts:
        _add(ledger, game, profiles, [lengths[profile.user_id] for profile in profiles], table)
        await ledger.send_ahead()
        await pace.rest()
    return True


def _table(ledger: Ledger, game: LiveGame, sent: Table) -> Table:
    """Some users' rows as they will be stored. Raises unless they are all good, and in order."""
    users, absent = sent["user_id"], [None] * len(sent["id"])
    observed_at = sent.get("observed_at") or [ledger.now] * len(users)
    if None in observed_at or max(observed_at) > ledger.now + record.AHEAD:
        raise ValueError
    offered_at = [
        b if a is None else a for a, b in zip(sent.get("offered_at", absent), observed_at, strict=True)
    ]
    back = (users[i] == users[i + 1] for i in np.flatnonzero(np.diff(observed_at) < 0).tolist())
    if (
        any(back)
        or any(map(gt, offered_at, observed_at, strict=True))
        or len({*zip(users, sent["id"], strict=True)}) < len(users)
    ):
        raise ValueError

    @cache
    def priced(response: str, offer: str | None, payoff: float | None, stake: float) -> tuple[Any, ...]:
        learn_only = offer is None and payoff is None
        return record.priced(ledger, game, game.revision, response, offer, payoff, stake, learn_only)

    def stored(values: Any) -> str | None:
        checked = game.features.check(values)
        return None if checked is None else orjson.dumps(checked).decode()

    offers, stakes = sent.get("offer", absent), [stake or 1.0 for stake in sent.get("stake", absent)]
    if any(offer and offer != _check_name(offer) for offer in set(offers)):
        raise ValueError
    outcomes = map(priced, sent["response"], offers, sent.get("payoff", absent), stakes, strict=True)
    return {
        **dict(zip(("response", "offer", "payoff"), zip(*outcomes, strict=True), strict=True)),
        "user_id": users,
        "id": sent["id"],
        "stake": stakes,
        "offered_at": offered_at,
        "observed_at": observed_at,
        "probability": [chance or UNKNOWN for chance in sent.get("probability", absent)],
        "features": list(map(stored, sent["features"])) if "features" in sent else absent,
    }


def _add(ledger: Ledger, game: LiveGame, profiles: list[Profile], lengths: list[int], table: Table) -> None:
    chances = np.empty(len(table["id"]))
    outcomes = evidence.Columns(*(table[field] for field in evidence.Columns._fields))
    evidence.fold_each(game.scorer, profiles, lengths, outcomes, chances)
    shared = {"game_id": game.id, "revision": game.revision, "recorded_at": ledger.now, "actor": ledger.actor}
    shared |= {"arrival": 0, "void": False, "replaced": None, "by_id": True}
    columns = table | {"forecast": chances.tolist()} | {field: repeat(same) for field, same in shared.items()}
    rows = map(ObservationRow, *(columns[field] for field in ObservationRow.__struct_fields__), strict=False)
    for profile, length in zip(profiles, lengths, strict=True):
        ledger.start_log(game, profile, list(islice(rows, length)))
