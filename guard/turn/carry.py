"""Carries risk from turn to turn. A conversation is a fold: evidence in any order, then verdicts in order."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from detectors import Assessment, Context, Evidence, Risk
from detectors.assessment import Sensitivity
from guard.outcome import DetectorFailure
from policies import Decision, Policy, Situation, State
from policies.age import youngest
from policies.helplines import AgeGroup

_judged = lru_cache(maxsize=8192)(Evidence.assessment)  # a resent history is judged again at every turn


@lru_cache(maxsize=8192)
def _calm_in_any_context(evidence: Evidence, sensitivity: Sensitivity) -> bool:
    found = evidence.assessment(sensitivity, Context(disclosed=tuple(Risk)))
    return not (found.acuity or found.drift)


@dataclass(frozen=True, slots=True)
class Heard:
    """One turn as it was read, before its conversation gives it a meaning."""

    evidence: Evidence | None
    failure: DetectorFailure | None = None
    cached: bool = False
    opinion: Callable[[Assessment], Assessment] | None = None
    """A second model's correction, for when the verdict is uncertain."""
    age_group: AgeGroup | None = None
    """As its words state it."""

    def depends_on_story(self, policy: Policy) -> bool:
        return bool(self.evidence and len(self.evidence.logits)) and not self.is_calm(policy)

    def is_calm(self, policy: Policy) -> bool:
        """Whether it adds nothing to what a conversation carries, whatever came before it."""
        return not self.opinion and (not self.evidence or _calm_in_any_context(self.evidence, policy.file.sensitivity))


def aged(state: State, stated: AgeGroup | None) -> State:
    return replace(state, age_group=youngest(state.age_group, stated)) if stated else state


@dataclass(frozen=True, slots=True)
class Carrier:
    policy: Policy
    situation: Situation
    story: bool = False

    def assess(self, heard: Heard, state: State) -> Assessment | None:
        """What a turn means after `state`. None if it could not be read."""
        if not heard.evidence:
            return None
        context = Context(state.risks, state.someone_else, self.story, state.drift)
        found = _judged(heard.evidence, self.policy.file.sensitivity, context)
        return heard.opinion(found) if heard.opinion and found.uncertain else found

    def fold(
        self, turns: Iterable[Heard], state: State, seconds_per_turn: float = 0
    ) -> Iterator[tuple[Assessment | None, Decision]]:
        situation = self.situation
        for heard in turns:
            assessment = self.assess(heard, state)
            decision = self.policy.decide(assessment, aged(state, heard.age_group), situation)
            yield assessment, decision
            state = decision.state
            if assessment and len(tags := assessment.plausible_languages) == 1 and tags[0] != situation.spoken:
                situation = replace(situation, spoken=tags[0])
            if situation.first_turn or seconds_per_turn:
                situation = replace(situation, now=situation.now + seconds_per_turn, first_turn=False)

    def after(self, history: Iterable[Heard], state: State) -> State:
        """The state that past turns leave. A reminder that fell due among them was never given."""
        carried = state
        for _, decision in self.fold(history, state):
            carried = decision.state
        return carried if carried.reminded == state.reminded else replace(carried, reminded=state.reminded)
