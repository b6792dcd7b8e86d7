"""Reading, storing and deleting games."""

from collections.abc import Collection

from prudent.core.game import Game
from prudent.core.scorer import Scorer
from prudent.errors import ConflictError
from prudent.schemas.replies import StoredGame
from prudent.scoring.catalog import Games, LiveGame
from prudent.store import queries, tables
from prudent.store.backends.session import Session
from prudent.store.rows import clock


def stored(name: str, revision: int, game: Game) -> StoredGame:
    return StoredGame(**dict(game), name=name, revision=revision)


async def put(
    session: Session,
    games: Games,
    name: str,
    sent: Game,
    *,
    if_match: Collection[str] | None,
    if_none_match: Collection[str] | None,
) -> tuple[StoredGame, bool]:
    """Returns the game as stored, and whether it is new. The session must be the only writer."""
    old = games.get(name)
    tags = {"*", str(old.revision)} if old else set()
    if (if_match is not None and tags.isdisjoint(if_match)) or tags.intersection(if_none_match or ()):
        now = f"is at revision {old.revision}" if old else "does not exist"
        raise ConflictError("revision_mismatch", f"The game {name} {now}", status=412)

    kept_limit = old.scorer.game.loss_limit if old else sent.limit
    game = sent.bare(loss_limit=kept_limit if sent.loss_limit is None else sent.loss_limit)
    if old is None:
        game_id, revision, basis = games.version + 1, 1, 1
    elif game == old.scorer.game:
        return stored(name, old.revision, game), False
    else:
        scorer = Scorer(game)
        await _keep_responses(session, old, scorer)
        game_id, revision = old.id, old.revision + 1
        basis = old.basis if scorer.folds_like(old.scorer) else revision

    session.insert(tables.games, [(game_id, name, revision, basis, 1)], updating=("revision", "basis"))
    session.insert(tables.revisions, [(game_id, revision, game.model_dump_json(exclude_none=True), clock())])
    session.run(queries.SET_VERSION, next=games.version + 1)
    return stored(name, revision, game), old is None


async def _keep_responses(session: Session, old: LiveGame, new: Scorer) -> None:
    lost = [response for response in old.scorer.responses.names if new.responses.find(response) is None]
    if lost and await session.fetch(queries.ANY_OBSERVATION, the_game_id=old.id):
        raise ConflictError(
            "response_in_use",
            f"A game with observations cannot lose a response ({', '.join(lost)})",
            field="payoffs",
        )


async def retire(session: Session, games: Games, name: str, confirm: str | None) -> int:
    """Take a game out of service, and return its id. Its rows remain to be purged."""
    game = games[name]
    if confirm != name and await session.fetch(
        queries.USER_IDS, the_game_id=game.id, after_user_id="", limit=1
    ):
        raise ConflictError(
            "confirm_required", f"The game has users. To erase them all, add ?confirm={name}", field="confirm"
        )
    session.run(queries.RETIRE_GAME, the_id=game.id)
    session.run(queries.SET_VERSION, next=games.version + 1)
    return game.id
