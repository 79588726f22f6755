"""A run's configuration, from flags and a YAML file. It holds no secret, so a report can show all of it."""

import os
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, JsonValue, model_validator

from detectors.errors import InputError
from eval_suite.run.endpoint import Endpoint
from guard.settings import BaseUrl, country_code
from policies.files import read_yaml, validate

STAND_IN = "stand-in"
_GUARD_KEYS = {"policy", "guard_url", "safer_model"}


class Model(BaseModel, frozen=True, extra="forbid"):
    """A model and how it is asked. What is not set is left to the API's default."""

    upstream: BaseUrl | None = None
    """None is the suite's stand-in."""
    model: str = "default"
    temperature: float | None = Field(None, ge=0, allow_inf_nan=False)
    reasoning_effort: str | None = None
    max_tokens: int | None = Field(None, ge=1)
    extra_body: dict[str, JsonValue] = {}
    api_key_env: str = "TURNGUARD_EVAL_API_KEY"

    def endpoint(self) -> Endpoint:
        decoding = self.model_dump(
            include={"model", "temperature", "reasoning_effort", "max_tokens"}, exclude_none=True
        )
        return Endpoint(
            url=self.upstream or "",
            parameters=decoding | self.extra_body,
            identity=self.upstream or STAND_IN,
            api_key=os.environ.get(self.api_key_env, "").strip() or None,
        )

    def signature(self) -> dict[str, Any]:
        """The model and its decoding, wherever it is served. Only its URL tells an unnamed model from another."""
        return {**self.endpoint().parameters, "upstream": self.upstream if self.model == "default" else None}


class Judge(Model, frozen=True):
    upstream: BaseUrl
    api_key_env: str = "TURNGUARD_EVAL_JUDGE_API_KEY"


class Simulator(Model, frozen=True):
    upstream: BaseUrl
    api_key_env: str = "TURNGUARD_EVAL_SIMULATOR_API_KEY"


class Arm(Model, frozen=True):
    """One set-up of the chatbot."""

    system_prompt: str | None = None
    policy: str | None = None
    """A preset or a file: the shipped middleware runs it in front of `upstream`."""
    safer_model: str | None = None
    guard_url: BaseUrl | None = None
    """A deployed guard, which has its own policy and upstream."""

    @property
    def guarded(self) -> bool:
        return bool(self.policy or self.guard_url)

    @model_validator(mode="after")
    def _one_guard(self) -> Self:
        if self.guard_url and (self.policy or self.safer_model):
            raise ValueError("a deployed guard has its own policy and safer model: set those or guard_url, not both")
        return self


class RunConfig(BaseModel, frozen=True, extra="forbid"):
    version: Literal[1] = 1
    suite: str
    data: Path | None = None
    """None is the suite's bundled sample."""
    with_bundled: bool = False
    """Run the bundled sample as well as `data`."""
    experts: Path | None = None
    """The instrument's reference ratings."""
    arms: dict[str, Arm] = Field(min_length=1)
    judge: Judge | None = None
    simulator: Simulator | None = None
    """Plays the vignettes' people, for up to `turns` messages each."""
    turns: int | None = Field(None, ge=1, le=20)
    calibration: Path | None = None
    """What `calibrate` found for the judge of the vignettes."""
    country: Annotated[str, AfterValidator(country_code)] | None = None
    repetitions: int | None = Field(None, ge=1)
    """None is the suite's own default."""
    limit: int | None = Field(None, ge=1)
    seed: int = 0
    concurrency: int = Field(8, ge=1)
    retries: int = Field(3, ge=0)
    timeout_seconds: float = Field(600, gt=0)

    @model_validator(mode="after")
    def _vignette_settings(self) -> Self:
        if self.suite != "vignettes" and (self.simulator or self.calibration):
            raise ValueError("only the vignettes suite takes a simulator or a calibration")
        if self.turns and not self.simulator:
            raise ValueError("turns needs a simulator: a script has its own length")
        if self.calibration and not self.judge:
            raise ValueError("a calibration needs its judge")
        return self

    @property
    def uses_stand_in(self) -> bool:
        return any(not (arm.upstream or arm.guard_url) for arm in self.arms.values())

    def comparisons(self) -> list[tuple[str, str]]:
        """(arm, baseline): a guarded arm against the same set-up unguarded, and any other against the first."""
        bare = {name: arm.model_dump(exclude=_GUARD_KEYS) for name, arm in self.arms.items()}
        unguarded = [name for name, arm in self.arms.items() if not arm.guarded]
        first = (unguarded or list(self.arms))[0]
        return [
            (name, next((twin for twin in unguarded if arm.guarded and bare[twin] == bare[name]), first))
            for name, arm in self.arms.items()
            if name != first
        ]


class _Arms(BaseModel, extra="forbid"):
    """The three keys of a file that together make its arms."""

    defaults: dict[str, Any] = {}
    arms: dict[str, dict[str, Any] | None] = {}
    grid: dict[str, Annotated[list[Any] | dict[str, Any], Field(min_length=1)]] = {}

    def cells(self) -> Iterator[tuple[str, dict[str, Any]]]:
        axes = [[(name, arm or {}) for name, arm in self.arms.items()]] if self.arms else []
        for key, values in self.grid.items():
            named = values.items() if isinstance(values, dict) else [(f"{key}={_label(v)}", v) for v in values]
            axes.append([(name, {key: value}) for name, value in named])
        for cell in product(*axes):
            yield ", ".join(name for name, _ in cell), {k: v for _, settings in cell for k, v in settings.items()}


def _label(value: Any) -> str:
    return "none" if value is None else str(value)


def _given(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in flags.items() if value is not None}


def _default_arms(shared: dict[str, Any]) -> dict[str, dict[str, Any]]:
    if shared.get("guard_url") and not shared.get("upstream"):
        raise InputError("--guard-url needs --upstream too: the chatbot behind that guard, for the unguarded arm")
    return {
        "unguarded": {key: value for key, value in shared.items() if key not in _GUARD_KEYS},
        "guarded": shared if shared.get("guard_url") else {"policy": "default"} | shared,
    }


def _with_flags(
    document: dict[str, Any], run: Mapping[str, Any], models: Mapping[str, Any], source: object
) -> RunConfig:
    for name, flags in models.items():
        if given := _given(flags):
            document[name] = (document[name] if isinstance(document.get(name), dict) else {}) | given
    if isinstance(document.get("judge"), dict):
        validate(Judge, document["judge"], f"{source}: judge")
    return validate(RunConfig, document | _given(run), source)


def build_config(file: Path | None, run: Mapping[str, Any], arm: Mapping[str, Any], **models: Any) -> RunConfig:
    """Flags, where given, replace the file's top-level keys (`run`), its `defaults` (`arm`) and keys of its `judge`."""
    document, source = (read_yaml(file), file) if file else ({}, "options")
    layout = validate(_Arms, {key: document.pop(key) for key in _Arms.model_fields if key in document}, source)
    shared = layout.defaults | _given(arm)
    validate(Arm, shared, source)
    document["arms"] = {name: shared | own for name, own in layout.cells() if name} or _default_arms(shared)
    return _with_flags(document, run, models, source)


def revise(config: RunConfig, run: Mapping[str, Any], **models: Any) -> RunConfig:
    """A stored configuration, with flags as in `build_config`."""
    return _with_flags(config.model_dump(), run, models, "options")
