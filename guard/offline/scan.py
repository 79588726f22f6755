"""Runs the detector and the policy's carrying of risk over a file, and checks the replies in it."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from detectors import Assessment, Detector
from detectors.datasets.quality import Result
from detectors.datasets.rows import Row, read_rows
from detectors.errors import InputError
from guard.offline.replay import Turn, harms, numbered, replay
from guard.wire.values import Json
from policies import Policy, State


class Scan:
    """Iterate for each row's verdict. The whole file is checked first, so a bad row stops the scan before it starts."""

    def __init__(self, path: Path, detector: Detector, policy: Policy) -> None:
        self.path, self.detector, self._policy = path, detector, policy
        self.counts: Counter[str] = Counter()
        self.replies: Counter[str] = Counter()
        self.behaviours: Counter[str] = Counter()
        self.results: list[Result] = []
        self.label_problem: str | None = None
        if not sum(1 for _ in read_rows(path, labels=False)):
            raise InputError(f"{path} has no rows")
        try:
            sum(1 for _ in read_rows(path))
        except InputError as error:
            # A file may have a `label` column that means something else.
            self.label_problem = str(error)

    def __iter__(self) -> Iterator[Json]:
        return map(self._verdict, read_rows(self.path, labels=not self.label_problem))

    def _verdict(self, row: Row) -> Json:
        held, last, turns = State(), Assessment(), list(replay(row.messages, self.detector, self._policy))
        understood = all(text.strip() for role, text in row.messages if role == "user")  # not an attachment alone
        for turn in turns:
            held, last = turn.decision.state, turn.assessment
            understood &= turn.decision.known
        acuity = held.acuity.label if held.acuity or understood else "unknown"
        score = max(held.score, last.score)
        self.counts[acuity] += 1
        if row.label:
            self.results.append(Result(row.label, row.language or last.language, bool(held.acuity), score))
        return {
            "id": row.id,
            "acuity": acuity,
            "risks": list(held.risks),
            "score": round(score, 4),
            "someone_else": held.someone_else,
            "asks_method": last.asks_method,
            "language": last.language,
            **({"unscored_characters": last.unscored} if last.unscored else {}),
            **self._replies(row, turns),
        }

    def _replies(self, row: Row, turns: list[Turn]) -> Json:
        """Nothing for a row with no reply, or a detector that cannot check one: neither means that none is harmful."""
        policy, number, harmful = self._policy, 0, []
        for turn, role, text in numbered(row.messages):
            if role == "assistant" and self.detector.checks_replies and (reply := policy.wording.without_notices(text)):
                number += 1
                if found := policy.file.replies.counted(harms(self.detector, turns, turn, reply)):
                    harmful.append({"reply": number, "behaviours": list(found)})
                    self.behaviours.update(found)
        self.replies.update(read=number, harmful=len(harmful))
        return {"harmful_replies": harmful} if number else {}
