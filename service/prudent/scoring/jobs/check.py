"""Checking every profile against the log and the decisions."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from prudent.core import money
from prudent.core.fields import NEVER
from prudent.errors import InvalidError, NotFoundError
from prudent.scoring.engine.folds import Folds
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.jobs.chunks import users_at_once
from prudent.scoring.service import Service
from prudent.store import decisions, log, profiles
from prudent.store.backends.session import Session
from prudent.store.rows import Profile

# Logarithms can differ in the last digit from one machine to another.
TOLERANCE = 1e-9
_TOTALS = ("observations", "balance", "last_observed_at", "open_decisions")
_everything = attrgetter(*_TOTALS, "exposure", "state", "confidence")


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


async def check(service: Service, advance: Callable[[int], None]) -> Checked:
    """Fold every log again, and compare. Each chunk is read at one moment, so writes can go on."""
    report = Checked()
    for name in sorted(await service.games()):
        with suppress(NotFoundError):  # deleted meanwhile
            # The database looks for these by itself, so it can do that meanwhile.
            scan = service.read(name, lambda session, game: log.users_without_profile(session, game.id))
            orphans, _ = await asyncio.gather(scan, _compare_all(service, name, report, advance))
            report.differences += [Difference(name, user_id, ["profile is missing"]) for user_id in orphans]
    return report


async def _compare_all(service: Service, name: str, report: Checked, advance: Callable[[int], None]) -> None:
    after = ""
    while stored := await service.read(name, _compare_chunk, after, report):
        after = stored[-1].user_id
        advance(len(stored))


async def _compare_chunk(session: Session, game: LiveGame, after: str, report: Checked) -> list[Profile]:
    stored = await profiles.in_order(session, game.id, after, users_at_once(game))
    folded = [Profile(game.id, profile.user_id, arrivals=profile.arrivals) for profile in stored]
    try:
        await Folds().refold(session, game, folded)
    except InvalidError as error:
        raise InvalidError(error.code, f"The log of {game.name} is damaged: {error}") from None
    by_id = {truth.user_id: truth for truth in folded}
    deciders = [(game.id, p.user_id) for p in stored if p.last_decided_at != NEVER]
    for user_id, status, exposure in await decisions.exposures(session, deciders):
        truth = by_id[user_id]
        truth.open_decisions += status == "open"
        if status in ("open", "held"):
            truth.exposure, truth.exposure_rest = money.accumulate(
                truth.exposure, truth.exposure_rest, exposure
            )
    report.profiles += len(stored)
    report.observations += sum(truth.observations for truth in folded)
    report.outdated += sum(map(game.is_outdated, stored))
    for profile, truth in zip(stored, folded, strict=True):
        if _everything(profile) != _everything(truth) and (fields := _differences(game, profile, truth)):
            report.differences.append(Difference(game.name, profile.user_id, fields))
    return stored


def _differences(game: LiveGame, profile: Profile, truth: Profile) -> list[str]:
    fields = [name for name in _TOTALS if getattr(profile, name) != getattr(truth, name)]
    if not math.isclose(profile.exposure, truth.exposure, rel_tol=TOLERANCE, abs_tol=TOLERANCE):
        fields.append("exposure")
    if game.is_outdated(profile):
        return fields
    state = np.frombuffer(truth.state)
    if profile.state != truth.state and not (
        len(profile.state) == len(truth.state)
        and np.allclose(np.frombuffer(profile.state), state, TOLERANCE, TOLERANCE, equal_nan=True)
    ):
        fields.append("state")
    # What lists show lags behind a change of the game, and with a context it depends on the moment.
    comparable = profile.revision == game.revision and not game.has_context
    if (
        comparable
        and abs(profile.confidence - game.scorer_for(profile.user_id).confidence(state)) > TOLERANCE
    ):
        fields.append("confidence")
    return fields
