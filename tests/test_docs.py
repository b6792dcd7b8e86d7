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
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# These install, or run until stopped. CI runs the first two, and tests/console runs the demo.
NOT_RUN_HERE = re.compile(r"^(make run|make test|prudent serve|docker compose|\. \.venv).*$", re.MULTILINE)


def source(*folders):
    return "".join(file.read_text() for folder in folders for file in (PACKAGE / folder).rglob("*.py"))


def follow(page, server, folder):
    """Run a page's shell and Python blocks in order, and return what they print."""
    variables = environment(url=server.url)
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
    text = (ROOT / page).read_text().replace("http://127.0.0.1:8000", server.url)
    printed = ""
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        script = NOT_RUN_HERE.sub("", code).replace("curl ", "curl --fail-with-body ")
        command = ["bash", "-ec", script] if language == "sh" else [sys.executable, "-c", code]
        result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        assert result.returncode == 0, code + result.stdout + result.stderr
        printed += result.stdout
    return printed


def standing(server, game, user):
    return server.http.get(f"/v1/games/{game}/users/{user}/recommendation").json()


@pytest.fixture
def server(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with Server(f"sqlite:///{tmp_path}/prudent.db") as server:
        yield server


def test_the_readme_runs(server, tmp_path):
    offers = []
    for _ in range(6):
        follow("README.md", server, tmp_path)
        offers.append(standing(server, "banking", "alice")["offer"])
    assert offers == ["safe"] * 5 + ["risky"]
    assert standing(server, "banking", "alice")["balance"] == 3


def test_the_pages_on_banking_run(server, tmp_path):
    follow("docs/integration.md", server, tmp_path)
    assert standing(server, "banking", "alice")["observations"] == 1
    assert standing(server, "banking", "bob")["balance"] > 0
    follow("docs/limits.md", server, tmp_path)
    assert standing(server, "banking", "mallory")["offer"] is None


def test_the_tutorial_and_the_pages_on_its_shop_run(server, tmp_path):
    printed = follow("docs/tutorial.md", server, tmp_path)
    assert "Offer for ann: invoice" in printed
    assert "Offer for bob: prepay" in printed
    assert standing(server, "shop", "ann")["balance"] == -96
    assert standing(server, "shop", "cleo")["balance"] > 0
    for page in ("import-export", "tuning", "context", "reports"):
        assert follow(f"docs/{page}.md", server, tmp_path)


def test_the_discount_ladder_runs_and_pays(server, tmp_path):
    printed = follow("docs/discount-ladder.md", server, tmp_path)
    pilot, live = map(float, re.findall(r"visits earned (\S+) each", printed))
    assert pilot < 9 < 10.5 < live


@pytest.mark.parametrize(("example", "page"), [("shop", "tutorial"), ("ladder", "discount-ladder")])
def test_the_example_games_are_shown_as_they_are(example, page):
    assert (ROOT / "examples" / f"{example}.json").read_text() in (ROOT / "docs" / f"{page}.md").read_text()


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
    assert page.name == "README.md" or f"({page.relative_to(ROOT)})" in PAGES[0].read_text()
