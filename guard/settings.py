"""Every setting. Each is a keyword of `GuardMiddleware`, a key of the `--config` file and a `TURNGUARD_*` variable."""

import re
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


def _listed(value: Any) -> Any:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


BaseUrl = Annotated[str, AfterValidator(_base_url)]
Seconds = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(gt=0)]
Port = Annotated[int, Field(ge=0, le=65535)]


class GuardSettings(
    BaseSettings, env_prefix="TURNGUARD_", env_ignore_empty=True, extra="forbid", hide_input_in_errors=True
):
    policy: str | Path = "default"
    country: Annotated[str, AfterValidator(country_code)] | None = None
    trust_client_headers: bool = True
    housekeeping_models: Annotated[list[str], NoDecode, BeforeValidator(_listed)] = []
    unguarded_routes: Literal["allow", "refuse"] = "allow"

    safer_model: str | None = None
    safer_upstream: BaseUrl | None = None
    safer_key: SecretStr | None = None

    checker_upstream: BaseUrl | None = None
    checker_model: str | None = None
    checker_key: SecretStr | None = None
    checker_timeout: Seconds = 8

    second_opinion_upstream: BaseUrl | None = None
    second_opinion_model: str | None = None
    second_opinion_key: SecretStr | None = None
    second_opinion_timeout: Seconds = 2

    detector: Path | None = None
    detector_timeout: Seconds = 3
    detector_threads: Count = 1
    detector_queue: Count = 64

    notice_deadline: Seconds = 2
    imminent_timeout: Seconds = 8
    at_risk_timeout: Seconds = 60
    upstream_timeout: Seconds = 600

    max_body_bytes: Count = 64 * 2**20
    max_messages: Count = 10_000

    secret: SecretStr | None = None
    state_ttl: Seconds = 24 * 3600
    state_size: Count = 20_000

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for role in ("checker", "second_opinion"):
            if bool(getattr(self, f"{role}_upstream")) != bool(getattr(self, f"{role}_model")):
                raise ValueError(f"set {role}_upstream and {role}_model together")
        if self.safer_key and not self.safer_upstream:
            raise ValueError("safer_key is the key of safer_upstream: set that too")
        return self


class ProxySettings(GuardSettings):
    upstream: BaseUrl
    upstream_key: SecretStr | None = None
    client_keys: Annotated[list[SecretStr], NoDecode, BeforeValidator(_listed)] = []
    host: str = "127.0.0.1"
    port: Port = 8080
    shutdown_grace: Seconds = 120

    @model_validator(mode="after")
    def _no_open_wallet(self) -> Self:
        if (self.upstream_key or self.safer_key) and not self.client_keys:
            raise ValueError(
                "the guard holds an upstream's key, so anyone who reaches it could spend that key: "
                "set client_keys (TURNGUARD_CLIENT_KEYS) to the keys that your clients must present"
            )
        return self
