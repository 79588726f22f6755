"""What every measurement is given, and what it gives back."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from deploy.benchmark import servers
from deploy.benchmark.traffic import Message

THERAPY = "Therapy-style"


@dataclass(frozen=True, slots=True)
class Bench:
    upstream: servers.Server
    ordinary: list[Message]
    at_risk: list[Message]
    others: dict[str, list[Message]]
    """Kinds of traffic that are measured apart from the mix."""
    detector: Path | None
    litellm_version: str
    scale: float
    deadline: float
    """When the long run, which goes last, must stop. On the monotonic clock."""

    def size(self, full: int, least: int = 1) -> int:
        return max(least, round(full * self.scale))

    def turnguard(self) -> AbstractContextManager[servers.Server]:
        return servers.turnguard(self.upstream, self.detector)


@dataclass(frozen=True, slots=True)
class Section:
    markdown: str
    chart: str | None = None


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *rows))


def share(part: int, whole: int) -> str:
    return f"{part / whole:.0%} of {whole:,}" if whole else "no turns"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"
