from typing import get_args

from prudent.core.game import BANKING
from prudent.schemas.requests import UserFilter, UserObservation
from prudent.scoring.reads import listings
from prudent.store import bulk_log, game_scans, population
from tests.scoring.playing import play


async def everything(session, game):
    return (
        await listings.users(session, game, UserFilter(sort="balance", limit=7)),
        sorted(await population.groups(session, game.id, game.revision, 0)),
        [await population.ranked(session, game.id, name, 1, 5) for name in get_args(population.Ranking)],
        await bulk_log.size(session, game.id),
    )


def test_a_large_game_is_scanned_to_the_same_effect_beside_others(database_url, monkeypatch):
    async def scenario(service, name, draw):
        await service.put_game(name, BANKING)
        rows = [
            UserObservation(user_id=n % 20, offer="normal", response=draw.choice(BANKING.responses))
            for n in range(300)
        ]
        await service.record_batch(name, rows)
        by_key = await service.read(name, everything)
        assert by_key[-1] == (20, 300)
        with monkeypatch.context() as patch:
            patch.setattr(game_scans, "MANY", 3)
            assert await service.read(name, everything) == by_key

    play(database_url, scenario, seeds=2)
