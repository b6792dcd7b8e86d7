"""Starting on platforms that give a process little."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import prudent as package
from prudent import Client, InvalidError, settings
from tests.support.processes import Server, free_port, prudent, wait_until

RECOMMENDATION = "/v1/games/banking/users/u/recommendation"
NOWHERE = "/dev/null/nowhere"  # not even root can make it


def python(code, **variables):
    run = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    return run.stdout.strip()


@pytest.fixture
def at_start(tmp_path, monkeypatch):
    """Has each Python process that the test starts run some code first."""

    def run_first(code):
        (tmp_path / "sitecustomize.py").write_text(code)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    return run_first


def test_the_port_that_kubernetes_injects_is_not_a_setting(monkeypatch):
    monkeypatch.setenv("PRUDENT_PORT", "tcp://10.96.0.7:80")
    assert (settings.load().port, settings.load(port=81).port) == (8000, 81)


def test_workers_start_on_kubernetes_with_no_temporary_folder(tmp_path, at_start):
    at_start(f"import tempfile; tempfile._candidate_tempdir_list = lambda: [{NOWHERE!r}]")
    server = Server(f"sqlite:///{tmp_path}/db", workers=2)
    server.flags = ("--port", str(server.settings["port"]))
    server.settings["port"] = "tcp://10.96.0.7:80"
    with server:
        assert server.http.get(RECOMMENDATION).json()["offer"] == "safe"
        assert 'prudent_offers_total{game="banking",offer="safe"} 1.0' in server.http.get("/metrics").text
        assert "metrics_not_shared" not in server.log


def test_closed_connections_and_refusals_leave_nothing_for_the_collector(tmp_path, at_start):
    """A collection pauses every caller."""
    at_start(
        "import gc, signal; gc.disable()\n"
        "signal.signal(signal.SIGUSR1, lambda *_: print('garbage', gc.collect(), flush=True))"
    )
    with Server(f"sqlite:///{tmp_path}/db") as server:
        for count in (1, 2):
            for _ in range(100):
                server.http.get(RECOMMENDATION, headers={"Connection": "close"}).raise_for_status()
                refused = server.http.post("/v1/games/banking/users/u/observations", json={"response": "x"})
                assert refused.status_code == 422
            server.process.send_signal(signal.SIGUSR1)
            wait_until(lambda count=count: server.log.count("garbage") == count)
        assert int(server.log.rpartition("garbage")[2].split()[0]) < 100


def test_metrics_outlive_their_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with Server(f"sqlite:///{tmp_path}/db", workers=2) as server:
        [folder] = tmp_path.glob("prudent-metrics-*")
        wait_until(lambda: len(list(folder.glob("*.json"))) == 2)
        for _ in range(10):
            shutil.rmtree(folder, ignore_errors=True)
            assert server.http.get(RECOMMENDATION, headers={"Connection": "close"}).status_code == 200
        wait_until(lambda: 'offer="safe"} 10.0' in server.http.get("/metrics").text)


@pytest.mark.parametrize(
    ("workers", "fault"),
    [
        (1, "sys.modules['numba'] = None"),
        (2, "sys.modules['numba'] = None"),
        (2, "'--multiprocessing-fork' in sys.orig_argv and os.kill(os.getpid(), 9)"),
    ],
)
def test_workers_that_cannot_start_end_the_service(tmp_path, at_start, workers, fault):
    at_start(f"import os, sys; {fault}")
    run = prudent("serve", "--workers", workers, "--port", free_port(), cwd=tmp_path)
    assert run.returncode != 0
    assert ("import of numba halted" if "numba" in fault else "The workers cannot start") in run.stderr


def test_compiled_code_is_never_stale_and_needs_no_cache(tmp_path):
    copy = shutil.copytree(
        Path(package.__file__).parent, tmp_path / "prudent", ignore=shutil.ignore_patterns("__pycache__")
    )
    (copy / "core/deep").mkdir()
    (copy / "lab/outer.py").write_text(
        "from prudent.core.jit import loop\nfrom prudent.core.deep.a import A\nfrom prudent.lab.b import B\n"
        "@loop\ndef total():\n    return A + B\n"
    )

    def total(a, b, **variables):
        (copy / "core/deep/a.py").write_text(f"A = {a}")
        (copy / "lab/b.py").write_text(f"B = {b}")
        code = "from prudent.lab.outer import total; print(total(), len(total.stats.cache_hits))"
        return python(code, PYTHONPATH=str(tmp_path), PYTHONDONTWRITEBYTECODE="1", **variables)

    assert [total(1, 10), total(1, 10), total(2, 10), total(2, 20)] == ["11 0", "11 1", "12 0", "22 0"]
    assert total(2, 20, NUMBA_CACHE_DIR=NOWHERE, XDG_CACHE_HOME=NOWHERE) == "22 0"


def test_a_cache_from_another_processor_is_not_taken_for_warm(tmp_path):
    folder = {"NUMBA_CACHE_DIR": str(tmp_path)}
    python("from prudent.core import jit; jit.mark_cached()", NUMBA_CPU_NAME="generic", **folder)
    warm = "from prudent.core import jit; print(not jit.unfilled_cache())"
    assert (python(warm, NUMBA_CPU_NAME="generic", **folder), python(warm, **folder)) == ("True", "False")


@pytest.mark.parametrize("proxy", ["socks5://127.0.0.1:1", "socks://127.0.0.1:1"])
def test_a_proxy_that_the_client_cannot_use_is_named(monkeypatch, proxy):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("all_proxy", proxy)
    with pytest.raises(InvalidError, match="ALL_PROXY"):
        Client("http://prudent.invalid")
    Client("http://127.0.0.1:8000").close()
