"""The database fails under a running service."""

import shutil
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest

from tests.faults.load import Load
from tests.faults.machine import LONG, UNPRIVILEGED, SmallDisk, unprivileged_folder
from tests.faults.verdict import assert_nothing_lost
from tests.support.calls import Calls
from tests.support.databases import engine_for, sql
from tests.support.processes import Server, wait_until

CONNECTIONS = 8  # of a worker, as documented


def probes(server):
    return server.http.get("/healthz").status_code, server.http.get("/readyz").status_code


def test_postgres_restarts_and_crashes(postgres):
    with Server(postgres.new_database()) as server:
        with Load(server.url) as load:
            for mode in ["fast", "immediate"] * (10 if LONG else 1):
                with postgres.stopped(mode):
                    load.wait_for_refusals()
                    assert probes(server) == (200, 503)
                load.wait_for_writes()
        assert_nothing_lost(server, load)


def test_postgres_drops_connections(postgres):
    with Server(postgres.new_database()) as server:
        with Load(server.url) as load:
            for _ in range(200 if LONG else 10):
                wait_until(postgres.drop_connections)  # it may not have reconnected yet
                load.wait_for_writes(50)
        assert_nothing_lost(server, load)


def test_postgres_hangs(postgres):
    with Server(postgres.new_database()) as server:
        with Load(server.url) as load, postgres.frozen():
            for _ in range(10 if LONG else 1):
                load.wait_for_refusals()
            assert probes(server) == (200, 503)
        assert_nothing_lost(server, load)


@contextmanager
def standby_away(postgres, url):
    with postgres.configured("synchronous_standby_names", "absent"):
        yield


@contextmanager
def table_locked(postgres, url):
    with engine_for(url).connect() as intruder:
        intruder.exec_driver_sql("BEGIN; LOCK TABLE profiles")
        yield


@pytest.mark.parametrize("fault", [standby_away, table_locked])
def test_waiting_backends_are_ended_and_not_left_behind(postgres, fault):
    url = postgres.new_database()
    with Server(url, database_timeout=0.3) as server:
        with Load(server.url) as load, fault(postgres, url):
            counts, end = [], time.monotonic() + (30 if LONG else 4)
            while time.monotonic() < end:
                counts.append(postgres.connections(url))
                time.sleep(0.1)
        assert load.outcomes[503]
        assert 0 < max(counts) <= CONNECTIONS
        assert_nothing_lost(server, load)


def test_a_write_that_no_standby_has_is_not_acknowledged_on_a_retry(postgres):
    # A commit whose wait is cancelled stays on the primary, where the retry finds it.
    url = postgres.new_database()
    with Server(url, database_timeout=0.5) as server:
        api = Calls(server, "banking")
        with standby_away(postgres, url):
            wait_until(lambda: api.observe("other", "skip").status_code == 503)
            assert [api.observe("u", "cheat", id="1").status_code for _ in range(3)] == [503] * 3
        wait_until(lambda: api.observe("u", "cheat", id="1").is_success)
        assert len(api.history("u")) == 1


def test_a_standby_is_not_ready_until_it_is_promoted(postgres):
    with Server(postgres.new_database()) as server:
        with postgres.as_standby():
            wait_until(lambda: server.http.get("/v1/games").is_success)
            assert probes(server) == (200, 503)
        wait_until(server.is_ready)
        assert Calls(server, "banking").observe("u", "skip").status_code == 201


def test_sqlite_is_locked_for_ten_seconds(tmp_path):
    with Server(f"sqlite:///{tmp_path}/prudent.db") as server:
        with (
            Load(server.url) as load,
            closing(sqlite3.connect(tmp_path / "prudent.db", timeout=60)) as intruder,
        ):
            intruder.execute("BEGIN IMMEDIATE")
            time.sleep(10)
            assert server.http.get("/v1/games/banking/users/user-1/recommendation").status_code == 200
            assert load.outcomes[503]
        assert_nothing_lost(server, load)


@pytest.fixture
def disk():
    with unprivileged_folder() as folder, SmallDisk(folder) as disk:
        yield disk


def fill_under_load(disk, database_url):
    with Server(database_url) as server:
        with Load(server.url) as load:
            for _ in range(5 if LONG else 1):
                with disk.full():
                    load.wait_for_refusals()
                    assert server.http.get("/v1/games/banking/users/user-1/recommendation").status_code == 200
                load.wait_for_writes()
        assert_nothing_lost(server, load)


def test_the_disk_fills_under_sqlite(disk):
    fill_under_load(disk, f"sqlite:///{disk.folder}/prudent.db")


def test_the_disk_fills_under_postgres(disk, postgres):
    # The tables' disk. PostgreSQL answers a full WAL disk with a crash, which is tested above.
    (tables := disk.folder / "tables").mkdir()
    if UNPRIVILEGED:
        shutil.chown(tables, **UNPRIVILEGED)
    sql(postgres.url, f"CREATE TABLESPACE small LOCATION '{tables}'")
    url = postgres.new_database("TABLESPACE small")
    try:
        fill_under_load(disk, url)
    finally:
        sql(postgres.url, f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
        sql(postgres.url, "DROP TABLESPACE small")
