"""The errors that the service answers with and the client raises."""

from collections.abc import Sequence

lazy from pydantic import ValidationError

_UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")


class PrudentError(Exception):
    """A failure with a stable `code` and a sentence for people."""

    status = 500

    def __init__(
        self,
        code: str,
        detail: str,
        *,
        status: int | None = None,
        field: str | None = None,
        row: int | None = None,
        choices: Sequence[str] | None = None,
    ) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.status = status or self.status
        self.field = field
        self.row = row
        self.choices = None if choices is None else list(choices)

    def __str__(self) -> str:
        return self.detail


class InvalidError(PrudentError):
    """The input is malformed or past a limit. Nothing was stored."""

    status = 422


class AccessError(PrudentError):
    """The key is missing, unknown or not allowed to do this."""

    status = 403


class NotFoundError(PrudentError):
    """There is no such game, user, observation or decision."""

    status = 404


class ConflictError(PrudentError):
    """The request contradicts what is stored. Nothing was changed."""

    status = 409


class UnavailableError(PrudentError):
    """The service or its database cannot answer now. Retrying with the same id is safe."""

    status = 503


def quoted(text: str) -> str:
    """A caller's text, made short and printable for a message."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def from_validation(error: ValidationError) -> InvalidError:
    """Name the first few faults that pydantic found, each with its place."""
    if error.error_count() > 1000:  # listing them all would take long
        return InvalidError("invalid_field", f"{error.error_count():,} fields are unknown or invalid")
    faults = error.errors(include_url=False, include_input=False, include_context=False)
    # A misspelt field also makes the real one missing, and the spelling is the cause.
    faults.sort(key=lambda fault: fault["type"] not in _UNKNOWN)
    first = faults[0]
    if first["type"] == "json_invalid":
        return InvalidError("invalid_json", first["msg"], status=400)
    sentences = []
    for fault in faults[:3]:
        place = "".join(f"[{p}]" if isinstance(p, int) else f".{p[:80]}" for p in fault["loc"]).lstrip(".")
        message = "Unknown field" if fault["type"] in _UNKNOWN else fault["msg"]
        message = message.removeprefix("Value error, ")[:300]
        sentences.append(f"{place}: {message}" if place else message)
    return InvalidError(
        "unknown_field" if first["type"] in _UNKNOWN else "invalid_field",
        "; ".join(sentences),
        field=".".join(part[:80] for part in first["loc"] if isinstance(part, str)) or None,
        row=next((part for part in first["loc"] if isinstance(part, int)), None),
    )
