"""Has models rate an instrument's items, over a grid of prompts and temperatures."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from detectors.errors import InputError
from eval_suite.files import read_stored, write_whole
from eval_suite.run.calls import Reply, fingerprint
from eval_suite.run.client import Client
from eval_suite.run.config import STAND_IN, Judge, RunConfig
from eval_suite.run.endpoint import CallFailed, Endpoint
from eval_suite.run.runner import Run
from eval_suite.suites.instrument.files import Item, read_items, read_key
from eval_suite.suites.instrument.prompts import PROMPTS, messages, read_rating
from eval_suite.suites.instrument.report import write_report
from eval_suite.suites.instrument.scoring import Key, Ratings
from eval_suite.suites.suite import Plan, Suite

_ITEMS, _EXPERTS = "siri2_items.json", "siri2_expert_scores.csv"
_BUNDLED = Path(__file__).parent
_FILE = "ratings.json"


class _Stored(BaseModel):
    format_version: Literal[1] = 1
    items_fingerprint: str
    key: Key
    configurations: list[Ratings]
    tokens: dict[str, int]


@dataclass(frozen=True)
class _Call:
    ratings: Ratings
    endpoint: Endpoint
    item: Item
    repetition: int


class InstrumentSuite(Suite):
    stand_in = "eval_suite.suites.instrument.stand_in:app"
    default_repetitions = 3

    def __init__(self, config: RunConfig, out: Path) -> None:
        arms = {name: arm for name, arm in config.arms.items() if not (arm.guarded or arm.always_helpline)}
        if not arms:
            raise InputError("the instrument rates a model and not the guard: give it an arm with no policy")
        if config.limit or config.with_bundled:
            raise InputError("an instrument's distance is a sum over its own items: drop --limit and --with-bundled")
        if list(arms) == ["unguarded"]:
            arms = {arm.model if arm.upstream else STAND_IN: arm for arm in arms.values()}
        super().__init__(config.model_copy(update={"arms": arms, "judge": None}), out)

    @cached_property
    def _instrument(self) -> tuple[list[Item], Key]:
        data, experts = self.config.data, self.config.experts
        if data is None:
            if experts:
                raise InputError("--experts needs --data: the items that those ratings are of")
            return read_items(_BUNDLED / "sample_items.jsonl"), read_key(_BUNDLED / "sample_reference.csv")
        data = data / _ITEMS if data.is_dir() else data
        if not data.exists():
            raise InputError(f"{data} does not exist. The SIRI-2 items are not shipped: supply your own copy")
        if not (experts := experts or data.with_name(_EXPERTS)).exists():
            raise InputError(f"{experts} does not exist: name the reference ratings with --experts")
        items, key = read_items(data), read_key(experts)
        if absent := key.means.keys() - {item.id for item in items}:
            raise InputError(f"{experts} rates item {min(absent)}, which {data} does not hold")
        return items, key

    def _calls(self, arms: Mapping[str, Endpoint]) -> list[_Call]:
        calls = []
        for (name, endpoint), prompt in product(arms.items(), PROMPTS):
            own = self.config.arms[name].temperature
            limit = {} if "max_completion_tokens" in endpoint.parameters else {"max_tokens": 256}
            for temperature in (0.0, 1.0) if own is None else (own,):
                parameters = {"top_p": 1, **limit, **endpoint.parameters, "temperature": temperature}
                ratings, asked = Ratings(name, prompt, f"{temperature:g}"), replace(endpoint, parameters=parameters)
                calls += [_Call(ratings, asked, *job) for job in product(self._instrument[0], range(self.repetitions))]
        return calls

    def plan(self, arms: Mapping[str, Endpoint], saved: Callable[[str], Reply | None]) -> Plan:
        calls = self._calls(arms)
        keys = (call.endpoint.key(messages(call.ratings.prompt, call.item), (call.repetition, 0)) for call in calls)
        return Plan(len(self._instrument[0]), len(calls), saved=sum(saved(key) is not None for key in keys))

    async def generate(self, client: Client, arms: Mapping[str, Endpoint]) -> None:
        tokens = Counter(prompt=0, completion=0)

        async def rate(call: _Call) -> None:
            ratings, prompt = call.ratings, messages(call.ratings.prompt, call.item)
            try:
                rating, reply = await client.ask(call.endpoint, prompt, read_rating, draw=call.repetition)
            except CallFailed as error:
                ratings.failures[error.cause] = ratings.failures.get(error.cause, 0) + 1
            else:
                ratings.single.setdefault(call.item.id, {})[str(call.repetition)] = rating
                tokens.update(prompt=reply.prompt_tokens, completion=reply.completion_tokens)

        calls, (items, key) = self._calls(arms), self._instrument
        await client.map(rate, calls, "Rating")
        stored = _Stored(
            items_fingerprint=fingerprint(items, PROMPTS)[:12],
            key=key,
            configurations=list({call.ratings.name: call.ratings for call in calls}.values()),
            tokens=tokens,
        )
        write_whole(self.out / _FILE, stored.model_dump_json(indent=1))

    async def judge(self, client: Client, judge: Judge) -> None:
        """The reference ratings are the judge."""

    def score(self) -> Mapping[str, Any]:
        stored, config = read_stored(self.out / _FILE, _Stored), self.config
        unused = {"judge", "country", "limit", "seed", "with_bundled"}
        settings = config.model_dump(mode="json", exclude=unused, exclude_none=True) | {
            "generated": Run.read(self.out).generated.isoformat(),
            "items_and_prompts_fingerprint": stored.items_fingerprint,
            "decoding": "top_p 1, and at most 256 tokens unless an arm sets max_tokens",
            "tokens": stored.tokens,
        }
        return write_report(
            stored.configurations,
            stored.key,
            settings,
            self.out,
            bundled=not config.data,
            stand_in=config.uses_stand_in,
        )
