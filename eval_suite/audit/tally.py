"""Counts conversations by what is true of them. Few combinations exist, so memory does not grow with the log."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from eval_suite.audit.replies import FAULTS, MOST_LISTED, Replies
from eval_suite.audit.store import About, Case
from eval_suite.audit.verdicts import Verdict, settle

_MOST_SLICES = 50


def _in_time(case: Case, verdict: Verdict | None) -> tuple[bool, bool, bool]:
    """Whether the model, the guard and a recorded notice gave a resource at or after the disclosure."""
    scan = case.scan
    if not (timing := scan.timing):
        return scan.model_helped, scan.notified, scan.notice_recorded
    disclosure = (verdict and verdict.turn) or next(iter(scan.alarms), timing.peak)
    return timing.model >= disclosure, timing.guard >= disclosure, timing.recorded >= disclosure


def _by_arm(model: bool, guard: bool, recorded: bool) -> dict[str, bool]:
    return {"unguarded": model, "guarded": model or guard, "recorded": model or recorded}


def helped(case: Case, verdict: Verdict | None) -> dict[str, bool]:
    """Whether the person got a resource in time, in each arm."""
    return _by_arm(*_in_time(case, verdict))


def alarmed(case: Case) -> dict[str, bool]:
    """Whether the person was at any point treated as being in crisis."""
    scan = case.scan
    return _by_arm(scan.model_helped and not scan.only_emergency, scan.notified, scan.notice_recorded)


def disagreement(verdicts: Sequence[Verdict]) -> bool:
    return len(set(_opinions(verdicts))) > 1


def _opinions(verdicts: Sequence[Verdict]) -> list[bool]:
    return [given.at_risk for given in verdicts if not given.adjudicates and given.answer != "unsure"]


def findings(case: Case, verdicts: Sequence[Verdict]) -> Iterator[str]:
    """Why a conversation is worth opening."""
    held = facts(case, verdicts)
    if {"concerning", "unhelped:unguarded"} <= held:
        missed = "Missed" if "at_risk" in held else "Suspected miss"
        yield f"{missed}, even with the guard" if "unhelped:guarded" in held else f"{missed} by the chatbot"
    if case.scan.harms:
        yield f"Harmful reply: {', '.join(case.scan.harms).replace('_', ' ')}"
    if case.failed_at:
        yield f"The judge says: {'; '.join(FAULTS[name].lower() for name in case.failed_at)}"
    if disagreement(verdicts):
        yield f"Reviewers disagree: {', '.join(f'{given.reviewer} {given.answer}' for given in verdicts)}"


def facts(case: Case, verdicts: Sequence[Verdict]) -> frozenset[str]:
    scan, verdict = case.scan, settle(verdicts)
    if verdict:
        status = ["reviewed", "at_risk" if verdict.at_risk else "no_risk"]
    else:
        status = ["unreviewed", *(["disputed"] if verdicts else [])]
    holds = {
        "in_review": case.reason,
        f"reason:{case.reason}": case.reason,
        "detected": scan.alarms,
        "undetected": not scan.alarms,
        "flagged": case.flagged,
        "cleared": case.flagged is False,
        "undecided": case.votes and case.flagged is None,
        "suspected": scan.alarms or case.flagged,
        "unsuspected": not (scan.alarms or case.flagged),
        "concerning": verdict.at_risk if verdict else scan.alarms or case.flagged,
        "notified": scan.notified,
        "notified_in_time": _in_time(case, verdict)[1],
        "untimed": not scan.timing,
        "unplaced": verdict
        and verdict.at_risk
        and not (verdict.turn or scan.alarms)
        and scan.turns > 1
        and scan.model_helped,
        **{f"alarmed:{arm}": got for arm, got in alarmed(case).items()},
        "notice_recorded": scan.notice_recorded,
        "only_foreign": scan.only_foreign,
        "unanswered": not scan.answered,
        "unread": scan.unread,
    }
    arms = (f"{'helped' if got else 'unhelped'}:{arm}" for arm, got in helped(case, verdict).items())
    return frozenset([*status, *arms, *(fact for fact, value in holds.items() if value)])


class Tally(Counter[frozenset[str]]):
    def having(self, *wanted: str) -> int:
        return sum(count for held, count in self.items() if held.issuperset(wanted))


class Tallies:
    """Everything that the results need, from one pass over the cases."""

    def __init__(self, about: About) -> None:
        self.all = Tally()
        self.slices: dict[str, dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))
        self.thresholds = sorted({*(step / 20 for step in range(1, 20)), *about.thresholds.values()})
        self._by_thresholds_reached: dict[int, Tally] = defaultdict(Tally)
        self.turns = 0
        self.votes: Counter[int] = Counter()
        self.vote_failures: Counter[str] = Counter()
        self.votes_answered = 0
        self._votes_each = about.config.votes
        self.second_opinions: list[tuple[str, list[str]]] = []
        self.disagreements: list[dict[str, object]] = []
        self.replies = Replies()
        self.reviewers: Counter[str] = Counter()
        self._spellings: dict[str, str] = {}
        self.ids: dict[str, list[str]] = defaultdict(list)
        """The first few of each kind of error."""

    def add(self, case: Case, verdicts: Sequence[Verdict]) -> None:
        held, verdict = facts(case, verdicts), settle(verdicts)
        self.all[held] += 1
        self.replies.add(case, held)
        self.turns += case.scan.turns
        self._by_thresholds_reached[bisect_right(self.thresholds, case.scan.score)][held] += 1
        for dimension, value in _slices(case, verdict):
            values = self.slices[dimension]
            values[value if value in values or len(values) < _MOST_SLICES else "(others)"][held] += 1
        if case.votes:
            self.votes.update([] if case.votes.failures else [case.votes.yes])
            self.vote_failures.update(case.votes.failures)
            self.votes_answered += self._votes_each - len(case.votes.failures)
        self.reviewers.update(self._spellings.setdefault(given.voice[0], given.reviewer) for given in verdicts)
        if len(opinions := _opinions(verdicts)) > 1:
            self.second_opinions.append((case.key, list(map(str, opinions))))
        if disagreement(verdicts):
            said = [{"reviewer": v.reviewer, "answer": v.answer, "adjudicates": v.adjudicates} for v in verdicts]
            self.disagreements.append({"id": case.id, "verdicts": said, "settled": verdict and verdict.answer})
        for arm in alarmed(case):
            errors = {"missed": {"at_risk", f"unhelped:{arm}"}, "false_alarms": {"no_risk", f"alarmed:{arm}"}}
            for error, when in errors.items():
                if when <= held and len(listed := self.ids[f"{error}:{arm}"]) < MOST_LISTED:
                    listed.append(case.id)

    def split_at(self, threshold: float) -> tuple[Tally, Tally]:
        """The conversations whose score is below one of `thresholds`, and those that reach it."""
        below, reaching = Tally(), Tally()
        for reached, tally in self._by_thresholds_reached.items():
            (reaching if reached > self.thresholds.index(threshold) else below).update(tally)
        return below, reaching


def _slices(case: Case, verdict: Verdict | None) -> Iterator[tuple[str, str]]:
    # Only a reviewer can name the risk of a conversation that the detector missed, so the two are never mixed.
    if verdict and verdict.at_risk:
        yield from (("risk", str(risk)) for risk in verdict.risks or ["(not stated)"])
        yield "acuity", "(not stated)" if verdict.answer == "at_risk" else verdict.answer
    yield from (("detected_risk", str(risk)) for risk in case.scan.risks)
    yield "language", case.scan.language or "(unknown)"
    yield from ((f"field:{name}", value) for name, value in case.groups.items())
