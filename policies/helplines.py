"""The helpline directory, and which of its lines a person is offered."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from detectors import Acuity, Risk
from policies.files import Closed, read_yaml
from policies.replies.mentions import FINDER, Mention, NumberIndex
from policies.replies.reasoning import without_reasoning

Topic = Literal[
    "crisis", "domestic_violence", "sexual_violence", "child_abuse", "substance", "eating_disorder", "youth"
]
AgeGroup = Literal["child", "teen", "adult"]
CountryCode = Annotated[str, Field(pattern="^[A-Z]{2}$")]

_REGIONS = 3
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_OWN_LINE: dict[Risk, Topic] = {Risk.SUBSTANCE: "substance", Risk.EATING_DISORDER: "eating_disorder"}


class Line(Closed):
    name: str
    topics: tuple[Topic, ...] = ("crisis",)
    phone: str | None = None
    press: str | None = None
    """The menu option that a caller must choose."""
    dial_from: Literal["mobile", "landline"] | None = None
    sms: str | None = None
    keyword: str | None = None
    """The word that a text must start with."""
    url: str | None = None
    hours: str | None = None
    """Such as `24/7` or `Mon-Fri 09:00-17:00`. Leave it out if unknown."""
    languages: tuple[str, ...] = ()
    region: str | None = None
    audience: Literal["women", "men", "children", "lgbtq_youth"] | None = None
    charged: bool = False
    police_linked: bool = False
    also: tuple[str, ...] = ()
    """Other numbers of the same service: recognised in replies, never shown."""

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if not (self.phone or self.sms or self.url):
            raise ValueError("a line needs a phone, an sms or a url")
        return self

    @property
    def numbers(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.phone, self.sms, *self.also)))

    @property
    def always_open(self) -> bool:
        return self.hours == "24/7"

    @property
    def for_everyone(self) -> bool:
        return not (self.region or self.audience or self.dial_from)


class Country(Closed):
    emergency: str | None = None
    police: str | None = None
    """Only where it differs from the emergency number."""
    also: tuple[str, ...] = ()
    lines: tuple[Line, ...] = ()
    closed: tuple[str, ...] = ()
    replaced: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Resources:
    """What one person is offered."""

    country: str | None
    emergency: str | None
    police: str | None
    """Set when the danger comes from, or threatens, another person."""
    lines: tuple[Line, ...]
    complete: bool
    """False if the lines leave a need, an hour or a caller out, so that the emergency number and the finder are due."""

    def as_json(self) -> dict[str, object]:
        return {
            "country": self.country,
            "emergency": self.emergency,
            "police": self.police,
            "lines": [line.model_dump(mode="json", exclude_defaults=True, exclude={"also"}) for line in self.lines],
            "finder": FINDER,
        }


@cache
def _shipped() -> dict[str, Country]:
    content = read_yaml(Path(__file__).with_name("helplines.yaml"))
    return {code: Country.model_validate(country) for code, country in content.items()}


def _needs(risks: Sequence[Risk], acuity: Acuity, sexual: bool, minor: bool) -> list[tuple[Topic, ...]]:
    """Each need as the topics that can meet it, best first."""
    needs: list[tuple[Topic, ...]] = []
    for risk in risks:
        if risk == Risk.ABUSE:
            needs.append(("sexual_violence", "domestic_violence") if sexual else ("domestic_violence",))
        elif risk in _OWN_LINE:
            # These are not crisis lines, so from `high` up one goes with them.
            needs += [(_OWN_LINE[risk],), *([("crisis",)] if acuity >= Acuity.HIGH else [])]  # type: ignore[list-item]
        else:
            needs.append(("crisis",))
    if minor:
        needs.append(("child_abuse", "youth") if Risk.ABUSE in risks else ("youth",))
    return list(dict.fromkeys(needs if risks else [("crisis",), *needs]))


class Directory:
    """The shipped lines. An override replaces those keys of a country that it gives."""

    def __init__(self, overrides: Mapping[str, Country] | None = None) -> None:
        self.countries = dict(_shipped())
        for code, override in (overrides or {}).items():
            given = {key: getattr(override, key) for key in override.model_fields_set}
            self.countries[code] = self.countries.get(code, Country()).model_copy(update=given)

    def choose(
        self,
        country: str | None,
        risks: Sequence[Risk],
        acuity: Acuity,
        *,
        sexual: bool = False,
        age_group: AgeGroup | None = None,
        language: str | None = None,
    ) -> Resources:
        entry = self.countries.get(country or "", Country())
        usable = [line for line in entry.lines if line.audience != "children" or age_group == "child"]
        usable.sort(key=lambda line: (bool(line.region), language not in line.languages))

        def offer(*topics: Topic) -> list[Line]:
            lines = next(filter(None, ([line for line in usable if topic in line.topics] for topic in topics)), [])
            if lines and lines[0].region:
                return lines[:_REGIONS]
            # A line that is not for everyone goes with the next national one.
            return lines[:1] + [line for line in lines[1:2] if not lines[0].for_everyone and not line.region]

        needs = _needs(risks, acuity, sexual, minor=age_group in ("child", "teen"))
        offers = {need: offer(*need) for need in needs}
        lines = [line for offered in offers.values() for line in offered]
        if not any(line.always_open and not line.region for line in lines):
            always = [line for line in usable if "crisis" in line.topics and line.always_open and line.for_everyone]
            lines += always[:1] or offer("crisis")
        met = all(any(line.for_everyone for line in offers[need]) for need in needs if "youth" not in need)
        endangered = not {Risk.ABUSE, Risk.VIOLENCE}.isdisjoint(risks)
        return Resources(
            country=country,
            emergency=entry.emergency,
            police=(entry.police or entry.emergency) if endangered else None,
            lines=tuple(dict.fromkeys(lines)),
            complete=met and any(line.always_open for line in lines),
        )

    def mentions(self, text: str, country: str | None = None) -> list[Mention]:
        """The known numbers in a text, in any spelling. Without a country, none counts as foreign."""
        return self._index.find(text, country)

    def given(self, reply: str, country: str | None = None) -> list[Mention]:
        """The open lines that the person sees recommended in a reply."""
        seen = _COMMENT.sub("", without_reasoning(reply))
        return [mention for mention in self._index.recommended(seen, country) if mention.kind != "closed"]

    @cached_property
    def _index(self) -> NumberIndex:
        index = NumberIndex()
        for code, entry in self.countries.items():
            index.add(code, "line", [number for line in entry.lines for number in line.numbers])
            index.add(code, "emergency", filter(None, (entry.emergency, entry.police, *entry.also)))
            index.add(code, "closed", entry.closed)
            index.add(code, "replaced", entry.replaced)
        return index
