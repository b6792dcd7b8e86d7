"""Storing and deleting games, and refilling their budgets. For each, the session must be the only writer."""

from collections.abc import Collection
from typing import NamedTuple

import orjson

from prudent.core.game import Game
from prudent.core.scorer import Scorer
from prudent.errors import ConflictError, InvalidError, NotFoundError, quoted
from prudent.schemas.replies import BudgetLevel, StoredGame
from prudent.scoring.engine.catalog import Caller, Games
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.reads import limits
from prudent.store import budgets, catalog, events, games, log, profiles
from prudent.store.backends.session import Session
from prudent.store.rows import GameRow, RevisionRow, clock


class Guard(NamedTuple):
    """The revisions, or "*", that a game must be at, and those that it must not."""

    if_match: Collection[str] | None = None
    if_none_match: Collection[str] | None = None

    def check(self, name: str, game: LiveGame | None) -> None:
        tags = {"*", str(game.revision)} if game else set()
        unmatched = self.if_match is not None and tags.isdisjoint(self.if_match)
        if unmatched or tags.intersection(self.if_none_match or ()):
            now = f"is at revision {game.revision}" if game else "does not exist"
            raise ConflictError("revision_mismatch", f"The game {name} {now}", status=412)


UNGUARDED = Guard()


def stored(name: str, revision: int, game: Game) -> StoredGame:
    return StoredGame.model_construct(**dict(game), name=name, revision=revision)


async def put(
    session: Session, current: Games, caller: Caller, name: str, sent: Game, guard: Guard
) -> tuple[StoredGame, bool]:
    """Returns the game as stored, and whether it is new."""
    old = current.get(name) if caller.sees(name) else current.open(name, caller)
    guard.check(name, old)
    game, now = sent.applied_to(old.rules if old else None), clock()
    if old is None:
        # Numbered on from a deleted namesake, so that an edit of that one cannot pass for one of this.
        revision = await events.last_deleted_revision(session, name) + 1
        row = GameRow(current.changes + 1, name, revision, revision, revision, now if game.trial else 0, "")
        changed, since = sorted(game.given), {}
    elif game == old.rules:
        return stored(name, old.revision, game), False
    else:
        scorer, revision, now = Scorer(game), old.revision + 1, max(now, old.changed_at + 1)
        await _keep_responses(session, old, scorer)
        basis = old.basis if _folds_alike(old, scorer) else revision
        trial_since = 0 if game.trial is None else old.trial_since if game.trial == old.rules.trial else now
        row = GameRow(old.id, name, revision, basis, 0, trial_since, "")
        changed = [part for part in Game.model_fields if getattr(game, part) != getattr(old.rules, part)]
        since = _keep_budgets(session, old, game, now)

    since = {budget: since.get(budget, revision) for budget in game.budgets or ()}
    definition = RevisionRow(row.id, revision, game.model_dump_json(exclude_none=True), now, caller.name)
    games.put(session, row._replace(budgets_since=orjson.dumps(since).decode()), definition)
    catalog.note_change(session)
    await events.append(
        session, [events.draft("game_changed", name, caller.name, revision=revision, changed=changed)]
    )
    return stored(name, revision, game), old is None


def _folds_alike(old: LiveGame, scorer: Scorer) -> bool:
    """Whether each user's state stays what it is, whichever arm they were in and will be in."""
    trial = Scorer(scorer.game.trial_arm()) if scorer.game.trial else scorer
    same_arms = scorer.game.trial == old.rules.trial or scorer.folds_like(trial)
    return same_arms and scorer.folds_like(old.scorer) and trial.folds_like(old.trial_scorer)


async def _keep_responses(session: Session, old: LiveGame, new: Scorer) -> None:
    lost = [response for response in old.scorer.responses.names if new.responses.find(response) is None]
    if lost and await log.has_any(session, old.id):
        raise ConflictError(
            "response_in_use",
            f"A game with observations cannot lose a response ({', '.join(lost)})",
            field="payoffs",
        )


def _keep_budgets(session: Session, old: LiveGame, game: Game, now: int) -> dict[str, int]:
    """A budget of the same name and `by` keeps what is drawn on it. Returns the revision that added each."""
    kept = {}
    for name, before in old.budgets.items():
        after = (game.budgets or {}).get(name)
        if after is None or after.by != before.by:
            budgets.fill(session, old.id, name)
            continue
        kept[name] = old.budgets_since[name]
        if after.rate != before.rate:
            budgets.bring_forward(session, old.id, name, before.rate, now)
    return kept


async def refill(
    session: Session, current: Games, caller: Caller, name: str, budget: str, value: str | None
) -> BudgetLevel:
    """One with `by` is filled for that value, or for all."""
    game = current.open(name, caller)
    if budget not in game.budgets:
        known = ", ".join(game.budgets) or "none"
        raise NotFoundError(
            "unknown_budget",
            f"Unknown budget {quoted(budget)}; this game has {known}",
            field="name",
            choices=list(game.budgets),
        )
    if value is not None and game.budgets[budget].by is None:
        raise InvalidError("invalid_field", f"value: The budget {budget} is not by a feature", field="value")
    before = await limits.level(session, game, budget, value)
    budgets.fill(session, game.id, budget, None if value is None else limits.hashed(game, budget, value))
    event = events.draft(
        "budget_refilled", name, caller.name, budget=budget, amount=before.amount, left=before.left
    )
    await events.append(session, [event])
    return await limits.level(session, game, budget, value)


async def retire(
    session: Session, current: Games, caller: Caller, name: str, confirm: str | None, guard: Guard
) -> int:
    """Take a game out of service, and return its id. Its rows remain to be purged."""
    game = current.open(name, caller)
    guard.check(name, game)
    if confirm != name and await profiles.sizes(session, game.id, "", 1):
        raise ConflictError(
            "confirm_required", f"The game has users. To erase them all, add ?confirm={name}", field="confirm"
        )
    games.retire(session, game.id)
    catalog.note_change(session)
    events.forget(session, name, None)
    await events.append(session, [events.draft("game_deleted", name, caller.name, revision=game.revision)])
    return game.id
