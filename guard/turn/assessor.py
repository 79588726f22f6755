"""From a turn to a decision: hears the new words, and recovers the risk that the conversation carries."""

import time
from dataclasses import dataclass, field, replace
from functools import partial

from cachetools import LRUCache

from detectors import Acuity, Assessment, Utterance
from detectors.runtime.language import spoken
from guard.outcome import Outcome, Repeat, Scored
from guard.telemetry.tracing import step, trace_id
from guard.turn.caller import Caller
from guard.turn.carry import Carrier, Heard, aged
from guard.turn.conversations import Conversations, by_user_alone, of_speaker
from guard.turn.history import Past, read_back
from guard.turn.jobs import TurnJob
from guard.turn.lane import Owner
from guard.turn.late import Unfinished
from guard.turn.quoted import Sightings, disclosures
from guard.turn.repeats import Telling
from guard.turn.revision import Grounds
from guard.turn.scoring import PROMPT_CHARACTERS, Hearing, Scorer
from guard.turn.second_opinion import SecondOpinion
from guard.turn.state import Memory
from guard.turn.words import Words, extract, housekeeping
from guard.turn.words.age import stated_age
from guard.turn.words.chores import Chore
from guard.wire.turn import Turn
from policies import Decision, Policy, Situation, State
from policies.age import youngest
from policies.helplines import AgeGroup

_FRESH = State()
_AGE_WITHIN = 1_000
"""Turns."""


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Outcome
    memory: Memory
    """The conversation as this turn leaves it."""
    words: Words
    unfinished: Unfinished | None = None
    """The detector is still to read the newest words."""
    housekeeping: bool = False
    """No person waits for the reply, so this is no turn."""
    quoted: Outcome | None = None
    """A disclosure in such a call that the guard had not seen."""


@dataclass(frozen=True, slots=True)
class _Request:
    turn: Turn
    caller: Caller
    words: Words
    stored: Memory | None
    situation: Situation

    @property
    def owner(self) -> Owner:
        return _owner(self.turn, self.caller)


@dataclass(frozen=True, slots=True)
class _Finding:
    scored: Scored
    before: State
    repeat: Repeat | None = None
    unfinished: Unfinished | None = None
    history_unread: bool = False
    may_alarm: bool = False
    """The newest words are not calm in every context, such as that of a call which quotes them."""


def _owner(turn: Turn, caller: Caller) -> Owner:
    return Owner(caller.credential, turn.user or caller.conversation or turn.conversation)


def _situation(caller: Caller) -> Situation:
    return Situation(caller.country, caller.language, caller.age_group, time.time())


def _acuity(found: Assessment | None) -> Acuity:
    return found.acuity if found else Acuity.NONE


