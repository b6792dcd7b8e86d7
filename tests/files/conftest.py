from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import pytest

from prudent.core.game import BANKING
from prudent.files.checked import check_file
from prudent.files.flags import Reading

NOW = datetime(2026, 12, 1, tzinfo=UTC)


class Row(NamedTuple):
    line: int
    user_id: str
    id: str
    response: str
    offer: str | None
    payoff: float | None
    observed_at: datetime | None
    stake: float | None
    offered_at: datetime | None
    probability: float | None
    features: dict | None


@pytest.fixture
def load(tmp_path):
    """A file's rows as they would be sent, its summary and its faults."""

    def load(content, game=BANKING, **flags):
        path = content
        if not isinstance(content, Path):
            path = tmp_path / "history"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        with check_file(path, game, Reading(**flags), NOW) as file:
            sent = file.observations("line", "FROM in_order")
            rows = [Row(line, *(getattr(row, name) for name in Row._fields[1:])) for line, row in sent]
            return rows, file.summary, list(file.faults())

    return load


@pytest.fixture
def read(load):
    """The rows without their line numbers."""
    return lambda content, **flags: [row._replace(line=0) for row in load(content, **flags)[0]]
