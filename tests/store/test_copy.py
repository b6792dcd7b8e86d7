import json
import subprocess
import time

import pytest
import sqlalchemy as sa

from tests.faults.load import serving
from tests.store.sample import all_replies, fill
from tests.store.test_versions import restore
from tests.support.calls import Calls
from tests.support.databases import empty_database, engine_for, sql
from tests.support.processes import PRUDENT, environment, prudent, wait_until


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """The URL of a database that no test changes, and its replies."""
    with serving(f"sqlite:///{tmp_path_factory.mktemp('sample')}/prudent.db") as server:
        fill(server)
        return server.database_url, all_replies(server)


def contents(url):
    """Of the tables that the database really has, whatever the code declares."""
    names = sa.inspect(engine_for(url)).get_table_names()
    return {name: set(map(tuple, sql(url, f"SELECT * FROM {name}"))) for name in names}


def copy(source, target):
    return prudent("copy", "--from", source, "--to", target, "--json")


def test_every_table_goes_there_and_back(sample, database_url, tmp_path):
    source, replies = sample
    everything, back = contents(source), f"sqlite:///{tmp_path}/back.db"
    assert [name for name, rows in everything.items() if not rows] == [], "Add these to the sample"
    counts = json.loads(copy(source, database_url).stdout)["tables"]
    assert counts == {name: len(rows) for name, rows in everything.items() if name != "prudent_version"}
    assert copy(database_url, back).returncode == 0
    assert contents(database_url) == contents(back) == everything
    with serving(database_url) as server:
        assert all_replies(server) == replies
        settled = Calls(server, "banking").observe("Zoë/1", "cheat", None, id="open")
        assert settled.json()["observation"]["payoff"] == -150


def test_a_target_that_holds_data_is_left_as_it_is(sample, database_url):
    with serving(database_url) as server:
        Calls(server, "banking").observe("u", "skip")
    before = contents(database_url)
    assert "holds data" in copy(sample[0], database_url).stderr
    assert contents(database_url) == before


def test_a_target_of_an_older_release_is_not_upgraded(sample, database_url):
    restore("0001", database_url)
    before = contents(database_url)
    assert copy(sample[0], database_url).returncode == 1
    assert contents(database_url) == before


def test_a_copy_that_differs_is_not_kept(sample, tmp_path):
    target = f"sqlite:///{tmp_path}/target.db"
    prudent("migrate", database_url=target)
    sql(target, "CREATE TRIGGER t AFTER INSERT ON decisions BEGIN UPDATE decisions SET stake = 1; END")
    before = contents(target)
    assert "decisions differs" in copy(sample[0], target).stderr
    assert contents(target) == before


def test_a_killed_copy_leaves_nothing_and_the_next_takes_one_moment(tmp_path):
    with serving(f"sqlite:///{tmp_path}/source.db") as server, empty_database("postgres", tmp_path) as target:
        api = Calls(server, "banking")
        api.batch([{"user_id": str(n), "response": "skip", "offer": "safe"} for n in range(10_000)])
        command = [PRUDENT, "copy", "--from", server.database_url, "--to", target]
        prudent("migrate", database_url=target)
        before = contents(target)
        written = (
            "SELECT 1 FROM pg_locks WHERE relation = 'observations'::regclass AND mode = 'RowExclusiveLock'"
        )
        with subprocess.Popen(command, env=environment()) as copying:
            wait_until(lambda: sql(target, written))
            copying.kill()
        assert contents(target) == before
        with subprocess.Popen(command, env=environment()) as copying:
            while copying.poll() is None:
                api.observe("9999", "accept").raise_for_status()
                time.sleep(0.01)
        assert copying.returncode == 0
        assert sql(target, "SELECT count(*) FROM profiles") == [(10_000,)]
        assert prudent("check", database_url=target).returncode == 0
