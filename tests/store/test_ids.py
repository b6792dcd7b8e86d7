"""An id is found again however long its log, although SQLite indexes only the ids of long ones."""

from prudent.core.game import BANKING
from prudent.schemas.bulk_log import NewColumns
from prudent.schemas.requests import NewDecision, UserObservation
from prudent.scoring.writes import bulk
from prudent.store import log
from prudent.store.backends.session import _find
from prudent.store.backends.sqlite_session import SQLiteSession
from tests.scoring.playing import play
from tests.support.databases import empty_database, engine_for
from tests.support.processes import prudent


def rows(user_id, numbers):
    return [UserObservation(user_id=user_id, id=n, response="skip", offer="safe") for n in numbers]


async def assert_all_known(service, name, user_id, count):
    again = await service.record_batch(name, rows(user_id, range(count)))
    assert (again.created, again.duplicates) == (0, count)


def test_a_repeat_is_known_as_a_log_grows_by_any_steps(database_url):
    async def scenario(service, name, draw):
        await service.put_game(name, BANKING)
        count = draw.choice([1, log.SHORT_LOG - 1, log.SHORT_LOG, log.SHORT_LOG + 1])
        ids = [str(n) for n in range(count)]
        first = NewColumns(user_id=["u"] * count, id=ids, response=["skip"] * count, offer=["safe"] * count)
        await bulk.record_columns(service.writer, name, first)
        while count < log.SHORT_LOG + 10:
            await assert_all_known(service, name, "u", count)
            await service.decide(name, "u", NewDecision())
            await assert_all_known(service, name, "u", count)
            await service.record_batch(name, rows("u", range(count, count := count + draw.randint(1, 7))))
        await assert_all_known(service, name, "u", count)

    play(database_url, scenario, seeds=12)


def test_a_log_may_outgrow_its_shortness_in_a_copy(database_url, tmp_path):
    async def grow(service, name, count):
        await service.put_game(name, BANKING)
        await service.record_batch(name, rows("u", range(count)))

    first, last = (f"sqlite:///{tmp_path}/{name}.db" for name in ("first", "last"))
    play(first, lambda service, name, _: grow(service, name, 5))
    prudent("copy", "--from", first, "--to", database_url).check_returncode()
    play(database_url, lambda service, name, _: grow(service, name, 50))
    prudent("copy", "--from", database_url, "--to", last).check_returncode()
    play(last, lambda service, name, _: assert_all_known(service, name, "u", 50))


def test_sqlite_does_not_look_through_a_long_log(tmp_path):
    with empty_database("sqlite", tmp_path) as url:
        prudent("migrate", database_url=url).check_returncode()
        with engine_for(url).connect() as connection:
            query = f"EXPLAIN QUERY PLAN {_find(SQLiteSession, log._BY_ID, 1)}"
            assert "observations_by_id" in str(connection.exec_driver_sql(query, (1, "u", "a")).all())
