"""Passes over every profile: checking them against the log, and pruning."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from prudent.errors import InvalidError
from prudent.scoring import erasure, folding
from prudent.scoring.background import catch_up
from prudent.scoring.catalog import LiveGame
from prudent.scoring.service import Service
from prudent.store import queries
from prudent.store.backends.session import Session
from prudent.store.rows import DAY, NEVER, Profile, clock

Progress = Callable[[int], None]
# Logarithms can differ in the last digit from one machine to another.
TOLERANCE = 1e-9


@dataclass
class Difference:
    game: str
    user_id: str
    fields: list[str]


@dataclass
class Checked:
    profiles: int = 0
    observations: int = 0
    outdated: int = 0  # stored under an earlier model, so that only their totals could be compared
    differences: list[Difference] = field(default_factory=list)


async def check(service: Service, advance: Progress) -> Checked:
    """Fold every log again, and compare. Each chunk is read at one moment, so writes can go on."""
    report = Checked()
    for name in sorted(await service.games()):
        after = ""
        while chunk := await service.read(name, _compare_chunk, after):
            for profile, outdated, fields in chunk:
                report.profiles += 1
                report.observations += profile.observations
                report.outdated += outdated
                if fields:
                    report.differences.append(Difference(name, profile.user_id, fields))
            after = chunk[-1][0].user_id
            advance(len(chunk))
        orphans = await service.read(
            name, lambda session, game: session.fetch(queries.ORPHANS, the_game_id=game.id)
        )
        report.differences += [Difference(name, user_id, ["profile is missing"]) for (user_id,) in orphans]
    return report


async def _profiles(session: Session, game: LiveGame, after: str) -> list[Profile]:
    rows = await session.fetch(
        queries.GAME_PROFILES, the_game_id=game.id, after_user_id=after, limit=erasure.CHUNK_USERS
    )
    return [Profile(*row) for row in rows]


async def _compare_chunk(
    session: Session, game: LiveGame, after: str
) -> list[tuple[Profile, bool, list[str]]]:
    stored = await _profiles(session, game, after)
    folded = [replace(profile) for profile in stored]
    try:
        await folding.refold(session, game, folded, folding.Bookmarks())
    except InvalidError as error:
        raise InvalidError(error.code, f"The log of {game.name} is damaged: {error}") from None
    compared = []
    for profile, truth in zip(stored, folded, strict=True):
        if profile.last_decided_at != NEVER or profile.exposure:
            await folding.recount_exposure(session, truth, NEVER)
        totals = ("observations", "balance", "last_observed_at", "exposed")
        fields = [name for name in totals if getattr(profile, name) != getattr(truth, name)]
        if not math.isclose(profile.exposure, truth.exposure, rel_tol=TOLERANCE, abs_tol=TOLERANCE):
            fields.append("exposure")
        outdated = folding.is_outdated(game, profile)
        if not outdated and not _same_state(profile, truth):
            fields.append("state")
        if (
            not outdated
            and abs(profile.confidence - game.scorer.confidence(folding.thaw(truth.state))) > TOLERANCE
        ):
            fields.append("confidence")
        compared.append((truth, outdated, fields))
    return compared


def _same_state(a: Profile, b: Profile) -> bool:
    return a.state == b.state or (
        len(a.state) == len(b.state)
        and np.allclose(folding.thaw(a.state), folding.thaw(b.state), TOLERANCE, TOLERANCE)
    )


async def prune(
    service: Service, game: str | None, days: float, advance: Progress, *, debtors: bool, dry_run: bool
) -> dict[str, int]:
    """Erase the users who have had no observation or decision for `days`. Returns how many, by game."""
    if math.isnan(days):
        raise InvalidError("invalid_field", "The number of days is not a number")
    inactive = erasure.Inactive(clock() - round(days * DAY), debtors)
    erased = dict.fromkeys([game] if game is not None else sorted(await service.games()), 0)
    for name in erased:
        after = ""
        while profiles := await service.read(name, _profiles, after):
            idle = await service.database.read(partial(inactive.among, profiles=profiles))
            if dry_run:
                erased[name] += len(idle)
            elif idle:
                touches = [(user_id, None) for user_id in idle]
                erased[name] += await service.writer.submit(name, touches, erasure.prune, idle, inactive)
            after = profiles[-1].user_id
            advance(len(profiles))
    if not dry_run:
        await catch_up(service)  # a deleted game may still have rows
        await service.database.vacuum()
    return erased
