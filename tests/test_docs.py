"""The docs' commands run, and nothing that a user can set or call is left out of them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from prudent.api.app import ROUTES
from prudent.cli.main import app
from prudent.settings import Settings
from tests.support.processes import Server, environment

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "service" / "prudent"
REFERENCE = (ROOT / "docs" / "reference.md").read_text()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These install, or run until stopped. CI runs the first two, and tests/console runs the demo.
NOT_RUN_HERE = re.compile(r"^(make run|make test|prudent serve|docker compose|\. \.venv).*$", re.MULTILINE)


def source(*folders):
    return "".join(file.read_text() for folder in folders for file in (PACKAGE / folder).rglob("*.py"))


@pytest.mark.parametrize(
    ("page", "user"), [("README.md", "banking/users/alice"), ("docs/tutorial.md", "shop/users/c008")]
)
def test_the_commands_run(page, user, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with Server(f"sqlite:///{tmp_path}/prudent.db") as server:
        variables = environment(url=server.url)
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
        text = (ROOT / page).read_text().replace("http://127.0.0.1:8000", server.url)
        for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            script = NOT_RUN_HERE.sub("", code).replace("curl ", "curl --fail-with-body ")
            command = ["bash", "-ec", script] if language == "sh" else [sys.executable, "-c", code]
            result = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
            assert result.returncode == 0, code + result.stdout + result.stderr
        assert server.http.get(f"/v1/games/{user}/recommendation").json()["balance"] > 0


def test_the_tutorial_shows_the_example_game_as_it_is():
    assert (ROOT / "examples" / "shop.json").read_text() in (ROOT / "docs" / "tutorial.md").read_text()


def test_every_setting_is_documented():
    used = {f"PRUDENT_{name.upper()}" for name in Settings.model_fields}
    used |= set(re.findall(r"PRUDENT_[A-Z_]+", source(".")))
    assert used == set(re.findall(r"PRUDENT_[A-Z_]+", REFERENCE))


def test_every_command_is_documented():
    def names(group, prefix):
        for name, command in group.commands.items():
            yield from (
                names(command, f"{prefix} {name}") if hasattr(command, "commands") else [f"{prefix} {name}"]
            )

    commands = list(names(typer.main.get_command(app), "prudent"))
    assert "prudent game apply" in commands
    assert [command for command in commands if not re.search(f"`{command}[ `]", REFERENCE)] == []


def test_every_route_is_documented():
    routes = {f"{route.method} {route.path_format}" for route in ROUTES if route.include_in_schema}
    short = {route.replace("/v1/games/{game}", "G").replace("G/users/{user_id}", "U") for route in routes}
    assert short == set(re.findall(r"^\| `([A-Z]+ \S+)`", REFERENCE, re.MULTILINE))


def test_every_error_code_is_documented():
    not_over_http = {"cannot_listen", "cannot_start", "copy_differs", "target_in_use"}
    codes = set(re.findall(r'Error\(\s*"([a-z_]+)",', source("api", "scoring", "core")))
    assert {code for code in codes if f"`{code}`" not in REFERENCE} == not_over_http


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / (target or page.name)).read_text(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings], (
            target
        )
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text()
