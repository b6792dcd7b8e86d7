"""A database of each released schema still opens, whole.

For each version, `versions/` holds a SQLite dump, a PostgreSQL dump, and the replies that its release gave.
They never change: a new schema adds its own three files, with `sample.py`.
"""

import json
import sqlite3
from contextlib import closing

import apsw
import pytest
import sqlalchemy as sa

from prudent.store.backends.database import backend_for
from prudent.store.backends.shards import distribute, is_sharded
from prudent.store.schema import migrate, versions
from tests.faults.load import serving
from tests.store.sample import FOLDER
from tests.support.calls import Calls
from tests.support.databases import engine_for, sql
from tests.support.processes import prudent

SAMPLES = sorted({*versions(), *(file.stem for file in FOLDER.glob("*.json"))})


def restore(version, database_url):
    url = sa.make_url(database_url)
    script = (FOLDER / f"{version}.{url.get_backend_name()}.sql").read_text()
    if url.get_backend_name() == "sqlite":
        with closing(sqlite3.connect(url.database)) as connection:
            connection.executescript(script)
    else:
        with engine_for(url).connect() as connection:
            sharded = is_sharded(connection)
            for table in sa.inspect(connection).get_table_names():
                connection.exec_driver_sql(f"DROP TABLE {table}")  # on Citus, a test database starts migrated
            connection.connection.execute(script)
            if sharded:
                distribute(connection)


def within(stored, got):
    """Later releases may add fields, and differ in the last digit of a logarithm."""
    if isinstance(stored, dict):
        return all(key in got and within(value, got[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(got) and all(map(within, stored, got, strict=True))
    return got == pytest.approx(stored, abs=1e-9)


@pytest.mark.parametrize("version", SAMPLES)
def test_a_released_database_opens_whole(version, database_url):
    restore(version, database_url)
    with serving(database_url) as server:
        for path, stored in json.loads((FOLDER / f"{version}.json").read_text()).items():
            assert within(stored, server.http.get(path).json()), path
        settled = Calls(server, "banking").observe("Zoë/1", "cheat", None, id="open")
        assert settled.json()["observation"]["payoff"] == -150
    assert prudent("check", database_url=database_url).returncode == 0


def test_an_upgrade_stops_the_first_release_and_takes_over_its_version(database_url):
    restore("0001", database_url)
    # That release starts every read and write with this.
    assert sql(database_url, "SELECT catalog.version FROM catalog")
    migrate(backend_for(database_url, 30))
    with pytest.raises((sa.exc.DBAPIError, apsw.SQLError), match="version"):
        sql(database_url, "SELECT catalog.version FROM catalog")
    assert not sa.inspect(engine_for(database_url)).has_table("alembic_version")


def test_what_lapsed_before_the_upgrade_stays_released(database_url):
    restore("0001-eventful", database_url)
    with serving(database_url) as server:
        api = Calls(server, "habits")
        assert {d["id"] for d in api.decisions("u", status="lapsed")} == {"lapsed", "unswept"}
        assert api.observe("u", "skip").json()["recommendation"]["exposure"] == 0
        assert api.recommend("Zoë/1")["exposure"] == 150
