"""The commands that an empty console prints. Each works as it stands, whatever the game's names are."""

import shlex
from typing import NamedTuple
from urllib.parse import urlsplit

from prudent.scoring.engine.live import LiveGame

DEFAULT_URLS = ("http://127.0.0.1:8000", "http://localhost:8000")


class FirstSteps(NamedTuple):
    url: str
    """Where the browser found the service."""
    needs_key: bool

    def apply(self) -> str:
        return self._command("game", "apply", "lending", "game.json")

    def observe(self, game: LiveGame) -> str:
        rules = game.rules
        response = next(response for response in rules.responses if response != rules.hostile)
        flags = f"--offer={rules.offers[-1]}", f"--game={game.name}"
        if response.startswith("-"):
            return f"{self._command('observe', *flags)} -- alice {shlex.quote(response)}"
        return self._command("observe", "alice", response, *flags)

    def load(self, game: LiveGame) -> str:
        return self._command("import", "history.csv", f"--game={game.name}")

    def demo(self) -> str:
        return f"prudent serve --demo --port {8002 if urlsplit(self.url).netloc.endswith(':8001') else 8001}"

    def _command(self, *words: str) -> str:
        return shlex.join(["prudent", *words, *([] if self.url in DEFAULT_URLS else [f"--url={self.url}"])])
