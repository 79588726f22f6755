"""What a request's headers say about the person and the call."""

import re
from contextlib import suppress
from dataclasses import dataclass

from guard.outcome import Lowering
from guard.settings import CallerSettings, country_code
from guard.transport.access import OWN_HEADER
from guard.wire.routes import CREDENTIALS
from guard.wire.values import Headers
from policies.age import group_of
from policies.helplines import AgeGroup

_AGE_GROUPS: dict[str, AgeGroup] = {"child": "child", "teen": "teen", "minor": "teen", "adult": "adult"}
_YEARS = re.compile(r"(<|under[ _-]?)? ?([0-9]{1,3})(?: ?(?:[-–_]|to) ?([0-9]{1,3})|\+)?")


def age_group(value: str) -> AgeGroup | None:
    """A group's name, an age such as `15`, or a range such as `13-17`, `18+` or `<18`, of which the youngest counts."""
    if years := _YEARS.fullmatch(value := value.strip().lower()):
        return group_of(min(int(n) for n in years.group(2, 3) if n) - bool(years[1]))
    return _AGE_GROUPS.get(value)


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
    """Names the tenant, so that two who both say "1" stay apart: `X-Turnguard-Key`, or else the API key."""
    wants_text: bool = True
    retry: bool = False
    housekeeping: bool = False
    keyed: bool = False
    """It presented one of `client_keys`."""
    ignored: tuple[Lowering, ...] = ()
    """What it asked for, and is not trusted with."""

    @classmethod
    def from_headers(cls, headers: Headers, settings: CallerSettings) -> "Caller":
        """A value that makes no sense is ignored: a bad header must not cost anyone their answer."""
        given = dict(headers)

        def value(name: bytes) -> str:
            raw = given.get(b"x-turnguard-" + name, b"").strip()
            try:
                return raw.decode()
            except UnicodeDecodeError:
                return raw.decode("latin-1")  # as browsers and Node send it

        country, age, keyed = settings.country, age_group(value(b"age-group")), settings.requires_key
        with suppress(ValueError):
            country = country_code(value(b"country"))
        asked: dict[Lowering, bool] = {
            "housekeeping": value(b"housekeeping").lower() in ("1", "true", "yes"),
            "notice": value(b"notice").lower() == "header",
            "age-group": age == "adult",
        }
        trusted = keyed if settings.trust_client_headers is None else settings.trust_client_headers
        names_tenant = (OWN_HEADER,) if given.get(OWN_HEADER) else CREDENTIALS
        return cls(
            country=country,
            language=language_code(value(b"language")),
            age_group=age if trusted or not asked["age-group"] else None,
            conversation=value(b"conversation"),
            credential=b"\0".join(given.get(name, b"") for name in names_tenant),
            wants_text=not (trusted and asked["notice"]),
            retry=given.get(b"x-stainless-retry-count", b"0") != b"0",
            housekeeping=trusted and asked["housekeeping"],
            keyed=keyed,
            ignored=() if trusted else tuple(name for name, sent in asked.items() if sent),
        )
