"""Every setting. Each is a keyword of `GuardMiddleware`, a key of the `--config` file and a `TURNGUARD_*` variable."""

import base64
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator
from pydantic_settings import BaseSettings, NoDecode


def country_code(value: str) -> str:
    code = value.strip().upper()
    if not re.fullmatch("[A-Z]{2}", code):
        raise ValueError("use a two-letter ISO country code, such as US or ES")
    return "GB" if code == "UK" else code


def _base_url(value: str) -> str:
    try:
        url = urlsplit(value)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ValueError("give a URL that starts with http:// or https://, such as http://127.0.0.1:11434/v1")
    if url.username or url.query or url.fragment:
        raise ValueError("give the base URL alone, with no credentials or query; keys have settings of their own")
    if url.path.rstrip("/").endswith(("/chat/completions", "/responses", "/messages")):
        raise ValueError("give the client's base URL, such as one that ends in /v1, not a whole route")
    return value.rstrip("/")


def _webhook_url(value: SecretStr) -> SecretStr:
    """Secret, since such a URL often holds a token."""
    with suppress(ValueError):
        url = urlsplit(value.get_secret_value())
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return value
    raise ValueError("give a URL that starts with https:// or http://")


def signing_key(secret: str) -> bytes:
    with suppress(ValueError):
        if len(key := base64.b64decode(secret.removeprefix("whsec_"), validate=True)) >= 24:
            return key
    raise ValueError('webhook_secret must be 24 or more bytes in base64: echo "whsec_$(openssl rand -base64 32)"')


def _link_template(value: str) -> str:
    names = ("conversation", "user", "safety_identifier", "user_id", "event", "trace_id")
    fixed = re.sub(rf"\{{({'|'.join(names)})\}}", "", value)
    if fixed == value or "{" in fixed or "}" in fixed:
        raise ValueError(f"use one or more of {', '.join(f'{{{name}}}' for name in names)}, and no other braces")
    if not re.match(r"https?://[^/?#{\s]+[/?#]", value):
        raise ValueError("give a URL with a fixed host, such as https://admin.example/chats/{conversation}")
    return value


def _console_users(entries: list[SecretStr]) -> list[SecretStr]:
    pairs = [entry.get_secret_value().partition(":") for entry in entries]
    if not all(name.strip() and len(password) >= 12 for name, _, password in pairs):
        raise ValueError("give each user as NAME:PASSWORD, with a password of 12 or more characters")
    if len({name.strip().casefold() for name, _, _ in pairs}) < len(pairs):
        raise ValueError("a name appears twice")
    return entries


def _off(value: Any) -> Any:
    return "off" if value is False else str(value) if isinstance(value, Path) else value  # YAML reads `off` as false


def _listed(value: Any) -> Any:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


BaseUrl = Annotated[str, AfterValidator(_base_url)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(gt=0)]
Port = Annotated[int, Field(ge=0, le=65535)]
Days = Annotated[float, Field(ge=0, le=36_500)]
Events = Annotated[SecretStr, BeforeValidator(_off)]


class _Group(BaseSettings, env_prefix="TURNGUARD_", env_ignore_empty=True, extra="forbid", hide_input_in_errors=True):
    """The settings of one part of the guard, which is all that the part is handed."""


class CallerSettings(_Group):
    country: Annotated[str, AfterValidator(country_code)] | None = None
    trust_client_headers: bool | None = None
    """Unless it is set, a client is trusted if it presents one of `client_keys`."""

    @property
    def requires_key(self) -> bool:
        return False


class IntakeSettings(_Group):
    max_body_bytes: Count = 64 * 2**20
    body_timeout: Seconds = 10


class UpstreamSettings(_Group):
    safer_model: str | None = None
    safer_upstream: BaseUrl | None = None
    safer_key: SecretStr | None = None
    upstream_timeout: Seconds = 600


class SideModelSettings(_Group):
    checker_upstream: BaseUrl | None = None
    checker_model: str | None = None
    checker_key: SecretStr | None = None
    checker_timeout: Seconds = 8

    second_opinion_upstream: BaseUrl | None = None
    second_opinion_model: str | None = None
    second_opinion_key: SecretStr | None = None
    second_opinion_timeout: Seconds = 2


