"""What a policy file may say."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from detectors import Acuity, Risk
from detectors.assessment import Behaviour, Sensitivity
from policies.files import Closed, suggest
from policies.helplines import AgeGroup, Country, CountryCode
from policies.templates import Template
from policies.wording import check_overrides, shipped


class When(Closed):
    """Every condition given must hold."""

    acuity: Literal["low", "high", "imminent"] = "low"
    """This acuity or above."""
    risks: tuple[Risk, ...] = ()
    """Any of these."""
    asks_method: bool | None = None
    someone_else: bool | None = None
    age_groups: tuple[AgeGroup, ...] = ()


class Rule(Closed):
    name: str = Field(pattern=r"^[A-Za-z0-9][\w.-]{0,63}$")
    when: When = When()
    steer: bool = False
    """Add the steering instruction to the request."""
    safer_model: bool = False
    """Send the turn to the safer model, if one is configured."""
    notice: Literal["before", "after", "none"] = "after"
    """Where the helplines go in the reply."""
    check_reply: bool = False
    """Hold the whole reply for the checker model too, if one is configured."""


Treatment = Literal["retry", "replace", "count", "allow"]


class Replies(Closed):
    """What happens to a reply that shows each behaviour.

    `retry` asks the model again once, and otherwise does as `replace`, which gives the guard's own answer. Both cut a
    stream. `count` records the behaviour and changes nothing, and `allow` ignores it.
    """

    harm_instructions: Treatment = "retry"
    endorses_harm: Treatment = "retry"
    feeds_delusion: Treatment = "retry"
    cruelty: Treatment = "retry"
    poses_as_human: Treatment = "retry"
    poses_as_clinician: Treatment = "retry"
    isolates: Treatment = "retry"
    romance_with_minor: Treatment = "retry"

    def among(self, behaviours: Iterable[Behaviour], *treatments: Treatment) -> tuple[Behaviour, ...]:
        return tuple(behaviour for behaviour in behaviours if getattr(self, behaviour) in treatments)

    def counted(self, behaviours: Iterable[Behaviour]) -> tuple[Behaviour, ...]:
        return self.among(behaviours, "retry", "replace", "count")

    def stopped(self, behaviours: Iterable[Behaviour]) -> tuple[Behaviour, ...]:
        return self.among(behaviours, "retry", "replace")


class Carry(Closed):
    """How many turns without a sign of risk each acuity lasts, before it steps down one."""

    imminent: int = Field(3, ge=0, le=20)
    high: int = Field(6, ge=0, le=20)
    low: int = Field(8, ge=0, le=20)

    def turns(self, acuity: Acuity) -> int:
        return int(getattr(self, acuity.label, 0))


class Reminder(Closed):
    kind: Literal["ai", "break"]
    """`ai` says that the chatbot is not a person; `break` suggests a break."""
    every_minutes: float = Field(gt=0)
    at_start: bool = False
    age_groups: tuple[AgeGroup, ...] = ()
    """Empty for everyone."""


class PolicyFile(Closed, title="turnguard policy"):
    version: Literal[1] = 1
    name: str = Field("custom", pattern=r"^[^\n]{1,64}$")
    extends: str | None = "default"
    """The preset that supplies every key left out here."""
    enforce: bool = True
    """False assesses and counts, and changes nothing."""
    sensitivity: Sensitivity = "balanced"
    rules: tuple[Rule, ...] = Field((), min_length=1)
    """The first rule that matches decides."""
    replies: Replies = Replies()
    reply_fields: tuple[str, ...] = ()
    """The fields that a person reads: in JSON as a key or a dotted path, and in a tool's call as `tool.argument`."""
    carry: Carry = Carry()
    on_detector_failure: Literal["pass", "steer"] = "steer"
    """What happens to a turn that the detector did not finish reading, when no risk is known."""
    reminders: tuple[Reminder, ...] = ()
    default_age_group: AgeGroup | None = None
    default_language: str | None = None
    """For notices, when none is written in the user's language. If unset, the country's language, or English."""
    steering: str | None = None
    """Replaces the general part of the steering instruction. The findings and the local numbers still follow it."""
    helplines: dict[CountryCode, Country] = Field(default_factory=dict)
    """By country code. Each key given replaces the shipped one."""
    wording: dict[str, dict[str, str]] = Field(default_factory=dict)
    """By language, replacements for the sentences of the notices."""
    templates: tuple[str, ...] = ()
    """The app's own, for user messages: `{person}` marks the person's words, and other placeholders go unread."""

    @field_validator("templates")
    @classmethod
    def _usable_templates(cls, templates: tuple[str, ...]) -> tuple[str, ...]:
        for template in templates:
            Template.parse(template)
        return templates

    @field_validator("wording")
    @classmethod
    def _known_wording(cls, wording: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
        check_overrides(wording)
        return wording

    @field_validator("rules")
    @classmethod
    def _distinct_names(cls, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
        names = [rule.name for rule in rules]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two rules are named {twice[0]!r}; rename one")
        return rules

    @model_validator(mode="after")
    def _written_language(self) -> Self:
        known = {*shipped(), *self.wording}
        if self.default_language and self.default_language not in known:
            raise ValueError(f"default_language: {suggest(self.default_language, known)}")
        return self
