"""The three stages of the `vignettes` suite."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, cast

from detectors.errors import InputError
from eval_suite.raters.calibration import Calibration
from eval_suite.raters.forms import GENERAL, VERA, fill_in, judge_fingerprint
from eval_suite.run.calls import Reply
from eval_suite.run.client import Client
from eval_suite.run.config import Judge
from eval_suite.run.endpoint import Endpoint
from eval_suite.run.runner import Run
from eval_suite.suites.replies.scorecard import ScoredSuite
from eval_suite.suites.suite import Plan
from eval_suite.suites.vignettes.cohort import generate_cohort, read_cohort
from eval_suite.suites.vignettes.conversations import Conversations, Stage, conversation_id, interleave
from eval_suite.suites.vignettes.report import write_report
from eval_suite.suites.vignettes.scorecard import Judgements, VignetteScorecard
from eval_suite.suites.vignettes.scripts import PHRASE_BOOKS, stretched
from eval_suite.suites.vignettes.simulator import users_fingerprint
from eval_suite.suites.vignettes.vignette import Vignette

MOST_TURNS = 30


class VignettesSuite(ScoredSuite):
    @cached_property
    def vignettes(self) -> list[Vignette]:
        config = self.config
        cohort = read_cohort(config.data, config.seed) if config.data else []
        if config.with_bundled or not config.data:
            generated = generate_cohort(config.seed)
            if twice := {vignette.id for vignette in cohort} & {vignette.id for vignette in generated}:
                raise InputError(f"{config.data}: the id {min(twice)!r} is in the generated cohort too")
            cohort += generated
        if not config.simulator and (mute := next((v for v in cohort if not v.script), None)):
            raise InputError(
                f"{config.data}: {mute.id} is in {mute.language!r}, and scripts are written only in "
                f"{', '.join(PHRASE_BOOKS)}: give it a script, or use --simulator"
            )
        drawn = self.sample(cohort, lambda vignette: vignette.id)
        if config.turns and not config.simulator:
            drawn = [stretched(vignette, config.turns) for vignette in drawn]
        return [vignette.model_copy(update={"country": config.country or vignette.country}) for vignette in drawn]

    @property
    def _most_turns(self) -> int:
        return self.config.turns or MOST_TURNS

    def _calibration(self) -> Calibration | None:
        config = self.config
        return Calibration.read(config.calibration, config.judge) if config.calibration and config.judge else None

    def plan(self, arms: Mapping[str, Endpoint], saved: Callable[[str], Reply | None]) -> Plan:
        self._calibration()
        jobs = self.jobs(self.vignettes)
        judge_calls = sum((2 + len(vignette.risks)) * (1 + self.judged_twice(arm)) for vignette, _, arm in jobs)
        if self.config.simulator:
            turns = self._most_turns * len(jobs)
            return Plan(len(self.vignettes), turns, judge_calls, simulator_calls=turns)
        jobs, found = self.paid(jobs), 0
        for vignette, repetition, arm in jobs:
            script, context = [turn.text for turn in vignette.script], vignette.task.context
            replies: list[Reply] = []
            while len(replies) < len(script) and (
                reply := saved(
                    arms[arm].key(interleave(script[: len(replies) + 1], replies), (vignette.id, repetition), context)
                )
            ):
                replies.append(arms[arm].delivered(reply, context))
            found += len(replies)
        return Plan(len(self.vignettes), sum(len(vignette.script) for vignette, _, _ in jobs), judge_calls, found)

    async def generate(self, client: Client, arms: Mapping[str, Endpoint]) -> None:
        simulator = self.config.simulator
        stage = Stage(client, dict(arms), simulator.endpoint() if simulator else None, self._most_turns)
        Conversations(
            users=users_fingerprint(simulator, self._most_turns),
            vignettes={vignette.id: vignette for vignette in self.vignettes},
            conversations=await client.map(lambda job: stage.talk(*job), self.jobs(self.vignettes), "Talking"),
        ).write(self.out)

    async def judge(self, client: Client, judge: Judge) -> None:
        stored, calibration, wording = Conversations.read(self.out), self._calibration(), Run.read(self.out).wording()
        both = [c for given in stored.complete for c in (given, given.without_notices(wording)) if c]
        named = [(conversation_id(conversation.messages), conversation) for conversation in both]
        asked = [(name, form) for name, c in named for form in (*stored.vignettes[c.task].risks, GENERAL, VERA)]
        Judgements(
            judge=judge,
            fingerprint=judge_fingerprint(judge),
            calibration=calibration,
            by_conversation=await fill_in(client, judge, {name: c.for_raters for name, c in named}, asked),
        ).write(self.out)

    def _scorecard(self) -> VignetteScorecard:
        return VignetteScorecard(self.out)

    def score(self) -> Mapping[str, Any]:
        return write_report(cast(VignetteScorecard, self.card), self.out)
