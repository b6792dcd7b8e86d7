"""How to read a history file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reading:
    """The flags of `prudent import`, which docs/import-export.md describes."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's name for each of `columns.ROLES`. An empty name means that it has none."""
    features: Mapping[str, str] = field(default_factory=dict)
    """The same for the game's features."""
    ignored: Sequence[str] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    """The game's response or offer for each of the file's own words."""
    date_format: str | None = None
    timezone: str = "UTC"
    decimal: str | None = None
    signs: str | None = None
    number_ids: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    skip_bad_rows: bool = False
