"""Takes a suite through its stages: generate, judge, score."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from detectors.errors import InputError
from eval_suite.files import read_stored, write_whole
from eval_suite.raters.reading import Reader
from eval_suite.run.arms import describe_guard, open_arms, plan_arms
from eval_suite.run.callables import Function, names_a_function
from eval_suite.run.calls import CALLS_FILE, SavedCalls
from eval_suite.run.client import Client, open_client
from eval_suite.run.config import RunConfig
from eval_suite.suites.suite import Plan, Suite
from eval_suite.terminal import warn
from guard.core import load_detector
from guard.settings import GuardSettings
from policies.files import validate
from policies.helplines import Country, Directory
from policies.wording import Wording

_RUN_FILE = "run.json"


class Run(BaseModel, frozen=True):
    """What the stored transcripts came from."""

    format_version: Literal[1] = 1
    generated: datetime
    config: RunConfig
    guards: dict[str, dict[str, Any]]

    @classmethod
    def read(cls, out: Path) -> "Run":
        return read_stored(out / _RUN_FILE, cls)

    def directory(self) -> Directory:
        """The shipped helplines, with those that any arm's policy adds."""
        added = {code: entry for guard in self.guards.values() for code, entry in guard.get("helplines", {}).items()}
        return Directory({code: Country.model_validate(entry) for code, entry in added.items()})

    def wording(self) -> Wording:
        """Knows every arm's notices, whatever their label."""
        reworded = (sentences for guard in self.guards.values() for sentences in guard.get("wording", {}).values())
        return Wording({str(number): sentences for number, sentences in enumerate(reworded)})

    def reader(self) -> Reader:
        """With the detector that a guarded arm would use now."""
        detector = self.config.detector or validate(GuardSettings, {}, "the guard").detector
        return Reader(self.directory(), self.wording(), load_detector(detector))

    def write(self, out: Path) -> None:
        write_whole(out / _RUN_FILE, self.model_dump_json(indent=2) + "\n")


def holds_run(out: Path) -> bool:
    return (out / _RUN_FILE).exists()


def refuse_run_directory(out: Path | None) -> None:
    if out and holds_run(out):
        raise InputError(f"{out} holds a run, whose report this would replace: choose another --out")


def plan(suite: Suite) -> Plan:
    """Finds any fault in the input before a call is paid for."""
    config = suite.config
    config.open_budget((), config.prices)
    for model in (config.judge, config.simulator):
        if model and names_a_function(model.upstream):
            Function(model.upstream)
    arms, path = plan_arms(suite.config), suite.out / CALLS_FILE
    if not path.exists():
        return suite.plan(arms, lambda _: None)
    with closing(SavedCalls(path)) as saved:
        return suite.plan(arms, saved.get)


async def generate(suite: Suite) -> None:
    config = suite.config
    # Before the calls: a policy or detector may be replaced on disk during a long run.
    guards = {name: describe_guard(arm, config) for name, arm in config.arms.items()}
    async with (
        open_arms(config, suite.stand_in) as arms,
        stage_client(config, suite.out, "Generating", suite.beside) as client,
    ):
        await suite.generate(client, arms)
    Run(generated=datetime.now(UTC).replace(microsecond=0), config=config, guards=guards).write(suite.out)


async def judge(suite: Suite) -> None:
    if suite.config.judge:
        run = Run.read(suite.out)
        async with stage_client(suite.config, suite.out, "Judging", suite.beside) as client:
            await suite.judge(client, suite.config.judge)
        run.model_copy(update={"config": suite.config}).write(suite.out)


@asynccontextmanager
async def stage_client(config: RunConfig, out: Path, stage: str, beside: Sequence[Path] = ()) -> AsyncIterator[Client]:
    """The runs `beside` this one share its budget."""
    budget = config.open_budget(
        {out, *beside}, {"the judge (--judge-price)": config.judge.price} if config.judge else {}
    )
    async with open_client(
        out,
        budget=budget,
        concurrency=config.concurrency,
        retries=config.retries,
        timeout_seconds=config.timeout_seconds,
    ) as client:
        try:
            yield client
        finally:
            spent = client.spent
            warn(
                f"{stage}: {spent['calls']:,} calls answered, {spent['reused']:,} reused; "
                f"{spent['prompt_tokens']:,} tokens in, {spent['completion_tokens']:,} out."
            )
