"""Prudent: online confidence scoring. The client loads on first use, so that the command starts at once."""

from prudent.errors import (
    AccessError,
    ConflictError,
    InvalidError,
    NotFoundError,
    PrudentError,
    UnavailableError,
)
lazy from prudent.client import AsyncClient, Client
lazy from prudent.core.game import Game
lazy from prudent.schemas.replies import Recommendation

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
