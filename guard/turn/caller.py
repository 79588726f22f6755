"""What a request's headers say about the person and the call."""

import re
from contextlib import suppress
from dataclasses import dataclass

from guard.settings import CallerSettings, country_code
from guard.wire.routes import CREDENTIALS
from guard.wire.values import Headers
from policies.helplines import AgeGroup

_AGE_GROUPS: dict[str, AgeGroup] = {"child": "child", "teen": "teen", "minor": "teen", "adult": "adult"}


def age_group(value: str) -> AgeGroup | None:
    return _AGE_GROUPS.get(value.strip().lower())


def language_code(value: str) -> str | None:
    """The language of a tag such as `pt-BR`. Traditional Chinese has notices of its own."""
    if re.match("zh[-_](hant|tw|hk|mo)", tag := value.strip().lower()):
        return "zh-Hant"
    return re.split("[-_,;]", tag)[0] or None


@dataclass(frozen=True, slots=True)
class Caller:
    country: str | None = None
    language: str | None = None
    age_group: AgeGroup | None = None
    conversation: str = ""
    credential: bytes = b""
    """Scopes the conversation id, so that two tenants who both say "1" stay apart."""
    wants_text: bool = True
    retry: bool = False
    housekeeping: bool = False

    @classmethod
    def from_headers(cls, headers: Headers, settings: CallerSettings) -> "Caller":
        """A value that makes no sense is ignored: a bad header must not cost anyone their answer."""
        given = dict(headers)
        credential = b"\0".join(given.get(name, b"") for name in (*CREDENTIALS, b"x-turnguard-key"))
        if not settings.trust_client_headers:
            return cls(settings.country, credential=credential)

        def value(name: bytes) -> str:
            raw = given.get(b"x-turnguard-" + name, b"").strip()
            try:
                return raw.decode()
            except UnicodeDecodeError:
                return raw.decode("latin-1")  # as browsers and Node send it

        country = settings.country
        with suppress(ValueError):
            country = country_code(value(b"country"))
        return cls(
            country=country,
            language=language_code(value(b"language")),
            age_group=age_group(value(b"age-group")),
            conversation=value(b"conversation"),
            credential=credential,
            wants_text=value(b"notice").lower() != "header",
            retry=given.get(b"x-stainless-retry-count", b"0") != b"0",
            housekeeping=value(b"housekeeping").lower() in ("1", "true", "yes"),
        )
