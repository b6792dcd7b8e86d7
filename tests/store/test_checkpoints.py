from contextlib import closing

import apsw
import pytest

from prudent.core.game import BANKING
from prudent.schemas.requests import NewObservation
from prudent.store.backends import checkpoints
from tests.scoring.playing import play


@pytest.mark.parametrize("long_read", [False, True])
def test_the_wal_stops_growing(tmp_path, monkeypatch, long_read):
    monkeypatch.setattr(checkpoints, "USUAL_PAGES", 40)
    monkeypatch.setattr(checkpoints, "MOST_PAGES", 120)

    async def pages_after(service, name, writes):
        for n in range(writes):
            await service.record(name, f"u{n}", NewObservation(response="accept", offer="safe"))
        return (tmp_path / "prudent.db-wal").stat().st_size // 4096

    async def scenario(service, name, _):
        await service.put_game(name, BANKING)
        held = 0
        if long_read:
            with closing(apsw.Connection(str(tmp_path / "prudent.db"))) as reader:
                reader.execute("BEGIN; SELECT count(*) FROM profiles").fetchall()
                held = await pages_after(service, name, 100)
                assert held > 300
        assert await pages_after(service, name, 500) < held + 300  # each write adds three or more

    play(f"sqlite:///{tmp_path}/prudent.db", scenario)
