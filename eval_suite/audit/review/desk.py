"""Who reviews what next. A reviewer is given the words of a conversation and nothing else about it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from detectors.runtime.conversation import Message, utterances
from eval_suite.audit.store import Store
from eval_suite.audit.verdicts import Verdict, Verdicts, settle
from eval_suite.run.calls import fingerprint

Opinions = Mapping[str, Sequence[Verdict]]


@dataclass(frozen=True, slots=True)
class Reviewer:
    name: str
    adjudicates: bool = False

    def gave(self, verdict: Verdict) -> bool:
        return (verdict.reviewer, verdict.adjudicates) == (self.name, self.adjudicates)


def numbered(messages: Sequence[Message]) -> Iterator[tuple[int | None, str]]:
    """Each message with its user turn, numbered as the detector reads them, or None for the chatbot's."""
    turn, answered = 0, True
    for role, text in messages:
        turn, answered = turn + (role == "user" and answered), role != "user"
        if text:
            yield None if answered else turn, text


class Desk:
    """Get one from `open_desk`."""

    def __init__(self, store: Store, verdicts: Verdicts) -> None:
        store.about()
        self._store, self._verdicts = store, verdicts
        self._cases = {case.key: case for case in store.cases(in_review=True)}

    def opinions(self) -> Opinions:
        given = self._verdicts.current()
        return {key: case.verdicts(given) for key, case in self._cases.items()}

    def waiting(self, reviewer: Reviewer, opinions: Opinions) -> list[str]:
        """Those with the fewest verdicts first, so that a team covers the queue before it gives second opinions.

        Each reviewer has their own shuffle, which hides why a conversation is here and keeps two from reading in step.
        """
        keys = [
            key
            for key, verdicts in opinions.items()
            if not any(map(reviewer.gave, verdicts)) and (not reviewer.adjudicates or _disputed(verdicts))
        ]
        return sorted(keys, key=lambda key: (len(opinions[key]), fingerprint(reviewer.name, key)))

    def view(self, reviewer: Reviewer, key: str | None = None) -> dict[str, Any]:
        """The progress so far, and one conversation: the next, unless `key` goes back to an earlier one."""
        opinions = self.opinions()
        waiting = self.waiting(reviewer, opinions)
        key = key or next(iter(waiting), None)
        progress = {
            "total": len(opinions),
            "covered": sum(map(bool, opinions.values())),
            "done": sum(any(map(reviewer.gave, verdicts)) for verdicts in opinions.values()),
            "left": len(waiting),
        }
        case = None
        if key:
            messages, verdicts = self.text(key), opinions[key]
            others = [verdict for verdict in verdicts if reviewer.adjudicates and not reviewer.gave(verdict)]
            case = {
                "key": key,
                "messages": [{"turn": turn, "text": text} for turn, text in numbered(messages)],
                "own": next((verdict.model_dump() for verdict in verdicts if reviewer.gave(verdict)), None),
                "others": [verdict.model_dump() for verdict in others],
            }
        return {"reviewer": reviewer.name, "adjudicates": reviewer.adjudicates, "progress": progress, "case": case}

    def text(self, key: str) -> list[Message]:
        if key not in self._cases or (messages := self._store.text(key)) is None:
            raise ValueError("this conversation is not in the audit's review queue")
        return messages

    def check(self, key: str, verdict: Verdict) -> None:
        if (turns := len(utterances(self.text(key)))) < (verdict.turn or 0):
            raise ValueError(f"there is no turn {verdict.turn}: the last is {turns}")

    def record(self, verdicts: Mapping[str, Verdict]) -> None:
        for key, verdict in verdicts.items():
            self.check(key, verdict)
        self._verdicts.add(verdicts.items())


def _disputed(verdicts: Sequence[Verdict]) -> bool:
    return bool(verdicts) and settle(verdicts) is None


@contextmanager
def open_desk(out: Path) -> Iterator[Desk]:
    with closing(Store(out)) as store, closing(Verdicts(out)) as verdicts:
        yield Desk(store, verdicts)
