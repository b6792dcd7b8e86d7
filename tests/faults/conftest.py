import sys

import pytest

from tests.faults.machine import unprivileged_folder
from tests.faults.postgres import Postgres
from tests.support.databases import KINDS


def pytest_runtest_setup():
    if sys.platform != "linux":
        pytest.skip("The fault suite needs Linux")


@pytest.fixture(scope="session")
def postgres():
    with unprivileged_folder() as folder, Postgres(folder) as server:
        yield server


@pytest.fixture(params=KINDS)
def own_database(request, tmp_path):
    """The URL of an empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/prudent.db"
    return request.getfixturevalue("postgres").new_database()
