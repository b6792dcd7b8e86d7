"""The pages: what each reads, and the template that shows it."""

import re
from contextlib import suppress
from functools import partial
from http import HTTPStatus

from prudent.console import (
    day_charts,
    earnings,
    game_summary,
    model_inputs,
    overview,
    timeline_chart,
    user_summary,
)
from prudent.console.first_steps import FirstSteps
from prudent.console.paging import Paged
from prudent.console.rationing import BRIEF, Rations
from prudent.console.rendering import render
from prudent.console.user_summary import View
from prudent.errors import NotFoundError, PrudentError
from prudent.pace import aside
from prudent.scoring.engine.catalog import Caller
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.reads import events
from prudent.store.population import Ranking

# What comes along when an id is copied from a spreadsheet, a log or a chat.
_PADDING = re.compile(r"^[\s\u200b-\u200f\ufeff]+|[\s\u200b-\u200f\ufeff]+$")
_TITLES = {401: "Sign in", 404: "Not found", 422: "That cannot be shown", 503: "Not available just now"}


class Pages:
    """The console as one caller may see it."""

    def __init__(self, rations: Rations, caller: Caller) -> None:
        self._rations, self._caller, self._folds = rations, caller, rations.service.folds
        self._read = partial(rations.read, caller)

    async def games(self, first_steps: FirstSteps) -> str:
        listed = []
        for game in await self._rations.games(self._caller):
            with suppress(NotFoundError):  # deleted meanwhile
                counted = await self._rations.scan(self._caller, game, game_summary.count)
                listed.append((game, counted, await self._read(game.name, earnings.ever)))
        return await render("games.html", games=listed, first_steps=first_steps)

    async def game(self, name: str, days: int | None, first_steps: FirstSteps) -> str:
        game = await self._open(name)
        counted = await self._rations.scan(self._caller, game, game_summary.count)
        surveyed = await self._rations.scan(self._caller, game, overview.survey)
        found = await self._read(name, overview.read, surveyed.value, days, self._folds)
        return await render(
            "game.html",
            live=found.game,
            overview=found,
            charts=day_charts.draw(found.earnings, found.game.rules.hostile),
            counted=counted.value,
            survey=surveyed.value,
            age=max(counted.seconds, surveyed.seconds),
            first_steps=first_steps,
        )

    async def overdue(self, name: str, number: int) -> str:
        game = await self._open(name)
        long = await self._rations.is_large(self._caller, game)
        page, exposure = await self._read(name, overview.all_overdue, number, long=long)
        return await render("overdue.html", live=game, page=page, exposure=exposure)

    async def events(self, name: str, cursor: str | None) -> str:
        game = await self._open(name)
        page = await self._read(name, events.latest, game_summary.LISTED, cursor)
        return await render("events.html", live=game, page=page, cursor=cursor)

    async def model(self, name: str) -> str:
        game = await self._open(name)
        inputs, trial_inputs = await model_inputs.of_arms(game)
        return await render("model.html", live=game, inputs=inputs, trial_inputs=trial_inputs)

    async def ranking(self, name: str, ranking: Ranking, number: int) -> str:
        game = await self._open(name)
        long = await self._rations.is_large(self._caller, game)
        users, has_more = await self._read(name, game_summary.ranked, ranking, number, self._folds, long=long)
        return await render("users.html", live=game, ranking=ranking, page=Paged(users, number, has_more))

    async def search(self, name: str, typed: str, first: str) -> tuple[str | None, str]:
        """The only match if it is the whole id, and else a page of the matches."""
        game, bare = await self._open(name), _PADDING.sub("", typed)
        prefix, users, following = await self._read(
            name, game_summary.search, list(dict.fromkeys([typed, bare])), first, self._folds
        )
        if not first and [user.user_id for user in users] == [prefix]:
            return prefix, ""
        page = Paged(users, 1, following is not None)
        return None, await render(
            "users.html", live=game, ranking=None, page=page, prefix=prefix, first=first, following=following
        )

    async def user(self, name: str, user_id: str, view: View) -> str:
        game = await self._open(name)
        profile = await self._read(name, user_summary.find, user_id)
        long = profile.arrivals * game.weight > BRIEF
        found = await self._read(name, user_summary.read, user_id, view, self._folds, long=long)
        spans = [found.whole] if found.whole else []
        if spans and found.whole[0].size > 1:
            spans.append([step for step, _ in found.page])
        drawn = await aside(
            lambda: [timeline_chart.draw(s, found.game.scorer, found.loss_limit) for s in spans]
        )
        return await render(
            "user.html", live=found.game, user_id=user_id, user=found, timelines=drawn, view=view
        )

    async def _open(self, name: str) -> LiveGame:
        return (await self._rations.service.games()).open(name, self._caller)


async def problem(error: PrudentError, name: str | None) -> str:
    """`name` is the game that was asked for, if any."""
    title = _TITLES.get(error.status) or HTTPStatus(error.status).phrase
    return await render("problem.html", error=error, title=title, asked=name)
