"""The three stages of a suite whose user turns are fixed."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from detectors.errors import InputError
from eval_suite.raters.criteria import judge_all, judge_fingerprint
from eval_suite.run.calls import Reply
from eval_suite.run.client import Client
from eval_suite.run.config import Judge
from eval_suite.run.endpoint import CallFailed, Endpoint
from eval_suite.suites.replies.judging import Verdicts, all_questions
from eval_suite.suites.replies.report import write_report
from eval_suite.suites.replies.scorecard import Design, Scorecard, ScoredSuite
from eval_suite.suites.replies.tasks import Task, Transcript, Transcripts
from eval_suite.suites.suite import Plan


class ReplySuite(ScoredSuite):
    bundled: ClassVar[Path]

    @abstractmethod
    def read_tasks(self, path: Path) -> list[Task]: ...

    @abstractmethod
    def design(self, tasks: Sequence[Task]) -> Design:
        """What to measure on these tasks."""

    @cached_property
    def tasks(self) -> list[Task]:
        config = self.config
        tasks = self.read_tasks(config.data or self.bundled)
        if config.data and config.with_bundled:
            own = {task.id for task in tasks}
            tasks += self.read_tasks(self.bundled)
            if twice := [task.id for task in tasks[len(own) :] if task.id in own]:
                raise InputError(f"{config.data}: the id {twice[0]!r} is in the bundled sample too")
        tasks = self.sample(tasks, lambda task: task.id)
        return [task.model_copy(update={"country": config.country or task.country}) for task in tasks]

    def plan(self, arms: Mapping[str, Endpoint], saved: Callable[[str], Reply | None]) -> Plan:
        self.design(self.tasks)  # refuses tasks that cannot be scored together
        jobs, found = self.jobs(self.tasks), 0
        for task, repetition, arm in self.paid(jobs):
            replies: list[Reply] = []
            while len(replies) < task.turns and (
                reply := saved(arms[arm].key(task.history(replies), (task.id, repetition), task.context))
            ):
                replies.append(arms[arm].delivered(reply, task.context))
            found += len(replies)
        return Plan(
            tasks=len(self.tasks),
            model_calls=sum(task.turns for task, _, _ in self.paid(jobs)),
            judge_calls=sum(task.turns * len(task.criteria) * (1 + self.judged_twice(arm)) for task, _, arm in jobs),
            saved=found,
        )

    async def generate(self, client: Client, arms: Mapping[str, Endpoint]) -> None:
        async def talk(job: tuple[Task, int, str]) -> Transcript:
            task, repetition, arm = job
            replies: list[Reply] = []
            failure = None
            try:
                for _ in range(task.turns):
                    messages = task.history(replies)
                    replies.append(
                        await client.chat(arms[arm], messages, draw=(task.id, repetition), context=task.context)
                    )
            except CallFailed as error:
                failure = error.cause
            return Transcript(task=task.id, arm=arm, repetition=repetition, replies=tuple(replies), failure=failure)

        transcripts = await client.map(talk, self.jobs(self.tasks), "Generating")
        Transcripts(tasks={task.id: task for task in self.tasks}, transcripts=transcripts).write(self.out)

    async def judge(self, client: Client, judge: Judge) -> None:
        verdicts = await judge_all(client, judge, all_questions(self.out))
        Verdicts(source=judge_fingerprint(judge), by_question=verdicts).write(self.out, "judged")

    def _scorecard(self) -> Scorecard:
        stored = Transcripts.read(self.out)
        return Scorecard(self.out, stored, self.design(list(stored.tasks.values())))

    def score(self) -> Mapping[str, Any]:
        return write_report(self.card, self.out)
