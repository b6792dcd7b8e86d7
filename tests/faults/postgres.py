"""A PostgreSQL server of the suite's own, which a test may crash or freeze."""

import os
import secrets
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.faults.machine import UNPRIVILEGED, children, program
from tests.support.databases import sql
from tests.support.processes import free_port


class Postgres:
    def __init__(self, folder):
        self._programs = Path(program("initdb")).resolve().parent
        self._folder = folder
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        self._run("initdb", "-U", "postgres", "--auth=trust", "--no-sync", "--locale=C", "-E", "UTF8")
        self._start()
        return self

    def __exit__(self, *_):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def new_database(self, options=""):
        name = f"test_{secrets.token_hex(6)}"
        sql(self.url, f"CREATE DATABASE {name} {options}")
        return self.url.removesuffix("postgres") + name

    def drop_connections(self):
        """Returns how many of the service's there were."""
        others = "FROM pg_stat_activity WHERE application_name = 'prudent'"
        return len(sql(self.url, f"SELECT pg_terminate_backend(pid) {others}"))

    def connections(self, database_url):
        """How many the service holds to one database, as the server counts them."""
        ours = "FROM pg_stat_activity WHERE application_name = 'prudent' AND datname = :name"
        return sql(self.url, f"SELECT count(*) {ours}", name=database_url.rpartition("/")[2])[0][0]

    @contextmanager
    def configured(self, setting, value):
        sql(self.url, f"ALTER SYSTEM SET {setting} = '{value}'")
        self._run("pg_ctl", "reload")
        try:
            yield
        finally:
            sql(self.url, f"ALTER SYSTEM RESET {setting}")
            self._run("pg_ctl", "reload")

    @contextmanager
    def as_standby(self):
        with self.stopped("fast"):
            (self._folder / "standby.signal").touch()
        try:
            yield
        finally:
            self._run("pg_ctl", "promote")

    @contextmanager
    def stopped(self, mode):
        """`fast` is a clean shutdown, and `immediate` a crash."""
        self._run("pg_ctl", "stop", "-m", mode)
        try:
            yield
        finally:
            self._start()

    @contextmanager
    def frozen(self):
        """Connections stay open and new ones are accepted, but nothing is answered."""
        postmaster = int((self._folder / "postmaster.pid").read_text().split()[0])
        os.kill(postmaster, signal.SIGSTOP)  # first, so that it starts no more children
        processes = [postmaster, *children(postmaster)]
        try:
            _signal(processes, signal.SIGSTOP)
            yield
        finally:
            _signal(processes, signal.SIGCONT)

    def _start(self):
        self._run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -k {self._folder}")

    def _run(self, name, *arguments):
        command = [self._programs / name, "-D", self._folder, *arguments]
        subprocess.run(command, cwd=self._folder, check=True, stdout=subprocess.DEVNULL, **UNPRIVILEGED)


def _signal(processes, number):
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process, number)
