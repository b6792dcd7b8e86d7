"""Checking every profile against the log and the decisions."""

import asyncio
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

import numpy as np

from prudent.core import money
from prudent.core.fields import NEVER
from prudent.errors import InvalidError, NotFoundError
from prudent.scoring.engine.folds import Folds
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.jobs.chunks import SIDE_BY_SIDE, users_at_once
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

    async def compare(name: str, chunks: Iterator[tuple[str, str]]) -> None:
        for after, last in chunks:
            advance(await service.read(name, _compare_chunk, after, last, report))

    for name in sorted(await service.games()):
        with suppress(NotFoundError):  # deleted meanwhile
            ends = [""]
            while last := await service.read(name, _chunk_end, ends[-1]):
                ends.append(last)
            chunks = pairwise(ends)
            comparisons = (compare(name, chunks) for _ in range(SIDE_BY_SIDE))
            await asyncio.gather(service.read(name, _find_orphans, report), *comparisons)
    report.differences.sort(key=attrgetter("game", "user_id"))
    return report


async def _chunk_end(session: Session, game: LiveGame, after: str) -> str | None:
    return await profiles.page_end(session, game.id, after, 2 * users_at_once(game))


async def _find_orphans(session: Session, game: LiveGame, report: Checked) -> None:
    orphans = await log.users_without_profile(session, game.id)
    report.differences += [Difference(game.name, user_id, ["profile is missing"]) for user_id in orphans]


async def _compare_chunk(session: Session, game: LiveGame, after: str, last: str, report: Checked) -> int:
    stored = await profiles.between(session, game.id, after, last)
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
    return len(stored)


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
