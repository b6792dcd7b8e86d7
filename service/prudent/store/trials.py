"""The results of a trial, which each user's profile carries."""

import sqlalchemy as sa

from prudent.core.comparison import Sample
from prudent.store.backends.session import Session
from prudent.store.game_scans import GameScan
from prudent.store.tables import profiles

_p, _sum = profiles.c, sa.func.sum

_ARMS = GameScan(
    sa.select(
        _p.trial,
        _sum(_p.exposure),
        sa.func.count(),
        _sum(_p.trial_payoff),
        _sum(_p.trial_payoff * _p.trial_payoff),
    )
    .where(sa.func.abs(_p.trial) == sa.bindparam("since", type_=sa.BigInteger))
    .group_by(_p.trial)
)


async def arms(session: Session, game_id: int, since: int) -> list[tuple[Sample, float]]:
    """The control's payoffs and exposure, then the trial's."""
    rows = await _ARMS.fetch(session, game_id, since=since)
    found = {mark: (Sample(*payoffs), exposure) for mark, exposure, *payoffs in rows}
    return [found.get(mark, (Sample(), 0.0)) for mark in (-since, since)]
