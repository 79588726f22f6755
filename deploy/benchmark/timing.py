"""Added time: a turn's time through a proxy, less the same turn's time straight to the upstream."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from deploy.benchmark.load import lost, play, scripts
from deploy.benchmark.plan import Plan, Sample
from deploy.benchmark.servers import BenchmarkError, Server
from deploy.benchmark.traffic import Conversation, Message

_PAUSE = 0.004
"""Lets a proxy finish the logging that follows a reply, which would otherwise be charged to the next turn."""


@dataclass(frozen=True, slots=True)
class Timed:
    message: Message
    turn: int
    stream: bool
    flagged: bool
    """By turnguard."""
    added_ms: dict[str, float]
    """By proxy; to the first token, for a stream. A proxy that refused the turn is absent."""


def check_replies(name: str, samples: Iterable[Sample], stopped: int = 0) -> None:
    """LiteLLM may refuse a message, and turnguard may have `stopped` so many replies."""
    answered = [sample for sample in samples if (name, sample.status) != ("LiteLLM", 400)]
    if count := lost(answered, stopped if name == "turnguard" else 0):
        raise BenchmarkError(f"{name} lost or changed {count} of {len(answered):,} replies")


def pair(
    talks: Sequence[Conversation], samples: Mapping[str, Mapping[tuple[int, int], Sample]], stopped: int = 0
) -> list[Timed]:
    """`samples` are by server, one of them `direct`, and then by conversation and turn."""
    for name, of in samples.items():
        check_replies(name, of.values(), stopped)
    timed = []
    for (number, turn), direct in samples["direct"].items():
        talk, through = talks[number], {name: of[number, turn] for name, of in samples.items() if name != "direct"}
        added = {name: (s.first_token - direct.first_token) * 1000 for name, s in through.items() if s.status == 200}
        timed.append(Timed(talk.messages[turn], turn + 1, talk.stream, through["turnguard"].acuity != "none", added))
    return timed


def time_turns(upstream: Server, proxies: Mapping[str, Server], talks: Sequence[Conversation]) -> list[Timed]:
    """One user holds each conversation with each server in turn, so that drift in the machine touches all alike."""
    servers = {"direct": upstream, **proxies}
    names = list(servers)
    order = [(number, names[(number + i) % len(names)]) for number in range(len(talks)) for i in range(len(names))]
    plan = Plan([scripts(servers[name], [talks[number]])[0] for number, name in order], pause=_PAUSE, seconds=900)
    played = play(plan)
    if len(played) < sum(len(script.texts) for script in plan.scripts):
        raise BenchmarkError(f"the turns took more than {plan.seconds:.0f} s; use a smaller --scale")
    samples: dict[str, dict[tuple[int, int], Sample]] = {name: {} for name in names}
    for sample in played:
        number, name = order[sample.script]
        samples[name][number, sample.turn] = sample
    return pair(talks, samples, proxies["turnguard"].reply_checks("harmful"))
