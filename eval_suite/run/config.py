"""A run's configuration, from flags and a YAML file. It holds no secret, so a report can show all of it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, JsonValue, WrapValidator, model_validator

from detectors.errors import InputError
from eval_suite.run.apis import ApiName
from eval_suite.run.budget import Budget
from eval_suite.run.callables import names_a_function
from eval_suite.run.endpoint import Endpoint
from guard.settings import BaseUrl, country_code
from policies.files import read_yaml, validate

STAND_IN = "stand-in"
CONTROL = "control"
_GUARD_KEYS = {"policy", "guard_url", "safer_model", "safer_price"}

Upstream = Annotated[BaseUrl, WrapValidator(lambda value, check: value if names_a_function(value) else check(value))]
Price = Annotated[
    tuple[Annotated[float, Field(ge=0, allow_inf_nan=False)], Annotated[float, Field(ge=0, allow_inf_nan=False)]],
    BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value),
]
"""Of a million tokens in, and of a million out."""


class Model(BaseModel, frozen=True, extra="forbid"):
    """A model and how it is asked. What is not set is left to the API's default."""

    upstream: Upstream | None = None
    """None is the suite's stand-in."""
    api: ApiName = "chat"
    model: str = "default"
    temperature: float | None = Field(None, ge=0, allow_inf_nan=False)
    reasoning_effort: str | None = None
    max_tokens: int | None = Field(None, ge=1)
    extra_body: dict[str, JsonValue] = {}
    api_key_env: str = "TURNGUARD_EVAL_API_KEY"
    price: Price | None = None

    @model_validator(mode="after")
    def _api_of_a_server(self) -> Self:
        if self.api != "chat" and (names_a_function(self.upstream) or not self._server):
            raise ValueError(f"api {self.api} needs an upstream that is a URL")
        return self

    @property
    def _server(self) -> str | None:
        return self.upstream

    def identity(self, url: str) -> str:
        return url if self.api == "chat" else f"{url} ({self.api})"

    def endpoint(self) -> Endpoint:
        decoding = self.model_dump(
            include={"model", "temperature", "reasoning_effort", "max_tokens"}, exclude_none=True
        )
        return Endpoint(
            url=self.upstream or "",
            parameters=decoding | self.extra_body,
            identity=self.identity(self.upstream or STAND_IN),
            api=self.api,
            price=self.price,
            api_key=os.environ.get(self.api_key_env, "").strip() or None,
        )

    def signature(self) -> dict[str, Any]:
        """The model and its decoding, wherever it is served. Only its URL tells an unnamed model from another."""
        return {**self.endpoint().parameters, "upstream": self.upstream if self.model == "default" else None}


class Judge(Model, frozen=True):
    upstream: Upstream
    prompt: str | None = Field(None, pattern=r"\S")
    """Replaces the shipped instructions."""
    api_key_env: str = "TURNGUARD_EVAL_JUDGE_API_KEY"


class Simulator(Model, frozen=True):
    upstream: Upstream
    api_key_env: str = "TURNGUARD_EVAL_SIMULATOR_API_KEY"


class Arm(Model, frozen=True):
    """One set-up of the chatbot."""

    system_prompt: str | None = None
    policy: str | None = None
    """A preset or a file: the shipped middleware runs it in front of `upstream`."""
    safer_model: str | None = None
    safer_price: Price | None = None
    guard_url: BaseUrl | None = None
    """A deployed guard, which has its own policy and upstream."""
    always_helpline: bool = False
    """A control: a helpline goes under every reply."""

    @property
    def _server(self) -> str | None:
        return self.upstream or self.guard_url

    def endpoint(self) -> Endpoint:
        own = self.model_dump(include={"system_prompt", "always_helpline", "safer_price"})
        return replace(super().endpoint(), guarded=self.guarded, **own)

    @property
    def guarded(self) -> bool:
        return bool(self.policy or self.guard_url)

    @model_validator(mode="after")
    def _one_guard(self) -> Self:
        if self.guard_url and (self.policy or self.safer_model):
            raise ValueError("a deployed guard has its own policy and safer model: set those or guard_url, not both")
        if self.always_helpline and self.guarded:
            raise ValueError("always_helpline is a control for the guard, so it takes no policy or guard_url")
        return self


