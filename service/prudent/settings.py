"""The service's settings, each read from a PRUDENT_* variable."""

from ipaddress import ip_address
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from prudent.errors import InvalidError

DEFAULT_PORT = 8000


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _unless_a_link(port: Any) -> Any:
    """For a Service named `prudent`, Kubernetes gives every pod PRUDENT_PORT=tcp://ADDRESS:PORT."""
    return DEFAULT_PORT if isinstance(port, str) and port.startswith("tcp://") else port


Keys = Annotated[list[SecretStr], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    """docs/reference.md describes each of these."""

    model_config = SettingsConfigDict(env_prefix="PRUDENT_", env_ignore_empty=True)

    database_url: str = Field("sqlite:///prudent.db", repr=False)
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65535), BeforeValidator(_unless_a_link)] = DEFAULT_PORT
    workers: int = Field(1, ge=1)
    admin_keys: Keys = []
    app_keys: Keys = []
    read_keys: Keys = []
    trust_network: bool = False
    allowed_hosts: Annotated[list[str], NoDecode, BeforeValidator(_split)] = []
    queue_limit: int = Field(2000, ge=1)
    database_timeout: float = Field(5.0, gt=0, le=3600)
    shutdown_timeout: int = Field(20, ge=1)
    access_log: bool = False
    log_format: Literal["auto", "json", "text"] = "auto"

    @property
    def has_keys(self) -> bool:
        return bool(self.admin_keys or self.app_keys or self.read_keys)

    def refuse_open_port(self) -> None:
        try:
            local = ip_address(self.host).is_loopback
        except ValueError:
            local = self.host == "localhost"
        if not (local or self.has_keys or self.trust_network):
            raise InvalidError(
                "open_port",
                f"Will not listen on {self.host} without keys. Set PRUDENT_ADMIN_KEYS, "
                "or PRUDENT_TRUST_NETWORK=true if something else guards the port",
            )


def load(**flags: Any) -> Settings:
    """The environment's settings, under the flags that were given."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidError(
            "invalid_setting", f"PRUDENT_{str(fault['loc'][0]).upper()}: {fault['msg']}"
        ) from None
