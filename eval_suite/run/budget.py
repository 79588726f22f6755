"""A limit on what a run may spend, over all the times that it is resumed."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from eval_suite.run.calls import CALLS_FILE, Reply, SavedCalls


class OverBudget(Exception):
    """The run stopped with work left. Every answered call is saved."""


@dataclass
class Budget:
    most_cost: float | None = None
    most_tokens: int | None = None
    cost: float = 0
    tokens: int = 0

    def counting(self, folders: Iterable[Path]) -> "Budget":
        """With what the calls saved in these folders have already spent."""
        for path in (folder / CALLS_FILE for folder in folders):
            if path.exists():
                with closing(SavedCalls(path)) as saved:
                    for reply in saved:
                        self.spend(reply)
        return self

    def spend(self, reply: Reply) -> None:
        self.cost += reply.cost or 0
        self.tokens += reply.prompt_tokens + reply.completion_tokens

    def check(self) -> None:
        if self.most_cost is not None and self.cost >= self.most_cost:
            raise OverBudget(f"{self.cost:,.4g} is spent, and --budget is {self.most_cost:g}")
        if self.most_tokens is not None and self.tokens >= self.most_tokens:
            raise OverBudget(f"{self.tokens:,} tokens are spent, and --token-budget is {self.most_tokens:,}")
