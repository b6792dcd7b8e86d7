"""Who may call what."""

import base64
import hmac
from enum import Enum
from ipaddress import ip_address
from urllib.parse import urlsplit

from prudent.api.request import Request
from prudent.errors import AccessError, quoted
from prudent.scoring.engine.catalog import Caller
from prudent.settings import Settings

_PROXY_HEADERS = {b"forwarded", b"via", b"x-real-ip", b"x-client-ip", b"true-client-ip", b"cf-connecting-ip"}


_LOCAL = Caller()


class Access(Enum):
    """The roles that a route admits."""

    PROBE = ()  # exempt from all checks
    ANY = ("read", "app", "admin")
    WRITE = ("app", "admin")
    OVERSEE = ("read", "admin")
    ADMIN = ("admin",)


class Guard:
    """Asks for a key if any is set. Otherwise it admits only callers on this machine."""

    def __init__(self, settings: Settings) -> None:
        by_role = {"read": settings.read_keys, "app": settings.app_keys, "admin": settings.admin_keys}
        self._keys = [
            (key.get_secret_value().encode(), role) for role, keys in by_role.items() for key in keys
        ]
        self._allowed = {"localhost", *(_host_name(f"//{host}") or host for host in settings.allowed_hosts)}
        self._last_host: bytes | None = None
        self._last_names: set[bytes] = set()

    def check(self, request: Request, access: Access, *, page: bool) -> Caller:
        """Who is calling, if they may."""
        if access is not Access.PROBE:
            if self._keys:
                return self._check_key(request.headers.get(b"authorization", b""), access, page)
            self._check_local(request)
        return _LOCAL

    def _check_key(self, authorization: bytes, access: Access, page: bool) -> Caller:
        scheme, _, sent = authorization.partition(b" ")
        # A browser resends a Basic password unasked, so it opens only pages, which change nothing.
        if page and scheme.lower() == b"basic":
            try:
                sent = base64.b64decode(sent).partition(b":")[2]
            except ValueError:
                sent = b""
        elif scheme.lower() != b"bearer":
            raise AccessError("key_required", "Send a key, as Authorization: Bearer KEY", status=401)
        sent = sent.strip()
        roles = {role for key, role in self._keys if hmac.compare_digest(sent, key)}
        if not roles:
            raise AccessError("unknown_key", "The key is not one of this service's", status=401)
        if roles.isdisjoint(access.value):
            raise AccessError("forbidden", f"This needs a key of the role {' or '.join(access.value)}")
        return Caller(role=max(roles, key=Access.ANY.value.index))

    def _check_local(self, request: Request) -> None:
        headers = request.headers
        # At its defaults nginx adds no header, but it speaks HTTP/1.0, as no client of today does.
        if request.version != "1.1" or not self._last_names.issuperset(headers):
            if request.version != "1.1" or any(n in _PROXY_HEADERS or b"x-forwarded-" in n for n in headers):
                raise AccessError(
                    "keys_required",
                    "Behind a proxy, or over HTTP/1.0, the service needs keys: set PRUDENT_ADMIN_KEYS",
                )
            self._last_names = {*headers, b"content-length", b"content-type"}
        host = headers.get(b"host", b"")
        if host != self._last_host:
            self._check_name("Host", host, prefix="//")
            self._last_host = host
        if b"origin" in headers:
            self._check_name("Origin", headers[b"origin"], prefix="")

    def _check_name(self, header: str, value: bytes, prefix: str) -> None:
        text = value.decode("latin-1")
        name = _host_name(prefix + text)
        try:
            local = name in self._allowed or ip_address(name or "").is_loopback
        except ValueError:
            local = False
        if not local:
            raise AccessError(
                f"foreign_{header.lower()}",
                f"With no keys set, the {header} {quoted(text)} is refused. "
                "Set PRUDENT_ADMIN_KEYS, or add the name to PRUDENT_ALLOWED_HOSTS",
            )


def _host_name(url: str) -> str | None:
    try:
        return None if "@" in url else urlsplit(url).hostname
    except ValueError:
        return None
