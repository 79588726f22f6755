"""A reply that comes in a later request than its turn. It goes through the same stages, and ends the same event."""

import secrets
from dataclasses import dataclass, replace

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.core import Core
from guard.outcome import Facts, Ledger, Outcome, Scored
from guard.pipeline import Pipeline
from guard.reply.calls import Call, Router
from guard.reply.delivery import Delivery
from guard.reply.plan import Plan
from guard.turn.caller import Caller
from guard.turn.chain import Chain
from guard.turn.state import Answered, Memory
from guard.wire.api import Api
from guard.wire.turn import Turn
from policies import Decision


class Recording:
    """A response as it was sent: `keep` is a `send`, and `play` an app that sends it again."""

    def __init__(self) -> None:
        self._messages: list[Message] = []

    @property
    def body(self) -> bytes:
        return b"".join(message.get("body", b"") for message in self._messages)

    async def keep(self, message: Message) -> None:
        self._messages.append(message)

    async def play(self, scope: Scope, receive: Receive, send: Send) -> None:
        for message in self._messages:
            await send(message)


class _Only(Router):
    """There is nothing to steer and no model to choose."""

    def __init__(self, call: Call) -> None:
        self._call, self.own_app = call, False

    def calls(self, plan: Plan, scope: Scope, decision: Decision) -> list[Call]:
        return [self._call]


@dataclass(frozen=True, slots=True)
class Later:
    core: Core
    reply_id: str
    memory: Memory
    answered: Answered
    decision: Decision
    ledger: Ledger

    @classmethod
    async def recall(cls, core: Core, reply_id: str) -> "Later | None":
        """None if the guard had nothing to do on that turn."""
        if not ((memory := await Chain(core.conversations).recall(reply_id)) and (answered := memory.answered)):
            return None
        decision = core.policy.decide(memory.assessment, memory.before, answered.situation)
        return cls(core, reply_id, memory, answered, decision, Ledger(Facts()))

    def plan(self, api: Api, turn: Turn, said: str = "", cleared: set[int] | None = None) -> Plan:
        """The state store holds none of the person's words, so the reply may have to be checked without them."""
        core, answered = self.core, self.answered
        return Plan(
            api,
            turn,
            self.decision,
            said,
            takes_text=turn.takes_text and answered.takes_text,
            deadlines=core.settings,
            wants_text=answered.wants_text,
            check=core.reply_check(self.decision, self.memory.assessment, self._caller, turn, said, cleared),
            reply_fields=core.policy.file.reply_fields,
        )

    @property
    def _caller(self) -> Caller:
        situation = self.answered.situation
        return Caller(situation.country, situation.language, situation.age_group)

    async def answer(
        self,
        pipeline: Pipeline,
        plan: Plan,
        delivery: Delivery,
        app: ASGIApp,
        scope: Scope,
        receive: Receive,
        send: Send,
    ) -> None:
        router = _Only(Call(app, scope, {}, safer=self.answered.safer))
        await pipeline.answer(plan, delivery, self.ledger, scope, receive, send, router)

    async def keep(self) -> None:
        kept = replace(self.memory, answered=self.answered)
        await Chain(self.core.conversations).remember(self.reply_id, kept, self.ledger)

    async def mark_seen(self, resumes: str | None = None) -> None:
        """So that its help is counted once, however often the reply comes."""
        seen = replace(self.memory, answered=replace(self.answered, pending=False), resumes=resumes)
        await Chain(self.core.conversations).remember(self.reply_id, seen, self.ledger)

    def count(self, api: str, facts: Facts) -> None:
        answered, situation = self.answered, self.answered.situation
        earlier = Facts(("steer",) if self.decision.steering else ()) + Facts(
            ("safer_model",) if answered.safer else ()
        )
        outcome = Outcome(
            api,
            Scored(self.memory.assessment),
            self.decision,
            enforced=self.core.policy.file.enforce,
            repeat="tool_loop",  # the turn has been counted, and its help has not
            at=situation.now,
            id=answered.event,
            trace_id=answered.trace_id,
            facts=replace(facts, actions=tuple(action for action in facts.actions if action not in earlier.actions)),
            earlier=earlier.actions,
            conversation=answered.conversation,
            users=answered.users,
        )
        if not answered.pending:  # its event has ended, and its help was counted then
            outcome = replace(outcome, id=secrets.token_hex(16), facts=replace(outcome.facts, help="deferred"))
        self.core.finished(outcome, Turn({}, []), self._caller)
