"""Prudent: online confidence scoring. The client loads on first use, so that the command starts at once."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from prudent.errors import (
    AccessError,
    ConflictError,
    InvalidError,
    NotFoundError,
    PrudentError,
    UnavailableError,
)

if TYPE_CHECKING:
    from prudent.client import AsyncClient, Client
    from prudent.core.game import Game
    from prudent.schemas.replies import Recommendation

__all__ = [
    "AccessError",
    "AsyncClient",
    "Client",
    "ConflictError",
    "Game",
    "InvalidError",
    "NotFoundError",
    "PrudentError",
    "Recommendation",
    "UnavailableError",
]

__version__ = "0.2.0"

DEFAULT_URL = "http://127.0.0.1:8000"

_HOMES = {
    "AsyncClient": "client",
    "Client": "client",
    "Game": "core.game",
    "Recommendation": "schemas.replies",
}

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'prudent' has no attribute {name!r}")
        return getattr(import_module(f"prudent.{_HOMES[name]}"), name)
