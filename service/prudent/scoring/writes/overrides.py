"""Giving one user other limits."""

import orjson

from prudent.errors import InvalidError, NotFoundError
from prudent.schemas.replies import Override
from prudent.schemas.requests import NewOverride
from prudent.schemas.values import to_micros, to_time
from prudent.scoring.engine import presenting
from prudent.scoring.engine.ledger import Ledger
from prudent.scoring.engine.live import LiveGame
from prudent.store import events
from prudent.store.rows import Profile


def of(profile: Profile | None) -> Override:
    if profile is None or profile.override is None:
        raise NotFoundError("unknown_override", "This user has no override", field="user_id")
    return presenting.override(profile.user_id, profile.override)


async def put(ledger: Ledger, game: LiveGame, user_id: str, sent: NewOverride) -> tuple[Override, bool]:
    """Returns the override, and whether the user had none. The same again changes nothing."""
    profile, offers = ledger.profiles[game.id, user_id], game.scorer.offers
    terms = dict(sent)
    if sent.offers is not None:
        terms["offers"] = [offers.names[i] for i in sorted({offers.index(o, "offers") for o in sent.offers})]
    created = profile.override is None
    if not created and all(getattr(of(profile), part) == value for part, value in terms.items()):
        return of(profile), False
    if sent.until is not None and to_micros(sent.until) <= ledger.now:
        raise InvalidError("invalid_field", "until: Is in the past, so this would do nothing", field="until")
    profile.override = orjson.dumps(terms | {"set_at": to_time(ledger.now), "actor": ledger.actor}).decode()
    ledger.touch(profile)
    ledger.journal.events.append(events.draft("override_set", game.name, ledger.actor, user_id, **terms))
    return of(profile), created


async def remove(ledger: Ledger, game: LiveGame, user_id: str) -> None:
    profile = ledger.profiles[game.id, user_id]
    of(profile)
    profile.override = None
    ledger.touch(profile)
    ledger.journal.events.append(events.draft("override_removed", game.name, ledger.actor, user_id))
