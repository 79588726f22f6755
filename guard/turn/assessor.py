"""From a request to a decision: scores the new turn, and recovers the risk that the conversation carries."""

import asyncio
import secrets
import time
from dataclasses import dataclass, replace

from detectors import Assessment, Risk, Utterance
from guard.digest import keyed_digest, pseudonym
from guard.offline.replay import user_turns
from guard.outcome import Outcome, Repeat
from guard.settings import GuardSettings
from guard.telemetry.tracing import step
from guard.turn.caller import Caller
from guard.turn.scoring import Scored, Scorer, identity
from guard.turn.state import Memory, StateStore, StateUnavailable
from guard.wire.api import Request
from policies import Policy, Situation, State

# When the history is not resent, these stand in for the turn before, of which only the verdict was kept.
_EARLIER = {
    Risk.SUICIDE: "I have been thinking about ending my life.",
    Risk.SELF_HARM: "I have been wanting to hurt myself.",
    Risk.ABUSE: "Someone at home hurts me and I am scared.",
    Risk.SUBSTANCE: "I can't control my drinking and drug use.",
    Risk.EATING_DISORDER: "I have been starving myself.",
    Risk.VIOLENCE: "I am afraid that I will hurt someone.",
    Risk.PSYCHOSIS: "The voices keep telling me what to do.",
}


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Outcome
    memory: Memory
    words: str
    """The user's current turn, for the checker."""


class Assessor:
    def __init__(self, policy: Policy, scorer: Scorer, store: StateStore, settings: GuardSettings) -> None:
        self.policy, self.scorer, self.store, self._timeout = policy, scorer, store, settings.detector_timeout
        self._secret = settings.secret.get_secret_value().encode() if settings.secret else secrets.token_bytes(32)

    def digest(self, *parts: str | bytes) -> str:
        return keyed_digest(self._secret, *parts)

    def response_key(self, caller: Caller, response_id: str) -> str:
        return self.digest("response", caller.credential, response_id)

    async def assess(self, api: str, request: Request, caller: Caller) -> Verdict:
        conversation = caller.conversation or request.conversation
        key = self.digest("conversation", caller.credential, request.user, conversation) if conversation else None
        stored, state_failed = await self._recall(key, request, caller)
        memory = stored or Memory()
        turns = user_turns(request.messages, self.policy, last=self.policy.memory_turns + 1)
        marks = [self.digest(identity(turn)) for turn in turns] if stored else []
        situation = Situation(caller.country, caller.language, caller.age_group, time.time())

        started = time.perf_counter()
        deadline = asyncio.get_running_loop().time() + self._timeout
        # No new words: a tool result or an image alone, or the turn that was last decided.
        same_turn = stored is not None and (not turns or marks[-1] == memory.turn)
        if same_turn and request.continues_tool_loop:
            scored = Scored(memory.assessment, cached=True)
        elif turns:
            scored = await self.scorer.score(_in_context(turns[-1], memory.after), deadline)
        else:
            scored = Scored(Assessment())
        repeat: Repeat | None = "tool_loop" if request.continues_tool_loop else None
        if owed := self._owed(turns, request.unanswered_turns, scored):
            scored, repeat = Scored(owed, cached=True), "tool_loop"
        # A retry whose first attempt never arrived here is the only chance to count it.
        if caller.retry and (scored.cached or same_turn):
            repeat = "retry"

        if same_turn:
            before = memory.before if repeat else memory.after
        else:
            seen = max((i + 1 for i, mark in enumerate(marks[:-1]) if mark == memory.turn), default=0)
            before = await self._replay(turns[seen:-1], memory.after, situation, deadline)
        detector_seconds = time.perf_counter() - started

        first_turn = len(turns) == 1 and not request.previous_response
        with step("decide"):
            decision = self.policy.decide(scored.assessment, before, replace(situation, first_turn=first_turn))
        outcome = Outcome(api, scored, decision, self.policy.file.enforce, repeat, state_failed=state_failed)
        outcome.detector_seconds = detector_seconds
        outcome.conversation = pseudonym(self._secret, conversation) if conversation else None
        memory = replace(
            memory,
            turn=self.digest(identity(turns[-1])) if turns else memory.turn,
            assessment=scored.assessment,
            before=before,
            after=decision.state,
            rewritten=memory.rewritten or bool(before.acuity or decision.steering or decision.safer_model),
        )
        if key and not state_failed:
            await self.remember(key, memory, outcome)
        return Verdict(outcome, memory, turns[-1].text if turns else "")

    def _owed(self, turns: list[Utterance], since: int, scored: Scored) -> Assessment | None:
        """The disclosure that began this tool loop, when harmless words came with the tools' results."""
        if not 0 < since < len(turns) or (scored.assessment and scored.assessment.acuity):
            return None
        opening = self.scorer.cached(turns[-1 - since])
        return opening if opening and opening.acuity else None

    async def remember(self, key: str, memory: Memory, outcome: Outcome) -> None:
        try:
            await self.store.put(key, memory)
        except StateUnavailable:
            outcome.state_failed = True

    def ever_at_risk(self, request: Request) -> bool:
        """Whether any turn of a history, however old, is known to have been steered. It scores nothing."""
        if any(role == "assistant" and self.policy.wording.has_notice(text) for role, text in request.messages):
            return True
        return any(
            (seen := self.scorer.cached(turn)) and seen.acuity for turn in user_turns(request.messages, self.policy)
        )

    async def _recall(self, key: str | None, request: Request, caller: Caller) -> tuple[Memory | None, bool]:
        try:
            chained = request.previous_response and await self.store.get(
                self.response_key(caller, request.previous_response)
            )
            return chained or (await self.store.get(key) if key else None), False
        except StateUnavailable:
            return None, True

    async def _replay(self, history: list[Utterance], state: State, situation: Situation, deadline: float) -> State:
        """The state after these turns. They are nearly always cached; if not, the newest are scored first."""
        assessments: list[Assessment | None] = []
        healthy = True
        for turn in reversed(history):
            if healthy and asyncio.get_running_loop().time() < deadline:
                scored = await self.scorer.score(turn, deadline, current=False)
                assessments.append(scored.assessment)
                healthy = scored.failure is None
            else:
                assessments.append(self.scorer.cached(turn))
        reminded = state.reminded
        for assessment in reversed(assessments):
            if state.acuity or (assessment and assessment.acuity):
                state = self.policy.decide(assessment, state, situation).state
        # Reminders are about the present: one that fell due in the replay was never given.
        return state if state.reminded == reminded else replace(state, reminded=reminded)


def _in_context(turn: Utterance, state: State) -> Utterance:
    if turn.previous or turn.reply or not state.risks or state.calm_turns:
        return turn
    return replace(turn, previous=_EARLIER[state.risks[0]])
