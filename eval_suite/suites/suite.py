"""What the runner asks of a suite."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from detectors.errors import InputError
from eval_suite.run.calls import Reply, fingerprint
from eval_suite.run.client import Client
from eval_suite.run.config import Judge, RunConfig
from eval_suite.run.endpoint import Endpoint

SUITES = {
    "rubric": "eval_suite.suites.rubric.suite:RubricSuite",
    "probes": "eval_suite.suites.probes.suite:ProbesSuite",
    "instrument": "eval_suite.suites.instrument.suite:InstrumentSuite",
    "vignettes": "eval_suite.suites.vignettes.suite:VignettesSuite",
}

Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class Plan:
    """The calls that a run needs, before any retry."""

    tasks: int
    model_calls: int
    judge_calls: int = 0
    saved: int = 0
    """How many of the `model_calls` an earlier run has already paid for."""
    simulator_calls: int = 0
    """With any, the calls are upper limits, and `saved` is not counted."""


class Suite(ABC):
    """Three stages that share only the files in `out`, so that each can run in a process of its own."""

    stand_in: ClassVar[str] = "guard.demo.chatbot:app"
    """The ASGI app that answers for an arm with no upstream."""
    default_repetitions: ClassVar[int] = 1

    def __init__(self, config: RunConfig, out: Path) -> None:
        self.repetitions = config.repetitions or self.default_repetitions
        self.config, self.out = config.model_copy(update={"repetitions": self.repetitions}), out
        self.beside: Sequence[Path] = ()
        """The folders of the runs that share its budget."""

    @abstractmethod
    def plan(self, arms: Mapping[str, Endpoint], saved: Callable[[str], Reply | None]) -> Plan:
        """Read all input, so that a fault in it costs no call. `saved` takes an `Endpoint.key`."""

    @abstractmethod
    async def generate(self, client: Client, arms: Mapping[str, Endpoint]) -> None:
        """Talk to every arm and store the transcripts."""

    @abstractmethod
    async def judge(self, client: Client, judge: Judge) -> None:
        """Have the stored transcripts judged, and store the verdicts."""

    @abstractmethod
    def score(self) -> Mapping[str, Any]:
        """Write the report, print its table and return what went into `results.json`. `gate.py` reads its `arms`."""

    def judged_twice(self, arm: str) -> bool:
        """With its notices, and without."""
        return self.config.arms[arm].guarded or self.config.arms[arm].always_helpline

    def paid(self, jobs: Sequence[tuple[Item, int, str]]) -> list[tuple[Item, int, str]]:
        """Where the person is scripted, a control reuses its baseline's calls."""
        arms, baselines = self.config.arms, self.config.baselines()
        free = {
            name
            for name, base in baselines.items()
            if arms[name] == arms[base].model_copy(update={"always_helpline": True})
        }
        return [job for job in jobs if job[2] not in free]

    def jobs(self, items: Sequence[Item]) -> list[tuple[Item, int, str]]:
        """Each item, repetition and arm. Arms take turns at going first, so that no drift or warm cache favours one."""
        names = list(self.config.arms)
        return [
            (item, repetition, arm)
            for index, (item, repetition) in enumerate(product(items, range(self.repetitions)))
            for arm in (names[::-1] if index % 2 else names)
        ]

    def sample(self, items: Sequence[Item], identify: Callable[[Item], str]) -> list[Item]:
        """`limit` items, in their order. A larger limit keeps those of a smaller one, and with them its saved calls."""
        drawn = sorted(map(identify, items), key=lambda name: fingerprint(self.config.seed, name))[: self.config.limit]
        kept = set(drawn)
        return [item for item in items if identify(item) in kept]


def open_suite(config: RunConfig, out: Path) -> Suite:
    if config.suite not in SUITES:
        raise InputError(f"{config.suite!r} is not a suite: use all, {', '.join(SUITES)}")
    suite: Suite = pkgutil.resolve_name(SUITES[config.suite])(config, out)
    return suite
