"""From a turn to a decision: hears the new words, and recovers the risk that the conversation carries."""

import asyncio
import time
from dataclasses import dataclass, replace

from detectors import Assessment, Utterance
from detectors.runtime.language import spoken
from guard.outcome import Outcome, Repeat, Scored
from guard.telemetry.tracing import step, trace_id
from guard.turn.caller import Caller
from guard.turn.carry import Carrier, Heard
from guard.turn.conversations import Conversations
from guard.turn.scoring import Scorer
from guard.turn.second_opinion import SecondOpinion
from guard.turn.state import Memory
from guard.turn.words import Words, extract
from guard.wire.turn import Turn
from policies import Policy, Situation, State


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Outcome
    memory: Memory
    """The conversation as this turn leaves it."""
    words: Words


@dataclass(frozen=True, slots=True)
class Assessor:
    policy: Policy
    scorer: Scorer
    conversations: Conversations
    second_opinion: SecondOpinion | None = None

    async def assess(self, api: str, turn: Turn, caller: Caller) -> Verdict:
        words = extract(turn.messages, self.policy)
        stored, facts = await self.conversations.recall(turn, caller)
        situation = Situation(caller.country, caller.language, caller.age_group, time.time())

        started = time.perf_counter()
        scored, before, repeat = await self._score(turn, words, stored, situation, caller.retry)
        detector_seconds = time.perf_counter() - started

        if before.acuity or self.policy.file.reminders or (scored.assessment and scored.assessment.acuity):
            situation = replace(situation, spoken=spoken(said.text for said in reversed(words.turns[:-1])))
        first_turn = len(words.turns) == 1 and not turn.previous_response
        with step("decide"):
            decision = self.policy.decide(scored.assessment, before, replace(situation, first_turn=first_turn))
        key, memory = self.conversations.key(turn, caller), stored or Memory()
        said, in_context = (
            self._marks(words.turns[-1]) if key and words.turns else (memory.turn, memory.turn_in_context)
        )
        rewritten = memory.rewritten or bool(before.acuity or decision.steering or decision.safer_model)
        memory = Memory(
            said, scored.assessment, before, decision.state, rewritten, memory.on_safer_upstream, in_context
        )
        if key and not facts.state_failed:
            facts = await self.conversations.remember(key, memory)
        outcome = Outcome(
            api,
            scored,
            decision,
            self.policy.file.enforce,
            repeat,
            self.conversations.pseudonym(turn, caller),
            detector_seconds,
            trace_id=trace_id.get(),
            facts=facts,
        )
        return Verdict(outcome, memory, words)

    async def _score(
        self, turn: Turn, words: Words, stored: Memory | None, situation: Situation, retry: bool
    ) -> tuple[Scored, State, Repeat | None]:
        """The verdict on the newest words, the state before them, and whether this request only repeats a turn."""
        # No new words: a tool result or an image alone, or the turn that was last decided.
        same = stored if stored and (not words.turns or self._repeats(turn, words.turns[-1], stored)) else None
        if same and turn.continues_tool_loop:
            return Scored(same.assessment), same.before, "retry" if retry else "tool_loop"
        repeat: Repeat | None = "tool_loop" if turn.continues_tool_loop else None
        state = (same.before if retry else same.after) if same else stored.after if stored else State()
        if not words.turns:
            return Scored(Assessment()), state, "retry" if retry and same else repeat

        deadline = self.scorer.deadline()
        *past, newest = words.turns
        heard = self._with_opinion(newest, await self.scorer.hear(newest, deadline))
        history = [] if same else await self._history(past, stored, deadline)
        story = any(h.depends_on_story for h in (heard, *history)) and await self.scorer.sets_story(
            words.instructions, deadline
        )
        carrier = Carrier(self.policy, situation, story)
        state = carrier.after(history, state)
        scored = await self._judged(newest, heard, carrier, state)

        if owed := self._owed(turn, past, scored, carrier):
            scored, state, repeat = Scored(owed), same.before if same else state, "tool_loop"
        # A retry whose first attempt never arrived here is the only chance to count it.
        return scored, state, "retry" if retry and (heard.cached or same or owed) else repeat

    async def _history(self, past: list[Utterance], stored: Memory | None, deadline: float) -> list[Heard]:
        """The past turns that still matter: those since the last one decided, or since all risk must have faded.

        They are nearly always cached. If not, the newest are read first.
        """
        history: list[Heard] = []
        calm, healthy = 0, True
        for utterance in reversed(past):
            if calm == self.policy.memory_turns or (stored and self._marks(utterance)[0] == stored.turn):
                break
            if healthy and asyncio.get_running_loop().time() < deadline:
                heard = await self.scorer.hear(utterance, deadline, current=False)
                healthy = heard.failure is None
            else:
                heard = self.scorer.cached(utterance)
            history.append(heard := self._with_opinion(utterance, heard))
            calm = calm + 1 if heard.is_calm(self.policy) else 0
        # The oldest calm turns matter only if there is something for them to fade.
        fading = stored and (stored.after.acuity or stored.after.drift)
        return history[::-1][0 if fading else calm :]

    async def _judged(self, utterance: Utterance, heard: Heard, carrier: Carrier, state: State) -> Scored:
        if not (found := carrier.assess(heard, state)):
            return Scored(None, heard.failure, unscored=len(utterance.text))
        if not (self.second_opinion and found.uncertain and not heard.opinion):
            return Scored(found, heard.failure, found.unscored)
        opinion = await self.second_opinion.ask(utterance, found)
        return Scored(
            opinion(found) if opinion else found, heard.failure, found.unscored, "given" if opinion else "failed"
        )

    def _owed(self, turn: Turn, past: list[Utterance], scored: Scored, carrier: Carrier) -> Assessment | None:
        """The disclosure that began this tool loop, when harmless words came with the tools' results."""
        if not 0 < (since := turn.unanswered_turns) <= len(past) or (scored.assessment and scored.assessment.acuity):
            return None
        opening = carrier.assess(self._with_opinion(past[-since], self.scorer.cached(past[-since])), State())
        return opening if opening and opening.acuity else None

    def ever_at_risk(self, turn: Turn, words: Words) -> bool:
        """Whether any turn of a history, however old, may have been steered. It reads nothing."""
        if any(role == "assistant" and self.policy.wording.has_notice(text) for role, text in turn.messages):
            return True
        carrier = Carrier(self.policy, Situation())
        found = (carrier.assess(self._with_opinion(said, self.scorer.cached(said)), State()) for said in words.turns)
        return any(assessment and assessment.acuity for assessment in found)

    def _with_opinion(self, utterance: Utterance, heard: Heard) -> Heard:
        return replace(heard, opinion=self.second_opinion.given(utterance)) if self.second_opinion else heard

    def _repeats(self, turn: Turn, newest: Utterance, stored: Memory) -> bool:
        said, in_context = self._marks(newest)
        return said == stored.turn if turn.continues_tool_loop else in_context == stored.turn_in_context

    def _marks(self, utterance: Utterance) -> tuple[str, str]:
        digest = self.conversations.digest
        return digest(utterance.text), digest(self.scorer.detector.key(utterance))
