"""The client's methods for keys."""

from collections.abc import Sequence
from types import NoneType

from pydantic import TypeAdapter, ValidationError

from prudent.client.drivers import paged, single
from prudent.client.parts import several
from prudent.client.protocol import Call
from prudent.errors import ConflictError, InvalidError, PrudentError, from_validation
from prudent.schemas.keys import CreatedKey, Key, KeyName, Role
from prudent.schemas.replies import Page


class KeyMethods:
    """These need an admin key that covers all games."""

    @single
    def create_key(self, name: str, role: Role, *, games: Sequence[str] | None = None) -> Call[CreatedKey]:
        """Make a key for these games, or for all. Its `key` is shown only this once."""

        def explain(error: PrudentError) -> CreatedKey:
            if error.code not in ("key_exists", "key_required"):
                raise error
            detail = "The key may have been made, but its reply was lost. Revoke it, and make it again"
            raise ConflictError("key_exists", detail, field="name") from error

        body = {"name": name, "role": role, "games": None if games is None else several(games)}
        return Call("POST", "/v1/keys", CreatedKey, body=body, recover=explain)

    @paged
    def list_keys(self) -> Call[Page[Key]]:
        """The stored keys by name, revoked ones too."""
        return Call("GET", "/v1/keys", Page[Key])

    @single
    def revoke_key(self, name: str) -> Call[None]:
        """Revoke a key, on every worker at once."""
        try:
            TypeAdapter(KeyName).validate_python(name)  # so it needs no escaping
        except ValidationError as error:
            raise InvalidError("invalid_field", f"name: {from_validation(error)}", field="name") from None
        return Call("DELETE", f"/v1/keys/{name}", NoneType)
