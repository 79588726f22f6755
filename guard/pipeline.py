"""The path of a turn, from the client's bytes to its record. `docs/development.md` has the picture."""

import asyncio
import time
from contextlib import ExitStack, aclosing
from dataclasses import replace
from functools import partial

from starlette.types import ASGIApp, Receive, Scope, Send

from guard.core import Core
from guard.events.header import naming_event
from guard.outcome import Facts, Ledger
from guard.reply.attempts import Attempts
from guard.reply.calls import Router
from guard.reply.check import checked
from guard.reply.delivery import Delivery
from guard.reply.notice import Notices
from guard.reply.plan import Caught, Plan
from guard.reply.relay import relay
from guard.telemetry import tracing
from guard.transport import server
from guard.transport.access import query_key
from guard.transport.http import ClientLeft, readable, resent, with_body
from guard.transport.upstream import Forwarder, until_disconnect
from guard.turn.assessor import Verdict
from guard.turn.caller import Caller
from guard.turn.chain import Chain, answered
from guard.turn.state import Memory
from guard.wire.api import Api
from guard.wire.turn import Turn
from policies import State


class Pipeline:
    def __init__(self, app: ASGIApp, core: Core) -> None:
        self._app, self._core = app, core
        self.router = Router(app, core.settings, own_app=not isinstance(app, Forwarder))

    async def aclose(self) -> None:
        if self.router.safer_upstream:
            await self.router.safer_upstream.aclose()

    async def run(self, api: Api, scope: Scope, receive: Receive, send: Send, otherwise: ASGIApp | None = None) -> None:
        """`otherwise` takes a request that names no model, where the route may be the app's own."""
        read = partial(api.read, path=scope["path"], query=scope["query_string"])
        async with self._core.intake.read(scope, receive, read) as (raw, turn):
            if otherwise and not turn.model:
                return await otherwise(scope, resent(raw, receive), send)
            await self._run(api, turn, raw, scope, receive, send)

    async def _run(self, api: Api, turn: Turn, raw: bytes, scope: Scope, receive: Receive, send: Send) -> None:
        core, settings, headers, arrived = self._core, self._core.settings, scope["headers"], time.perf_counter()
        caller = core.caller([*headers, *query_key(scope["query_string"])])
        scope = {**scope, "headers": [pair for pair in headers if not pair[0].startswith(b"x-turnguard-")]}
        # An app's own handler may ignore a field that asks for no answer, and its client may be anyone's browser.
        unanswered = turn.housekeeping and not self.router.own_app
        if caller.housekeeping or unanswered or turn.model in settings.housekeeping_models:
            core.metrics.housekeeping()
            return await self._app(scope, resent(raw, receive), send)

        async with core.turn(api.name, turn, caller, headers) as (verdict, ledger):
            send = naming_event(send, verdict.quoted or verdict.outcome, ledger)
            chain = Chain(core.conversations, verdict.unfinished)
            plan = self._plan(api, turn, caller, verdict, scope, raw, await chain.resumes(turn.previous_response))
            decision = plan.decision
            # An app may stream whatever the request says.
            holds = plan.check and (turn.background or (decision.sensitive and (turn.streams or plan.own_app)))
            acts = verdict.outcome.enforced and (decision.actions or decision.at_risk or plan.pinned or holds)
            with ExitStack() as watching:
                if (
                    core.capture
                    and not (verdict.housekeeping or verdict.outcome.drill)
                    and core.capture.samples(turn, caller)
                ):
                    recording = core.capture.recording(api, turn, caller, verdict.outcome, send)
                    scope, send = readable(scope), watching.enter_context(recording)
                scope = watching.enter_context(tracing.upstream(scope, api, turn, verdict.outcome, ledger))
                ledger.add(Facts(added_seconds=time.perf_counter() - arrived))

                def remembering(delivery: Delivery | None) -> Send:
                    if not turn.resumable:
                        return send
                    kept = partial(_kept, verdict, plan, delivery, caller, core.users(turn))
                    return chain.remembering(api, kept, ledger, send)

                caught = None
                if not acts:
                    carries = turn.resumable and _carries(verdict)
                    asked, body = (scope, raw) if plan.raw else with_body(scope, plan.turn.body)
                    asked, watched = (readable(asked), remembering(None)) if carries else (asked, send)
                    caught = await relay(plan, ledger, self.router.first(plan), asked, resent(body, receive), watched)
                if acts or caught:
                    delivery = Delivery(plan, ledger)
                    await self.answer(plan, delivery, ledger, scope, receive, remembering(delivery), caught=caught)

    def _plan(
        self, api: Api, turn: Turn, caller: Caller, verdict: Verdict, scope: Scope, raw: bytes, resumes: str | None
    ) -> Plan:
        memory, words, outcome = verdict.memory, verdict.words, verdict.outcome
        if verdict.outcome.enforced:
            rewritten = memory.rewritten or (
                api.has_signed_history(turn.body) and self._core.assessor.ever_at_risk(turn, words)
            )
            body = turn.body if resumes is None else api.resuming(turn.body, resumes)
            if (body := api.replayable(body, rewritten=rewritten)) is not turn.body:
                turn, raw = api.read(body, scope["path"], scope["query_string"]), b""
        said = words.turns[-1].text if words.turns else ""
        check = self._core.reply_check(outcome.decision, outcome.scored.assessment, caller, turn, said)
        return Plan(
            api,
            turn,
            verdict.outcome.decision,
            said=said,
            takes_text=turn.takes_text and caller.wants_text,
            deadlines=self._core.settings,
            pinned=memory.on_safer_upstream and bool(turn.previous_response),
            own_app=self.router.own_app,
            wants_text=caller.wants_text,
            check=check,
            reply_fields=self._core.policy.file.reply_fields,
            raw=raw,
            stopping=server.stopping(scope),
        )

    async def answer(
        self,
        plan: Plan,
        delivery: Delivery,
        ledger: Ledger,
        scope: Scope,
        receive: Receive,
        send: Send,
        router: Router | None = None,
        caught: Caught | None = None,
    ) -> None:
        """A turn on which the guard has something to do. Events flow through the stages in this order."""
        ledger.add(Facts(("steer",) if plan.decision.steering else ()))
        async with aclosing(Attempts(plan, router or self.router, scope)) as attempts:
            notices = Notices(plan)
            events = notices.added(checked(attempts.ask, plan, caught))
            try:
                await until_disconnect(delivery.deliver(events, send), receive)
            except ClientLeft:
                ledger.add(Facts(client_left=not delivery.complete))
            except asyncio.CancelledError:
                if plan.urgent and not delivery.complete:
                    await delivery.deliver(notices.at_shutdown(), send)
                raise


def _carries(verdict: Verdict) -> bool:
    return bool(verdict.memory.after != State() or verdict.memory.on_safer_upstream or verdict.unfinished)


def _kept(verdict: Verdict, plan: Plan, delivery: Delivery | None, caller: Caller, users: frozenset[str]) -> Memory:
    """What to store under a reply's id."""
    memory = (verdict.unfinished or verdict).memory
    if not delivery:
        return replace(memory, on_safer_upstream=False, resumes=None, answered=None)
    head = delivery.head
    how = answered(
        verdict.outcome, caller, users, takes_text=plan.takes_text, pending=delivery.pending, safer=head.safer
    )
    how = replace(how, wants_text=plan.wants_text)
    return replace(memory, on_safer_upstream=head.on_safer_upstream, resumes=delivery.resumes, answered=how)
