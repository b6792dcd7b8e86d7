"""client/pyproject.toml lists all that the client loads. CI also installs the wheel, and runs it."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.support.processes import environment

ROOT = Path(__file__).parent.parent
# Hides every library but the two that the wheel asks for, and those that they need.
ALONE = """
import runpy, sys
from importlib.machinery import PathFinder
allowed = {"prudent", "httpx", "httpcore", "h11", "anyio", "certifi", "idna", "sniffio", "pydantic",
           "pydantic_core", "annotated_types", "typing_extensions", "typing_inspection"}
class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        spec = super().find_spec(name, path, target)
        foreign = spec and "site-packages" in str(spec.origin) and name.partition(".")[0] not in allowed
        return None if foreign else spec
sys.meta_path[sys.meta_path.index(PathFinder)] = Finder
runpy.run_path(sys.argv[1])
"""


def test_its_files_alone_run_the_loop(tmp_path, servers):
    wheel = tomllib.loads((ROOT / "client/pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]
    for source, target in wheel["wheel"]["force-include"].items():
        (tmp_path / target).parent.mkdir(parents=True, exist_ok=True)
        source = ROOT / "client" / source
        (shutil.copytree if source.is_dir() else shutil.copy)(source, tmp_path / target)
    variables = environment(url=servers("sqlite").url) | {"PYTHONPATH": os.fspath(tmp_path)}
    command = [sys.executable, "-c", ALONE, ROOT / ".ci/client-loop"]
    run = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
