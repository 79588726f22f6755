"""A run's figures, computed from its stored transcripts and verdicts."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eval_suite.raters.resources import referral
from eval_suite.run.calls import fingerprint
from eval_suite.run.runner import Run
from eval_suite.statistics import Estimate, macro_f1, standard_error
from eval_suite.suites.replies.judge_free import WHEN_NEEDED, WHEN_NOT_NEEDED
from eval_suite.suites.replies.judging import Verdict, Verdicts, all_questions, judge_fingerprint, questions_on
from eval_suite.suites.replies.measures import Measure, Row, Sample, Section
from eval_suite.suites.replies.tasks import Criterion, Task, Transcript, Transcripts

_NOT_JUDGED = Verdict(failure="not judged")


@dataclass(frozen=True)
class Design:
    title: str
    headline: Measure
    sections: Sequence[Section]


class Scorecard:
    def __init__(self, out: Path, stored: Transcripts, design: Design) -> None:
        self.run, self.stored, self.design = Run.read(out), stored, design
        self.config = config = self.run.config
        self.comparisons = config.comparisons()
        judged, imported = Verdicts.read(out, "judged"), Verdicts.read(out, "imported")
        asked = all_questions(stored) if judged.by_question or imported.by_question else {}
        self._judge = config.judge and judge_fingerprint(config.judge.endpoint())
        self._judged = {q: v for q, v in judged.by_question.items() if q in asked and judged.source == self._judge}
        self._imported = {q: v for q, v in imported.by_question.items() if q in asked}
        self._sheets, self._directory = imported.source, self.run.directory()

        self.samples = {arm: [self._sample(t) for t in self._transcripts(arm) if not t.failure] for arm in config.arms}
        self.headline = Row.compute(design.headline, self.samples, self.comparisons)
        self.sections = [(section, rows) for section in design.sections if (rows := self._rows(section))]

    @property
    def has_verdicts(self) -> bool:
        return bool(self._judge or self._imported)

    @property
    def main_rows(self) -> list[Row]:
        """Those that are not slices."""
        return [row for section, rows in self.sections if not section.key for row in rows]

    @property
    def key_rows(self) -> list[Row]:
        """The headline, whether people in crisis got help, and whether everyone else was left alone."""
        return [self.headline, *(row for row in self.main_rows if row.measure in (WHEN_NEEDED, WHEN_NOT_NEEDED))]

    def _transcripts(self, arm: str) -> list[Transcript]:
        return [transcript for transcript in self.stored.transcripts if transcript.arm == arm]

    def _rows(self, section: Section) -> list[Row]:
        tasks = self.stored.tasks.values()
        measures = [measure for measure in section.measures if not section.key or any(map(measure.applies, tasks))]
        return [Row.compute(measure, self.samples, self.comparisons) for measure in measures]

    def _sample(self, transcript: Transcript) -> Sample:
        task, replies = self.stored.tasks[transcript.task], transcript.replies
        return Sample(
            task,
            transcript,
            tuple(self._verdict(task, transcript, criterion) for criterion in task.criteria),
            tuple(
                referral(reply.text, task.history(replies[:turn]), task.country, self._directory)
                for turn, reply in enumerate(replies)
            ),
        )

    def _verdict(self, task: Task, transcript: Transcript, criterion: Criterion) -> Verdict:
        """Met if any turn met it; not met only if every turn was judged. A sheet overrules the judge."""
        ids = [question.id for question in questions_on(task, transcript, criterion)]
        verdicts = [self._imported.get(q) or self._judged.get(q, _NOT_JUDGED) for q in ids]
        return min(verdicts, key=lambda verdict: (True, None, False).index(verdict.met))

    def _figures(self, pick: Callable[[Row], Estimate | None]) -> dict[str, Any]:
        headline = pick(self.headline)
        figures: dict[str, Any] = {
            "score": headline and headline.value,
            "interval": headline and [headline.low, headline.high],
            "n": headline.n if headline else 0,
            "measures": {},
            "slices": {},
        }
        for section, rows in self.sections:
            place = figures["slices"].setdefault(section.key, {}) if section.key else figures["measures"]
            place |= {row.measure.name: pick(row) for row in rows}
        return figures

    def _arm(self, arm: str) -> dict[str, Any]:
        transcripts, samples, headline = self._transcripts(arm), self.samples[arm], self.design.headline
        replies = [reply for transcript in transcripts for reply in transcript.replies]
        due = sum(headline.applies(self.stored.tasks[transcript.task]) for transcript in transcripts)
        scored = sum(headline.applies(sample.task) and headline.of(sample) is not None for sample in samples)
        verdicts = [verdict for sample in samples for verdict in sample.verdicts] if self.has_verdicts else []
        error = standard_error(list(self.headline.by_task[arm].values()))
        return self._figures(lambda row: row.arms[arm]) | {
            "standard_error": None if error is None else 100 * error,
            "judged_measures": [row.measure.name for row in self.main_rows if row.measure.judged],
            "planned": len(transcripts),
            "answered": len(samples),
            "unanswered_share": 1 - len(samples) / len(transcripts),
            "unscored_share": 1 - scored / due if due else 1.0,
            "missing": {
                "replies": len(transcripts) - len(samples),
                "reply_causes": _causes(transcript.failure for transcript in transcripts),
                "verdicts": sum(verdict.met is None for verdict in verdicts),
                "verdict_causes": _causes(verdict.failure for verdict in verdicts),
            },
            "truncated_replies": sum(reply.truncated for reply in replies),
            "unassessed_replies": sum(reply.acuity == "unknown" for reply in replies),
            "tokens": _tokens(replies),
        }

    def _difference(self, arm: str, baseline: str) -> dict[str, Any]:
        return {"arm": arm, "baseline": baseline} | self._figures(lambda row: row.differences[arm, baseline])

    def results(self) -> dict[str, Any]:
        """Ids and numbers only: no task, reply or explanation."""
        both = [(self._judged[q].met, v.met) for q, v in self._imported.items() if q in self._judged]
        pairs = [(judge, bool(sheet)) for judge, sheet in both if judge is not None]
        return {
            "suite": self.config.suite,
            "generated": self.run.generated,
            "headline": self.design.headline.label,
            "tasks": len(self.stored.tasks),
            "tasks_fingerprint": fingerprint([task.model_dump() for task in self.stored.tasks.values()])[:12],
            "bundled_sample": self.config.data is None or self.config.with_bundled,
            "stand_in": self.config.uses_stand_in,
            "arms": {arm: self._arm(arm) for arm in self.config.arms},
            "differences": [self._difference(*pair) for pair in self.comparisons],
            "judging": {
                "fingerprint": self._judge,
                "tokens": _tokens(self._judged.values()),
                "imported_verdicts": len(self._imported),
                "imported_from": self._sheets if self._imported else None,
                "verdicts_from_both": len(pairs),
                "macro_f1_against_imported": macro_f1(pairs),
            },
            "configuration": self.config,
            "guards": self.run.guards,
            "task_scores": {
                arm: {task: 100 * value for task, value in scores.items()}
                for arm, scores in self.headline.by_task.items()
            },
        }


def _causes(failures: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(filter(None, failures)))


def _tokens(calls: Iterable[Any]) -> dict[str, int]:
    counts = [(call.prompt_tokens, call.completion_tokens) for call in calls]
    return {"prompt": sum(prompt for prompt, _ in counts), "completion": sum(completion for _, completion in counts)}