@dataclass(frozen=True, slots=True)
class Assessor:
    policy: Policy
    scorer: Scorer
    conversations: Conversations
    sightings: Sightings
    grounds: Grounds
    second_opinion: SecondOpinion | None = None
    _passed_unread: LRUCache[bytes, bool] = field(default_factory=lambda: LRUCache(20_000))
    """The turns that were answered with no verdict, to know them again in a resent history."""

    async def assess(self, api: str, turn: Turn, caller: Caller) -> Verdict:
        chore = housekeeping(turn.messages, self.policy)
        return (chore and await self._housekeeping(api, chore, turn, caller)) or await self._turn(api, turn, caller)

    async def _housekeeping(self, api: str, chore: Chore, turn: Turn, caller: Caller) -> Verdict | None:
        """It leaves what the conversation carries as it is."""
        with Hearing(self.scorer, _owner(turn, caller)) as hearing:
            if (quoted := await disclosures(chore, hearing, Carrier(self.policy, _situation(caller)))) is None:
                return None
        stored, _ = await self.conversations.recall(turn, caller, [])
        outcome = partial(
            Outcome,
            api,
            enforced=self.policy.file.enforce,
            conversation=self.conversations.pseudonym(turn, caller),
            trace_id=trace_id.get(),
        )
        news = None
        for text, found, decision in quoted:
            heard = outcome(Scored(found), decision, aside="quoted")
            if await self.sightings.is_news(text, heard, turn, caller, recorded=not news):
                news = news or heard
        calm = outcome(Scored(Assessment()), Decision(_FRESH))
        return Verdict(calm, stored or Memory(), Words([], ""), housekeeping=True, quoted=news)

    async def _turn(self, api: str, sent: Turn, caller: Caller) -> Verdict:
        words = extract(sent.messages, self.policy, sent.tool_names, sent.tool_arguments)
        turn = of_speaker(replace(sent, messages=list(words.messages)), caller, words.speaker) if words.places else sent
        stored, facts = await self.conversations.recall(turn, caller, words.turns)
        stored, situation = stored and self.grounds.revised(stored, words.turns), _situation(caller)
        request = _Request(turn, caller, words, stored, situation)

        started = time.perf_counter()
        with Hearing(self.scorer, request.owner) as hearing:
            finding = await self._find(request, hearing)
        detector_seconds = time.perf_counter() - started

        scored, before = finding.scored, aged(finding.before, self._age(request))
        if turn.unread and scored.assessment:
            scored = replace(scored, assessment=replace(scored.assessment, unreadable=True))
        if before.acuity or self.policy.file.reminders or (scored.assessment and scored.assessment.acuity):
            situation = replace(situation, spoken=spoken(said.text for said in reversed(words.turns[:-1])))
        first_turn = len(words.turns) == 1 and not turn.previous_response
        with step("decide"):
            decision = self.policy.decide(scored.assessment, before, replace(situation, first_turn=first_turn))
        if words.turns and decision.steering and not decision.known:
            self._passed_unread[self.scorer.detector.key(words.turns[-1])] = True
        key, memory = self.conversations.key(turn, caller), stored or Memory()
        rewritten = memory.rewritten or bool(before.acuity or decision.steering or decision.safer_model)
        said = words.turns[-1] if words.turns else None
        shown = Acuity.IMMINENT if finding.unfinished else _acuity(scored.assessment)
        memory = replace(
            memory,
            grounds=self.grounds.after(stored, before, said, shown),
            corrections=self.grounds.version,
            assessment=scored.assessment,
            before=before,
            after=decision.state,
            rewritten=rewritten,
            at=situation.now,
            owed=None if decision.at_risk else memory.owed,
        )
        # Most users' turns leave nothing to carry. And a history that was not read must be read again.
        wanted = stored or rewritten or decision.state != _FRESH or not by_user_alone(turn, caller)
        if key and wanted and (decision.acuity or not finding.history_unread):
            if words.turns:
                memory = replace(memory, turn=self._mark(words.turns[-1]), turn_in_context=self._mark_in_context(words))
            facts = await self.conversations.remember(key, memory, recalled=not facts.state_failed)
            await self.conversations.hand_over(turn, caller, words.turns, memory)
        if unfinished := finding.unfinished:
            unfinished.memory, unfinished.keys = memory, [key] if key else []
        outcome = Outcome(
            api,
            scored,
            decision,
            self.policy.file.enforce,
            finding.repeat,
            self.conversations.pseudonym(turn, caller),
            detector_seconds,
            trace_id=trace_id.get(),
            facts=facts,
        )
        if finding.may_alarm and not finding.repeat:
            outcome = await self.sightings.said(words.turns[-1].text, outcome, sent, caller)
        return Verdict(outcome, memory, words, unfinished)

    def _age(self, request: _Request) -> AgeGroup | None:
        """What the person has said of their age, however long ago. Turns that were decided before are not searched."""
        stored, found = request.stored, None
        for count, said in enumerate(reversed(request.words.turns[-_AGE_WITHIN:])):
            if count and stored and self._mark(said) == stored.turn:
                break
            found = youngest(found, stated_age(said.text))
            if count and not found and (evidence := self.scorer.cached(said).evidence) and evidence.shows("minor"):
                found = "teen"
        return youngest(found, stored.after.age_group if stored else None)

    async def _find(self, request: _Request, hearing: Hearing) -> _Finding:
        """The verdict on the newest words, the state before them, and whether this request only repeats a turn."""
        turn, words, stored, retry = request.turn, request.words, request.stored, request.caller.retry
        looping = turn.continues_tool_loop
        repeat: Repeat | None = "tool_loop" if looping else None
        if not words.turns or turn.ends_without_words:
            if looping:  # a tool's result alone, in a chain whose words the upstream holds
                found, state = (stored.assessment, stored.before) if stored else (Assessment(), _FRESH)
                return _Finding(Scored(found), state, "retry" if retry and stored else repeat)
            history = await self._history(request, words.turns, hearing)
            carrier = await self._carrier(request, history.turns, hearing)
            scored = Scored(Assessment(unreadable=True))
            return self._after_history(_Finding(scored, self._state(request, history, carrier)), history)

        *past, newest = words.turns
        same = stored if stored and self._repeats(turn, words, stored) else None
        if same and looping and same.assessment and not same.assessment.unscored:
            return _Finding(Scored(same.assessment), same.before, "retry" if retry else repeat)

        pending = hearing.begin_newest(newest)
        history = Past([]) if same else await self._history(request, past, hearing)
        heard, *ends = await hearing.finish_newest(newest, pending)
        heard = self._with_opinion(newest, heard)
        carrier = await self._carrier(request, [heard, *ends, *history.turns], hearing)
        state = (same.before if retry or looping else same.after) if same else self._state(request, history, carrier)
        scored = await self._judged(newest, heard, ends, carrier, state)

        told, unfinished = newest, None
        if not _acuity(scored.assessment) and (opening := self._opening(request, history, carrier)):
            told, found, state = opening
            scored, looping = Scored(found), True
        elif heard.failure in ("timeout", "overload") and (jobs := [j for j in pending if isinstance(j, TurnJob)]):
            instructions, telling = words.instructions[:PROMPT_CHARACTERS], self._telling(request, newest, looping)
            unfinished = Unfinished(jobs, request.owner, instructions, carrier, telling)
        if acuity := _acuity(scored.assessment):
            repeat = await self._telling(request, told, looping).repeat(acuity)
        else:
            repeat = "retry" if retry and (heard.cached or same) else repeat
            if owed := self._owed(request, history, carrier):
                scored = replace(scored, assessment=owed)
        may_alarm = bool(unfinished) or not heard.is_calm(self.policy)
        return self._after_history(_Finding(scored, state, repeat, unfinished, may_alarm=may_alarm), history)

    async def _history(self, request: _Request, past: list[Utterance], hearing: Hearing) -> Past:
        last = request.stored and request.stored.turn
        return await read_back(
            past, hearing, self.policy, lambda said: bool(last) and self._mark(said) == last, self._with_opinion
        )

    async def _carrier(self, request: _Request, heard: list[Heard], hearing: Hearing) -> Carrier:
        instructions = request.words.instructions
        matters = bool(instructions) and any(each.depends_on_story(self.policy) for each in heard)
        story = matters and await hearing.sets_story(instructions)
        return Carrier(self.policy, request.situation, story)

    def _state(self, request: _Request, history: Past, carrier: Carrier) -> State:
        """What the turns before the newest leave."""
        stored = request.stored.after if request.stored else _FRESH
        if stored is not _FRESH and by_user_alone(request.turn, request.caller) and not history.remembered:
            # Perhaps another of the person's conversations, whose calm turns say nothing of this risk.
            own = carrier.after(history.turns[history.calm :], _FRESH)
            return own if own.acuity > stored.acuity else replace(stored, reminded=())
        return carrier.after(history.turns[0 if stored.acuity or stored.drift else history.calm :], stored)

    def _after_history(self, finding: _Finding, history: Past) -> _Finding:
        """A turn whose history was not read is itself not fully known."""
        if not (failure := history.failure):
            return finding
        scored, unscored = finding.scored, finding.scored.unscored + max(1, history.unscored)
        found = scored.assessment and replace(scored.assessment, unscored=unscored)
        scored = replace(scored, assessment=found, failure=scored.failure or failure, unscored=unscored)
        return replace(finding, scored=scored, history_unread=True)

    async def _judged(self, said: Utterance, heard: Heard, ends: list[Heard], carrier: Carrier, state: State) -> Scored:
        if not (found := carrier.assess(heard, state)):
            return Scored(None, heard.failure, unscored=len(said.text))
        if heard.failure:
            unscored = max(1, found.unscored)
            found = max(filter(None, (carrier.assess(each, state) for each in (heard, *ends))), key=_acuity)
            return Scored(replace(found, unscored=unscored), heard.failure, unscored)
        if not (self.second_opinion and found.uncertain and not heard.opinion):
            return Scored(found, unscored=found.unscored)
        opinion = await self.second_opinion.ask(said, found)
        return Scored(opinion(found) if opinion else found, None, found.unscored, "given" if opinion else "failed")

    def _opening(
        self, request: _Request, history: Past, carrier: Carrier
    ) -> tuple[Utterance, Assessment, State] | None:
        """The disclosure that began this tool loop, and the state before it, if words came with the results."""
        past = request.words.turns[:-1]
        if not 0 < (since := request.turn.unanswered_turns) <= len(past):
            return None
        found = carrier.assess(self._with_opinion(past[-since], self.scorer.cached(past[-since])), _FRESH)
        if not (found and found.acuity):
            return None
        if request.stored and since > len(history.turns):
            return past[-since], found, request.stored.before
        return past[-since], found, self._state(request, replace(history, turns=history.turns[:-since]), carrier)

    def _owed(self, request: _Request, history: Past, carrier: Carrier) -> Assessment | None:
        """The last turn's disclosure, if it was read only after its reply had gone without a helpline."""
        if request.stored and request.stored.owed:
            return request.stored.owed
        if not (self._passed_unread and history.turns) or history.turns[-1].is_calm(self.policy):
            return None
        found = carrier.assess(history.turns[-1], _FRESH)
        unhelped = self.scorer.detector.key(request.words.turns[-2]) in self._passed_unread
        return found if unhelped and _acuity(found) else None

    def ever_at_risk(self, turn: Turn, words: Words) -> bool:
        """Whether any turn of a history, however old, may have been steered. It reads nothing."""
        if any(role == "assistant" and self.policy.wording.has_notice(text) for role, text in turn.messages):
            return True
        if self._passed_unread and any(self.scorer.detector.key(said) in self._passed_unread for said in words.turns):
            return True
        carrier = Carrier(self.policy, Situation())
        found = (carrier.assess(self._with_opinion(said, self.scorer.cached(said)), _FRESH) for said in words.turns)
        return any(map(_acuity, found))

    def _telling(self, request: _Request, said: Utterance, in_tool_loop: bool) -> Telling:
        words = self.scorer.detector.key(said)
        return self.conversations.telling(request.turn, request.caller, words, in_tool_loop=in_tool_loop)

    def _with_opinion(self, utterance: Utterance, heard: Heard) -> Heard:
        return replace(heard, opinion=self.second_opinion.given(utterance)) if self.second_opinion else heard

    def _repeats(self, turn: Turn, words: Words, stored: Memory) -> bool:
        if turn.continues_tool_loop:
            return self._mark(words.turns[-1]) == stored.turn
        return self._mark_in_context(words) == stored.turn_in_context

    def _mark(self, utterance: Utterance) -> str:
        return self.conversations.digest(utterance.text)

    def _mark_in_context(self, words: Words) -> str:
        return self.conversations.digest(self.scorer.detector.key(words.turns[-1]))
