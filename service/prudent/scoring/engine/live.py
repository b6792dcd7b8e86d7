"""A game's current revision, made ready to serve."""

from collections.abc import Mapping
from functools import lru_cache
from hashlib import blake2b

import orjson

from prudent.core.features import Declared
from prudent.core.game import Game
from prudent.core.scorer import Scorer
from prudent.errors import NotFoundError
from prudent.schemas.replies import Arm
from prudent.store import games
from prudent.store.backends.session import Session
from prudent.store.rows import BucketKey, GameRow, Profile, RevisionRow

OLD_REVISIONS_KEPT = 32


class LiveGame:
    def __init__(self, row: GameRow, revision: RevisionRow, secret: str) -> None:
        self.id, self.name, self.revision = row.id, row.name or "", row.revision
        self.basis = row.basis  # a profile stored before this revision must be folded again
        self.changed_at = revision.created_at
        self.rules = rules = Game.model_validate_json(revision.definition)
        self.scorer, self.features = Scorer(rules), Declared(rules.features)
        self.budgets = rules.budgets or {}
        self.budgets_by = {name: budget.by for name, budget in self.budgets.items() if budget.by}
        self._whole_buckets = [(self.id, name, "") for name in self.budgets if name not in self.budgets_by]
        self._value_digest = lru_cache(256)(self.digest)  # a write needs it several times
        self.budgets_since: dict[str, int] = orjson.loads(row.budgets_since)
        self.trial_since = row.trial_since
        self.trial_scorer = Scorer(rules.trial_arm()) if rules.trial else self.scorer
        self._secret = secret.encode()
        self._earlier: dict[int, Scorer] = {}
        if rules.trial:
            # Each trial draws its own users, and a larger share keeps those of a smaller one.
            self._salt = self.digest("trial", rules.trial.model_dump_json(exclude={"share"})).encode()
            self._cut = round((rules.trial.share or 0) * 2**64)

        arms = self.scorer, self.trial_scorer
        self.has_context = any(getattr(arm.game.model, "context", None) for arm in arms)
        # Work is bounded by these sizes, as a row of one game can be a thousand times another's.
        self.state_bytes = max(arm.newcomer.nbytes for arm in arms)
        self.weight = 1 + self.state_bytes // 1024 + int(max(arm.cost for arm in arms)) // 50
        names = [len(name.encode()) for name in (*rules.offers, *rules.responses)]
        self.reply_bytes = 300 + 2 * sum(names) + 130 * len(rules.offers) + 60 * len(rules.responses)
        kinds = (rules.features or {}).items()
        self.feature_bytes = sum(len(name) + (30 if kind == "number" else 260) for name, kind in kinds)

    def arm(self, user_id: str) -> Arm | None:
        if not self.trial_since:
            return None
        draw = int.from_bytes(blake2b(user_id.encode(), digest_size=8, key=self._salt).digest())
        return "trial" if draw < self._cut else "control"

    def scorer_for(self, user_id: str) -> Scorer:
        """The one that folds and judges this user. Any arm's gives the same prices."""
        return self.trial_scorer if self.trial_since and self.arm(user_id) == "trial" else self.scorer

    def is_outdated(self, profile: Profile) -> bool:
        return profile.revision < self.basis and profile.revision != 0

    def digest(self, *parts: str) -> str:
        """A keyed hash, to store in place of a person's id. It holds for any game of this name."""
        return blake2b("\0".join((self.name, *parts)).encode(), digest_size=16, key=self._secret).hexdigest()

    def buckets(self, features: Mapping[str, object] | None) -> list[BucketKey]:
        """Those that apply to a request with these features."""
        found = self._whole_buckets.copy()
        if features:
            for name, by in self.budgets_by.items():
                if by in features:
                    found.append((self.id, name, self._value_digest("value", by, str(features[by]))))
        return found

    async def scorer_at(self, session: Session, revision: int) -> Scorer:
        if revision == self.revision:
            return self.scorer
        if revision not in self._earlier:
            rows = await games.find_revisions(session, [(self.id, revision)])
            if not rows:
                raise NotFoundError(
                    "unknown_revision", f"The latest revision is {self.revision}", field="revision"
                )
            if len(self._earlier) >= OLD_REVISIONS_KEPT:
                self._earlier.clear()
            self._earlier[revision] = Scorer(Game.model_validate_json(rows[0].definition))
        return self._earlier[revision]

    async def rules_at(self, session: Session, moment: int) -> Game:
        """The game as it stood then."""
        revision = None if moment >= self.changed_at else await games.revision_at(session, self.id, moment)
        return (await self.scorer_at(session, revision or self.revision)).game
