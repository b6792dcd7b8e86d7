import time

import pytest

from prudent.core.fields import DAY
from prudent.store import rows


class Clock:
    """Stands still, but for a microsecond at each look, until it is moved on."""

    def __init__(self):
        self.now = time.time_ns() // 1000 + DAY // 1000

    def time_ns(self):
        self.now += 1
        return self.now * 1000

    def advance(self, days):
        self.now += round(days * DAY)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(rows, "time", clock := Clock())
    return clock
