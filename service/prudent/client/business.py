"""Reports and trials."""

from datetime import date

from prudent.client.drivers import paged, single
from prudent.client.parts import game_path
from prudent.client.protocol import Call
from prudent.schemas.business import Grouping, ReportRow, TrialResult
from prudent.schemas.replies import Page


class BusinessMethods:
    @paged
    def report(
        self,
        game: str,
        by: Grouping = "day",
        *,
        since: date | str | None = None,
        until: date | str | None = None,
    ) -> Call[Page[ReportRow]]:
        """What the game has earned, by day, offer or revision, over whole UTC days."""
        query = {"by": by, "since": since, "until": until}
        return Call("GET", game_path(game) + "/report", Page[ReportRow], query)

    @single
    def trial(self, game: str) -> Call[TrialResult]:
        """How the running trial stands. With none, it raises `NotFoundError`."""
        return Call("GET", game_path(game) + "/trial", TrialResult)
