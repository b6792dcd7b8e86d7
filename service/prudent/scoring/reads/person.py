"""What each game holds on one person."""

from collections import defaultdict

from prudent.schemas.audit import Holding
from prudent.schemas.replies import Page
from prudent.scoring.engine import presenting, purse
from prudent.scoring.engine.catalog import Caller, Catalog
from prudent.scoring.engine.live import LiveGame
from prudent.store import profiles
from prudent.store.backends.session import Session
from prudent.store.rows import Profile


async def holdings(session: Session, catalog: Catalog, caller: Caller, user_id: str) -> Page[Holding]:
    games = {game.id: game for name, game in (await catalog.current(session)).items() if caller.sees(name)}
    found = await profiles.find(session, [(game_id, user_id) for game_id in games])
    items = [_holding(games[profile.game_id], profile) for profile in found]
    return Page(sorted(items, key=lambda holding: holding.game), None)


def _holding(game: LiveGame, profile: Profile) -> Holding:
    drawn: dict[str, float] = defaultdict(float)
    for (_, budget, _), amount in purse.draws_of(game, profile).items():
        drawn[budget] += amount
    return Holding(
        game=game.name,
        observations=profile.observations,
        balance=profile.balance,
        exposure=profile.exposure,
        open_decisions=profile.open_decisions,
        override=presenting.override(profile.user_id, profile.override) if profile.override else None,
        arm=("trial" if profile.trial > 0 else "control") if profile.trial else None,
        trial_payoff=profile.trial_payoff if profile.trial else None,
        drawn=dict(drawn),
    )
