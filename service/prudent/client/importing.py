"""Storing a checked history file through the service."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any

import orjson

from prudent.client import Client
from prudent.client.parts import game_path
from prudent.client.protocol import Call
from prudent.errors import PrudentError
from prudent.files.checked import CheckedFile
from prudent.schemas.replies import BatchCounts
from prudent.schemas.values import MAX_ROWS

Row = tuple[Any, ...]
"""The file's `fields`, of which the user is the first, and then the line."""

# Larger batches are no faster, and keep live requests waiting longer.
BATCH = 5000
IN_FLIGHT = 2


def store(client: Client, game: str, file: CheckedFile, advance: Callable[[float], None]) -> BatchCounts:
    """Send the rows, two batches at a time so that the service never waits, but each user's in order."""
    replies: list[BatchCounts] = []

    def send(rows: list[Row]) -> None:
        body = orjson.dumps(dict(zip(file.fields, zip(*rows, strict=True), strict=False)))
        try:
            replies.append(client._run(Call("POST", game_path(game) + "/columns", BatchCounts, body=body)))
            advance(len(rows))
        except PrudentError as error:
            if error.status == 413 and (half := len(rows) // 2):  # long rows, or a proxy's lower limit
                send(rows[:half])
                send(rows[half:])
                return
            place = "" if error.row is None else f"{file.unit} {rows[error.row][-1]}: "
            stored = sum(reply.created + reply.duplicates for reply in replies)
            error.detail = (
                f"{place}{error}. At least {stored:,} of {file.summary.rows:,} rows are stored; "
                "importing the file again adds only what is missing"
            )
            raise

    with ThreadPoolExecutor(IN_FLIGHT) as senders:
        sending: deque[Future[None]] = deque()
        last_user = None
        for rows in _batches(
            file.scratch.stream(f"SELECT {', '.join(file.fields.values())}, line FROM in_order")
        ):
            while sending and (len(sending) == IN_FLIGHT or rows[0][0] == last_user):
                sending.popleft().result()
            sending.append(senders.submit(send, rows))
            last_user = rows[-1][0]
        for batch in sending:
            batch.result()
    return BatchCounts(*(sum(getattr(r, n) for r in replies) for n in ("created", "duplicates", "erased")))


def _batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    """Whole users where possible, because each batch that is older than a user's latest refolds that user."""
    batch = list(islice(rows, BATCH))
    for row in rows:
        if row[0] == batch[-1][0] and len(batch) < MAX_ROWS:
            batch.append(row)
        else:
            yield batch
            batch = [row, *islice(rows, BATCH - 1)]
    if batch:
        yield batch
