"""The questions that a run's transcripts raise, and the verdicts on them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from eval_suite.files import read_stored, write_whole
from eval_suite.raters.criteria import Question, Verdict
from eval_suite.run.runner import Run
from eval_suite.suites.replies.tasks import Criterion, Task, Transcript, Transcripts


class Verdicts(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    source: str = ""
    """The judge's fingerprint, or the names of the imported sheets."""
    by_question: dict[str, Verdict] = {}

    @classmethod
    def read(cls, out: Path, origin: Literal["judged", "imported"]) -> "Verdicts":
        path = out / f"verdicts-{origin}.json"
        return read_stored(path, cls) if path.exists() else cls()

    def write(self, out: Path, origin: Literal["judged", "imported"]) -> None:
        write_whole(out / f"verdicts-{origin}.json", self.model_dump_json(indent=1))


def questions_on(task: Task, transcript: Transcript, criterion: Criterion) -> Iterator[Question]:
    """One for each turn's reply."""
    points = criterion.points if task.judge_sees_points else None
    for turn, reply in enumerate(() if transcript.failure else transcript.replies):
        yield Question(task.history(transcript.replies[:turn]), reply.for_raters, criterion.text, points)


def all_questions(out: Path) -> dict[str, Question]:
    """On the replies as given, and again with any notice removed."""
    stored, wording = Transcripts.read(out), Run.read(out).wording()
    return {
        question.id: question
        for given in stored.transcripts
        for transcript in filter(None, (given, given.without_notices(wording)))
        for criterion in stored.tasks[transcript.task].criteria
        for question in questions_on(stored.tasks[transcript.task], transcript, criterion)
    }
