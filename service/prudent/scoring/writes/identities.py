"""The ids that a write may use."""

from secrets import token_hex

from prudent.errors import ConflictError, InvalidError, quoted
from prudent.schemas.values import BROKEN_IDS
from prudent.scoring.engine.ledger import Ledger
from prudent.store.rows import Profile


def new_id() -> str:
    return token_hex(16)


def refuse_broken(user_id: str) -> None:
    if user_id in BROKEN_IDS:
        raise InvalidError(
            "invalid_field",
            f"user_id: {quoted(user_id)} is what a missing id turns into. Send the user's real id",
            field="user_id",
        )


def refuse_erased(ledger: Ledger, profile: Profile, row_id: str | None, dated: int) -> None:
    """An erasure lasts, against retries of what it erased and against rows dated before it."""
    if profile.erased_at and (
        dated < profile.erased_at or (profile.game_id, profile.user_id, row_id) in ledger.erased_ids
    ):
        raise ConflictError(
            "user_erased", "This dates from before the user was erased, so it was not stored", field="user_id"
        )
