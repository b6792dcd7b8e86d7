"""Recommending, for one user or many."""

from collections.abc import AsyncIterator, Sequence

from prudent.errors import InvalidError, quoted
from prudent.pace import Pace
from prudent.schemas.replies import Recommendation
from prudent.schemas.requests import ChoiceQuery, RecommendationBatch
from prudent.scoring.engine import advice, purse
from prudent.scoring.engine.advice import Question
from prudent.scoring.engine.catalog import Caller
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.engine.reader import Reader
from prudent.store.rows import Profile, clock

# A batch is read and answered this many bytes of profiles and replies at a time.
STEP_BYTES = 256 * 1024


async def one(reader: Reader, name: str, user_id: str, asked: ChoiceQuery, caller: Caller) -> Recommendation:
    game, (profile,) = await reader.profiles(name, (user_id,), caller)
    question = advice.PLAIN
    if asked.offers or asked.stake != 1 or asked.features or asked.explain:
        values = game.features.check(asked.features, as_text=True)
        question = Question(game.scorer.terms(asked.offers or None, asked.stake), values, asked.explain)
    levels = (await _levels(reader, game, [profile], [question]))[0] if game.budgets else None
    return advice.recommend(game, profile, clock(), question, levels)[0]


async def many(
    reader: Reader, name: str, asked: RecommendationBatch, caller: Caller
) -> AsyncIterator[list[Recommendation]]:
    """A few at a time, so that they are never all in memory. Any refusal comes before the first."""
    game, _ = await reader.profiles(name, (), caller)
    game.scorer.terms(asked.offers, asked.stake)
    sent = asked.features or {}
    if strangers := sent.keys() - asked.user_ids:
        raise InvalidError(
            "invalid_field", f"features: {quoted(min(strangers))} is not in user_ids", field="features"
        )
    values, pace = {}, Pace()
    for user_id, own in sent.items():
        values[user_id] = game.features.check(own)
        if pace.is_due():
            await pace.rest()
    step = max(1, STEP_BYTES // (game.state_bytes + game.reply_bytes))
    for start in range(0, len(asked.user_ids), step):
        game, found = await reader.profiles(name, asked.user_ids[start : start + step], caller)
        terms = game.scorer.terms(asked.offers, asked.stake)
        questions = [Question(terms, values.get(p.user_id), bool(asked.explain)) for p in found]
        now, given = clock(), []
        for case in zip(found, questions, await _levels(reader, game, found, questions), strict=True):
            given.append(advice.recommend(game, case[0], now, case[1], case[2])[0])
            if pace.is_due():
                await pace.rest()
        yield given


async def _levels(
    reader: Reader, game: LiveGame, found: Sequence[Profile], questions: Sequence[Question]
) -> list[dict[str, float]]:
    """For each user, what is left in the budgets that they could draw on."""
    wanted = [
        game.buckets(question.features) if advice.most_drawn(game, profile, question.terms) else []
        for profile, question in zip(found, questions, strict=True)
    ]
    keys = [key for own in wanted for key in own]
    buckets, now = await reader.buckets.submit(keys, len(found)) if keys else {}, clock()
    return [
        {key[1]: purse.left(game.budgets[key[1]], buckets.get(key), now) for key in own} for own in wanted
    ]
