"""Making, listing and revoking keys."""

import secrets
from hashlib import sha256

import orjson

from prudent.core.fields import NEVER
from prudent.errors import ConflictError, NotFoundError, quoted
from prudent.schemas.keys import CreatedKey, Key, NewKey
from prudent.schemas.replies import Page
from prudent.schemas.requests import Paging
from prudent.schemas.values import to_time
from prudent.scoring.engine.catalog import Caller, Games
from prudent.scoring.reads import cursors
from prudent.store import catalog, events, keys
from prudent.store.backends.session import Session
from prudent.store.rows import KeyRow, clock

# Tells a stored key from any other text, for the gate and for scanners of leaked secrets.
PREFIX = "prudent_"
MAX_KEYS = 1000  # that work; every worker holds them all


def digest_of(key: bytes) -> str:
    """A key has 256 random bits, so it needs no salt and no slow hash."""
    return sha256(key).hexdigest()


async def create(session: Session, current: Games, caller: Caller, sent: NewKey) -> CreatedKey:
    if any(other.name == sent.name for other in current.callers.values()):
        raise ConflictError(
            "key_exists", f"There is a key {quoted(sent.name)}. Revoke it, or use another name", field="name"
        )
    if len(current.callers) >= MAX_KEYS:
        raise ConflictError("too_many_keys", f"A service has at most {MAX_KEYS} keys. Revoke some")
    secret = PREFIX + secrets.token_hex(32)
    games = sent.games and orjson.dumps(sorted(set(sent.games))).decode()
    row = KeyRow(digest_of(secret.encode()), sent.name, sent.role, clock(), NEVER, games or None)
    keys.add(session, row)
    catalog.note_change(session)
    key = _shown(row)
    event = events.draft("key_created", None, caller.name, name=key.name, role=key.role, games=key.games)
    await events.append(session, [event])
    return CreatedKey(**vars(key), key=secret)


async def revoke(session: Session, current: Games, caller: Caller, name: str) -> None:
    """Revoking a key again changes nothing."""
    named = [row for row in await keys.every(session) if row.name == name]
    if not named:
        raise NotFoundError("unknown_key_name", f"There is no key {quoted(name)}", field="name")
    for row in named:
        if row.revoked_at == NEVER:
            keys.revoke(session, row.digest, clock())
            catalog.note_change(session)
            await events.append(session, [events.draft("key_revoked", None, caller.name, name=name)])


async def listed(session: Session, paging: Paging) -> Page[Key]:
    def place(row: KeyRow) -> tuple[str, int]:
        return row.name, row.created_at

    after = tuple(cursors.decode(paging.cursor, "keys", ["", 0]))
    rows = sorted((row for row in await keys.every(session) if place(row) > after), key=place)
    return await cursors.page(rows, paging.limit, "keys", place, _shown)


def _shown(row: KeyRow) -> Key:
    revoked_at = None if row.revoked_at == NEVER else to_time(row.revoked_at)
    games = None if row.games is None else orjson.loads(row.games)
    return Key(row.name, row.role, games, to_time(row.created_at), revoked_at)  # type: ignore[arg-type]
