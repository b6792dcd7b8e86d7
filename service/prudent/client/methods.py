"""The API, one method a route. Each describes its call, and the client's driver makes it."""

from prudent.client.drivers import single
from prudent.client.games import GameMethods
from prudent.client.history import HistoryMethods
from prudent.client.limits import LimitMethods
from prudent.client.protocol import Call
from prudent.client.scoring import ScoringMethods
from prudent.schemas.replies import Health


class Methods(ScoringMethods, HistoryMethods, GameMethods, LimitMethods):
    """Every method raises a `PrudentError` when it fails. An `id` that is left out is generated."""

    @single
    def ready(self) -> Call[Health]:
        """Raises `UnavailableError` unless the service and its database can answer."""
        return Call("GET", "/readyz", Health)
