"""A worker's copy of the games, checked against the database at each use."""

from dataclasses import dataclass, field

from prudent.core.game import Game
from prudent.core.scorer import Scorer
from prudent.errors import NotFoundError, quoted
from prudent.store import queries
from prudent.store.backends.session import Session

OLD_REVISIONS_KEPT = 32


@dataclass(eq=False)
class LiveGame:
    """The current revision of a game."""

    id: int
    name: str
    revision: int
    basis: int  # a profile stored before this revision must be folded again
    scorer: Scorer
    _earlier: dict[int, Scorer] = field(default_factory=dict)

    async def scorer_at(self, session: Session, revision: int) -> Scorer:
        if revision == self.revision:
            return self.scorer
        if revision not in self._earlier:
            rows = await session.find(queries.DEFINITIONS, [(self.id, revision)])
            if not rows:
                raise NotFoundError(
                    "unknown_revision", f"The latest revision is {self.revision}", field="revision"
                )
            if len(self._earlier) >= OLD_REVISIONS_KEPT:
                self._earlier.clear()
            self._earlier[revision] = Scorer(Game.model_validate_json(rows[0][2]))
        return self._earlier[revision]


class Games(dict[str, LiveGame]):
    """The games by name, as of one version of the catalog."""

    version = 0

    def __missing__(self, name: str) -> LiveGame:
        choices = sorted(self)[:100]
        known = f"the games are {', '.join(choices[:10])}" if choices else "there are no games"
        raise NotFoundError(
            "unknown_game", f"Unknown game {quoted(name)}; {known}", field="game", choices=choices
        )


class Catalog:
    def __init__(self) -> None:
        self.cached = Games()

    async def current(self, session: Session) -> Games:
        [(version,)] = await session.fetch(queries.VERSION)
        if version == self.cached.version:
            return self.cached
        known = {(game.id, game.revision): game for game in self.cached.values()}
        heads = {
            (game_id, revision): (name, basis)
            for game_id, name, revision, basis, _ in await session.fetch(queries.GAMES)
            if name is not None
        }
        for game_id, revision, text in await session.find(queries.DEFINITIONS, list(heads.keys() - known)):
            name, basis = heads[game_id, revision]
            scorer = Scorer(Game.model_validate_json(text))
            known[game_id, revision] = LiveGame(game_id, name, revision, basis, scorer)
        games = Games({game.name: game for key, game in known.items() if key in heads})
        games.version = version
        self.cached = games
        return games
