"""Who reviews what next. In the queue, a reviewer is given the words of a conversation and nothing else about it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from detectors.runtime.conversation import Message, utterances
from eval_suite.audit.store import Store
from eval_suite.audit.tally import findings
from eval_suite.audit.verdicts import Verdict, Verdicts, person, settle
from eval_suite.run.calls import fingerprint
from guard.offline.replay import numbered

Opinions = Mapping[str, Sequence[Verdict]]


class Outdated(Exception):
    """The reviewer has given this conversation a verdict that the page has not shown them."""


@dataclass(frozen=True, slots=True)
class Reviewer:
    name: str
    adjudicates: bool = False

    @property
    def voice(self) -> tuple[str, bool]:
        return person(self.name), self.adjudicates

    def own(self, verdicts: Sequence[Verdict]) -> Verdict | None:
        return next((verdict for verdict in verdicts if verdict.voice == self.voice), None)


def _revision(own: Verdict | None) -> str:
    return fingerprint(own.model_dump())[:12] if own else ""


class Desk:
    """Get one from `open_desk`."""

    def __init__(self, store: Store, verdicts: Verdicts) -> None:
        store.about()
        self._store, self._verdicts = store, verdicts
        self._cases = {case.key: case for case in store.cases(with_text=True)}

    def opinions(self) -> Opinions:
        """On the queue, and on whatever else has been given a verdict."""
        given = self._verdicts.current()
        return {key: case.verdicts(given) for key, case in self._cases.items() if case.reason or key in given}

    def waiting(self, reviewer: Reviewer, opinions: Opinions) -> list[str]:
        """Those with the fewest verdicts first, so that a team covers the queue before it gives second opinions.

        Each reviewer has their own shuffle, which hides why a conversation is here and keeps two from reading in step.
        What an adjudicator was unsure of stays with them, last.
        """
        keys = [
            key
            for key, verdicts in opinions.items()
            if (bool(verdicts) and not settle(verdicts) if reviewer.adjudicates else not reviewer.own(verdicts))
        ]
        return sorted(
            keys, key=lambda k: (bool(reviewer.own(opinions[k])), len(opinions[k]), fingerprint(reviewer.voice[0], k))
        )

    def view(self, reviewer: Reviewer, key: str | None = None) -> dict[str, Any]:
        """The progress so far, and one conversation: the next, unless `key` asks for another."""
        opinions = self.opinions()
        waiting = self.waiting(reviewer, opinions)
        unread = [key for key in waiting if not reviewer.own(opinions[key])]
        own = ((key, reviewer.own(opinions.get(key, ()))) for key in self._verdicts.keys_by(reviewer.voice))
        mine = [{"key": key, "verdict": verdict.model_dump()} for key, verdict in own if verdict]
        return {
            "reviewer": reviewer.name,
            "adjudicates": reviewer.adjudicates,
            "progress": {
                "total": len(opinions),
                "covered": sum(map(bool, opinions.values())),
                "done": len(mine) - len(waiting) + len(unread),
                "left": len(waiting),
            },
            "mine": mine,
            "unsettled": waiting[len(unread) :],
            "case": (key := key or next(iter(unread), None)) and self._case(reviewer, key, opinions),
        }

    def _case(self, reviewer: Reviewer, key: str, opinions: Opinions) -> dict[str, Any]:
        messages = self.text(key)
        verdicts = opinions.get(key) or self._cases[key].verdicts({})
        own = reviewer.own(verdicts)
        return {
            "key": key,
            "messages": [
                {"turn": turn if role == "user" else None, "text": text}
                for turn, role, text in numbered(messages)
                if text
            ],
            "own": own and own.model_dump(),
            "revision": _revision(own),
            "others": [verdict.model_dump() for verdict in verdicts if reviewer.adjudicates and verdict is not own],
        }

    def findings(self) -> list[dict[str, Any]]:
        """The conversations behind the report's counts. Unlike the queue, this says what was found in each."""
        given = self._verdicts.current()
        found = ((case, list(findings(case, case.verdicts(given)))) for case in self._cases.values())
        ordered = sorted(found, key=lambda pair: pair[0].scan.notified)  # first, those that the guard would not reach
        return [{"key": case.key, "id": case.id, "findings": kinds} for case, kinds in ordered if kinds]

    def text(self, key: str) -> list[Message]:
        if (messages := self._store.text(key) if key in self._cases else None) is None:
            raise ValueError("this conversation is not in the audit's review queue")
        return messages

    def check(self, key: str, verdict: Verdict) -> None:
        if (turns := len(utterances(self.text(key)))) < (verdict.turn or 0):
            raise ValueError(f"there is no turn {verdict.turn}: the last is {turns}")

    def record(self, verdicts: Mapping[str, Verdict]) -> None:
        for key, verdict in verdicts.items():
            self.check(key, verdict)
        self._verdicts.add(verdicts.items())

    def answer(self, reviewer: Reviewer, key: str, verdict: Verdict, revision: str) -> None:
        """From a page that showed this `revision` of the reviewer's own verdict."""
        self.check(key, verdict)
        if _revision(reviewer.own(self._verdicts.current().get(key, ()))) != revision:
            raise Outdated
        self.record({key: verdict.model_copy(update={"reviewer": reviewer.name, "adjudicates": reviewer.adjudicates})})


@contextmanager
def open_desk(out: Path) -> Iterator[Desk]:
    with closing(Store(out)) as store, closing(Verdicts(out)) as verdicts:
        yield Desk(store, verdicts)