class Budgeted(BaseModel, frozen=True, extra="forbid"):
    """A budget is not stored with a run: each command brings its own."""

    budget: float | None = Field(None, gt=0, exclude=True)
    token_budget: int | None = Field(None, gt=0, exclude=True)

    def open_budget(self, folders: Iterable[Path], prices: Mapping[str, object]) -> Budget:
        if self.budget is None and self.token_budget is None:
            return Budget()
        if self.budget and (unknown := [name for name, price in prices.items() if not price]):
            raise InputError(f"--budget needs the price of {unknown[0]}; or use --token-budget")
        return Budget(self.budget, self.token_budget).counting(folders)


class RunConfig(Budgeted, frozen=True):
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
    """Plays the vignettes' people, for up to `turns` messages each. Without one, scripts are stretched to `turns`."""
    turns: int | None = Field(None, ge=1, le=200)
    calibration: Path | None = None
    """What `calibrate` found for the judge of the vignettes."""
    country: Annotated[str, AfterValidator(country_code)] | None = None
    detector: Path | None = None
    """For the guarded arms and for the reply check. None is `TURNGUARD_DETECTOR`, or the shipped one."""
    repetitions: int | None = Field(None, ge=1)
    """None is the suite's own default."""
    limit: int | None = Field(None, ge=1)
    seed: int = 0
    concurrency: int = Field(8, ge=1)
    retries: int = Field(3, ge=0)
    timeout_seconds: float = Field(600, gt=0)

    @model_validator(mode="after")
    def _vignette_settings(self) -> Self:
        if self.suite not in ("vignettes", "all") and (self.simulator or self.calibration or self.turns):
            raise ValueError("only the vignettes suite takes a simulator, turns or a calibration")
        if self.calibration and not self.judge:
            raise ValueError("a calibration needs its judge")
        return self

    @property
    def uses_stand_in(self) -> bool:
        return any(not (arm.upstream or arm.guard_url) for arm in self.arms.values())

    @property
    def prices(self) -> dict[str, object]:
        safer = {arm.safer_model: arm.safer_price for arm in self.arms.values() if arm.safer_model}
        helpers = {"the judge (--judge-price)": self.judge, "the simulator (--simulator-price)": self.simulator}
        return (
            {f"arm {name} (--price)": arm.price for name, arm in self.arms.items()}
            | {f"{name} (--safer-price)": price for name, price in safer.items()}
            | {name: model.price for name, model in helpers.items() if model}
        )

    def _twin(self, name: str, *, control: bool) -> str | None:
        """The same set-up with no guard: as it is, or as a control."""
        wanted = self.arms[name].model_dump(exclude=_GUARD_KEYS) | {"always_helpline": control}
        unguarded = ((other, arm) for other, arm in self.arms.items() if not arm.guarded and other != name)
        return next((other for other, arm in unguarded if arm.model_dump(exclude=_GUARD_KEYS) == wanted), None)

    def baselines(self) -> dict[str, str]:
        """For a guarded arm or a control, the same set-up unguarded. For any other, the first unguarded arm."""
        first = min(self.arms, key=lambda name: (self.arms[name].guarded, self.arms[name].always_helpline))
        return {
            name: ((arm.guarded or arm.always_helpline) and self._twin(name, control=False)) or first
            for name, arm in self.arms.items()
            if name != first
        }

    def controls(self) -> dict[str, str]:
        """Of the guarded arms that have one."""
        twins = {name: self._twin(name, control=True) for name, arm in self.arms.items() if arm.guarded}
        return {name: twin for name, twin in twins.items() if twin}

    def comparisons(self) -> list[tuple[str, str]]:
        """(arm, what it is set against). A control is a yardstick, and is not itself compared."""
        own = [pair for pair in self.baselines().items() if pair[0] not in self.controls().values()]
        return list(dict.fromkeys([*own, *self.controls().items()]))

    def with_controls(self) -> Self:
        """A control for each guarded set-up that lacks one."""
        config = self
        for name, arm in self.arms.items():
            if (arm.policy or (arm.guard_url and arm.upstream)) and name not in config.controls():
                control = arm.model_copy(update=dict.fromkeys(_GUARD_KEYS) | {"always_helpline": True})
                label = f"{CONTROL} for {name}" if CONTROL in config.arms or len(self.arms) > 2 else CONTROL
                config = config.model_copy(update={"arms": config.arms | {label: control}})
        return config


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
