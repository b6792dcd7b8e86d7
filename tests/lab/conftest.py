import pytest

from prudent.lab import boosting, candidates


@pytest.fixture(autouse=True)
def small_fits(monkeypatch):
    monkeypatch.setattr(candidates, "FIT_SAMPLE", 6000)
    monkeypatch.setattr(boosting, "sample_size", lambda game: 6000 if len(game.responses) < 4 else 1000)
