"""Finding a request's route."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from prudent.api.routing import Route
from prudent.errors import InvalidError, NotFoundError, PrudentError

_ID = "{user_id:path}"


class Router:
    """Paths are matched before they are decoded, so an id with its "/" written as %2F is never misread."""

    def __init__(self, routes: Sequence[Route]) -> None:
        self._routes: dict[bytes, list[Route]] = defaultdict(list)
        for route in routes:
            self._routes[route.method.encode()].append(route)
        self._routes[b"HEAD"] = self._routes[b"GET"]
        self._not_in_ids = {route.path.partition(_ID + "/")[2].partition("/")[0] for route in routes} | {""}

    def match(self, method: bytes, path: str) -> tuple[Route | None, dict[str, Any]]:
        for route in self._routes.get(method, ()):
            if match := route.path_regex.match(path):
                found = match.groupdict()
                if "/" not in found.get("user_id", "") or not self._is_a_slip(route, found["user_id"]):
                    return route, found
        return None, {}

    def _is_a_slip(self, route: Route, user_id: str) -> bool:
        """`DELETE U/recommendation` and `DELETE U/` were not meant for a user with "/" in their id."""
        ends_in_id = route.path.endswith(_ID) and not route.page
        return ends_in_id and not self._not_in_ids.isdisjoint(user_id.split("/")[1:])

    def refusal(self, path: str) -> PrudentError:
        """Why no route matched."""
        if methods := sorted(method.decode() for method in self._routes if self.match(method, path)[0]):
            return InvalidError(
                "wrong_method", f"This path takes {', '.join(methods)}", status=405, choices=methods
            )
        hint = 'Leave out the "/" at the end' if path.endswith("/") else "/docs lists them"
        return NotFoundError("unknown_route", f"There is no such route. {hint}")