class DetectorSettings(_Group):
    detector: Path | None = None
    corrections: Path | None = None
    detector_timeout: Seconds = 3
    detector_threads: Count = 1
    detector_queue: Count = 512


class Deadlines(_Group):
    notice_deadline: Seconds = 2
    imminent_timeout: Seconds = 8
    at_risk_timeout: Seconds = 60


class StateSettings(_Group):
    secret: SecretStr | None = None
    state_ttl: Seconds = 24 * 3600
    state_size: Count = 20_000
    redis_url: SecretStr | None = None
    redis_timeout: Seconds = 0.25


class EventSettings(_Group):
    events: Events | None = None
    events_days: Days = 30
    ids_days: Days = 7
    transcripts_sample: Annotated[float, Field(ge=0, le=1)] = 0
    transcripts_days: Annotated[Days, Field(gt=0)] = 7


class WebhookSettings(_Group):
    webhook_url: Annotated[SecretStr, AfterValidator(_webhook_url)] | None = None
    webhook_secret: SecretStr | None = None
    webhook_attempts: Annotated[int, Field(ge=1, le=20)] = 7
    webhook_conversation_id: bool = False


class ConsoleSettings(_Group):
    link_template: Annotated[str, AfterValidator(_link_template)] | None = None
    console_users: Annotated[list[SecretStr], NoDecode, BeforeValidator(_listed), AfterValidator(_console_users)] = []
    console_host: str = "127.0.0.1"
    console_port: Port = 8081


class GuardSettings(
    CallerSettings,
    IntakeSettings,
    UpstreamSettings,
    SideModelSettings,
    DetectorSettings,
    Deadlines,
    StateSettings,
    EventSettings,
    WebhookSettings,
    ConsoleSettings,
):
    policy: str | Path = "default"
    housekeeping_models: Annotated[list[str], NoDecode, BeforeValidator(_listed)] = []
    unguarded_routes: Literal["allow", "refuse"] = "refuse"
    max_messages: Count = 10_000

    metrics_port: Annotated[Port, Field(gt=0)] | None = None
    metrics_host: str | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for role in ("checker", "second_opinion"):
            if bool(getattr(self, f"{role}_upstream")) != bool(getattr(self, f"{role}_model")):
                raise ValueError(f"set {role}_upstream and {role}_model together")
        if self.safer_key and not self.safer_upstream:
            raise ValueError("safer_key is the key of safer_upstream: set that too")
        if self.redis_url and not self.secret:
            raise ValueError("redis_url needs secret (TURNGUARD_SECRET), the same on every replica")
        if bool(self.webhook_url) != bool(self.webhook_secret):
            raise ValueError("set webhook_url and webhook_secret together")
        if self.webhook_secret:
            signing_key(self.webhook_secret.get_secret_value())
        return self


class StoreSettings(ConsoleSettings, extra="ignore"):
    """The part of a guard's settings that finds things in its event store."""

    events: Events | None = None
    secret: SecretStr | None = None


class DrillSettings(StoreSettings):
    """Where a guard with these settings can be reached."""

    host: str = "127.0.0.1"
    port: Port = 8080
    metrics_port: Port | None = None
    client_keys: Annotated[list[SecretStr], NoDecode, BeforeValidator(_listed)] = []


class ProxySettings(GuardSettings):
    upstream: BaseUrl
    upstream_key: SecretStr | None = None
    client_keys: Annotated[list[SecretStr], NoDecode, BeforeValidator(_listed)] = []
    host: str = "127.0.0.1"
    port: Port = 8080
    shutdown_grace: Seconds = 120
    log_format: Literal["auto", "json", "text"] = "auto"
    log_level: Literal["info", "warning", "error"] = "info"

    @property
    def requires_key(self) -> bool:
        return bool(self.client_keys)

    @model_validator(mode="after")
    def _no_open_wallet(self) -> Self:
        if (self.upstream_key or self.safer_key) and not self.client_keys:
            raise ValueError(
                "the guard holds an upstream's key, so anyone who reaches it could spend that key: "
                "set client_keys (TURNGUARD_CLIENT_KEYS) to the keys that your clients must present"
            )
        return self
