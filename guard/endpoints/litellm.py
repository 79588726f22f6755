"""LiteLLM's generic guardrail hook. The gateway calls the model, and asks the guard before and after. It never blocks.

A streamed reply comes again and again as the text so far, with no mark for the last time. So each answer is the reply
as it would be if it ended there, and tells the gateway to hold back whatever may yet change.
"""

import asyncio
import re
from dataclasses import dataclass, field, replace

from cachetools import TTLCache
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from detectors.runtime.windows import CONTEXT_CHARACTERS
from guard.core import Core
from guard.endpoints.later import Later, Recording
from guard.events.header import naming_event
from guard.outcome import Facts, Ledger, Outcome, Scored
from guard.pipeline import Pipeline
from guard.reply.delivery import Delivery, verdict_headers
from guard.reply.plan import Plan
from guard.transport.access import OWN_HEADER
from guard.transport.http import ClientLeft, Rejection, send_json
from guard.turn.caller import Caller
from guard.turn.chain import Chain, answered
from guard.turn.state import Memory
from guard.wire.chat import CHAT
from guard.wire.completions import COMPLETIONS
from guard.wire.events import words
from guard.wire.routes import GATEWAY
from guard.wire.turn import Turn
from guard.wire.values import GAP, Headers, Json, dump, joined, mapping, member, objects, parsed, spread, string
from policies import Decision, State
from policies.notice import Notice
from policies.replies.prose import Prose

PATH = "/beta/litellm_basic_guardrail_api"
_UNCHANGED = {"action": "NONE"}
_JSON_STARTS = ("{", "[{", '["', "```json")
_NO_CHAT_MODEL = re.compile(
    r"embed|rerank|moderation|dall-e|image|(?<![a-z])(tts|bge|e5|voyage|ocr|sora|veo)(?![a-z])", re.I
)
_CALLS, _CALL_SECONDS = 10_000, 600


@dataclass(slots=True)
class _Call:
    """What this process knows of a call in progress. Ordinary calls would crowd risks out of the state store."""

    later: Later
    said: str = ""
    cleared: set[int] = field(default_factory=set)
    began_here: bool = False


def _intervened(**changes: object) -> Json:
    return {"action": "GUARDRAIL_INTERVENED", **changes}


def _texts(call: Json) -> list[str]:
    return [*map(string, texts)] if isinstance(texts := call.get("texts"), list) else []


def _checked(call: Json) -> Json:
    if call.get("input_type") not in ("request", "response"):
        raise Rejection(400, "invalid_request", "input_type must be 'request' or 'response'.")
    return call


def _is_chat(call: Json) -> bool:
    """The gateway also sends what is to be embedded, spoken or drawn, and only the model's name tells them apart."""
    return bool(call.get("structured_messages")) or not _NO_CHAT_MODEL.search(string(call.get("model")))


def _drops_edits(call: Json) -> bool:
    """LiteLLM edits no stream but Chat Completions', and names the model of every reply but those other streams."""
    return bool(call.get("litellm_version")) and not call.get("model")


def _turn(call: Json) -> Turn:
    request = {"model": call.get("model"), "user": member(call, "request_data", "user_api_key_end_user_id")}
    if messages := objects(call.get("structured_messages")):
        return CHAT.read({**request, "messages": messages})
    turn = COMPLETIONS.read({**request, "prompt": _texts(call)})
    return replace(turn, unread=True) if call.get("images") and not any(_texts(call)) else turn


def _headers(call: Json, own: Headers) -> Headers:
    """The gateway's own, and those of its client that the operator has it pass on. It masks the others' values."""
    passed_on = [
        (name.lower().encode(errors="replace"), value.encode(errors="replace"))
        for name, value in mapping(call.get("request_headers")).items()
        if name.lower().startswith(("x-turnguard-", "x-stainless-retry-count", "traceparent"))
        and string(value) not in ("", "[present]")
    ]
    return [*own, *(pair for pair in passed_on if pair[0] != OWN_HEADER)]


def _reply_id(call: Json) -> str:
    return f"{GATEWAY}:{call_id}" if (call_id := string(call.get("litellm_call_id"))) else ""


def _steered(turn: Turn, instruction: str) -> Json:
    """A call that fails cannot be made again, so no system message is added: some chat templates refuse one."""
    if "messages" not in turn.body:
        return _intervened(texts=COMPLETIONS.steer(turn.body, instruction)["prompt"])
    steered = CHAT.steer_as_user(turn.body, instruction) or CHAT.steer(turn.body, instruction)
    return _intervened(structured_messages=steered["messages"])


def _corrected(plan: Plan, shown: str, answer: str, notice: Notice) -> str:
    """A stream cannot take back what it has shown."""
    if not (shown and plan.takes_text):
        return answer
    return shown + GAP + answer.replace(notice.words["changed"], notice.words["stopped"])


def _unchecked(plan: Plan, given: str) -> int:
    """How many of a reply's last characters must wait for more of it, or for its end."""
    if not plan.check:
        return 0
    if plan.check.checker:
        return len(given)
    (prose := Prose()).feed(given if plan.decision.sensitive else "")
    return prose.unfinished


def _settled(plan: Plan, given: str, said: str) -> tuple[str, int]:
    """What to send for a reply so far, and how many of its last characters a longer reply might change."""
    lead = plan.decision.notice.text() + GAP if plan.leads and plan.decision.notice else ""
    if lead and lead in said:
        said = lead + said.replace(lead, "", 1)  # once out, it cannot move
    elif plan.leads or (not plan.takes_text and (plan.decision.notice or plan.check)):
        return said, len(said)
    if not said.startswith(lead + given):
        return said, len(said) - len(lead)
    return said, len(said) - len(lead + given) + _unchecked(plan, given)


class LiteLLMHook:
    def __init__(self, core: Core, pipeline: Pipeline) -> None:
        self._core, self._pipeline = core, pipeline
        self._calls: TTLCache[str, _Call | None] = TTLCache(_CALLS, _CALL_SECONDS)
        """None for housekeeping, whose reply nobody reads."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with self._core.intake.read(scope, receive, _checked) as (_, call):
                if call["input_type"] == "request":
                    await self._request(call, _headers(call, scope["headers"]), send)
                else:
                    await send_json(send, 200, await self._response(call, scope))
        except Rejection as rejection:
            self._core.metrics.rejected(rejection.status)
            await rejection.send(scope, send)
        except ClientLeft:
            return

    def _caller(self, call: Json, headers: Headers) -> Caller:
        """Each of the gateway's keys is a tenant. Its alias is unique too, and stays when the key is made anew."""
        caller, about = self._core.caller(headers), mapping(call.get("request_data"))
        key = about.get("user_api_key_alias") or about.get("user_api_key_hash")
        return replace(caller, credential=caller.credential + dump(key))

    async def _request(self, call: Json, headers: Headers, send: Send) -> None:
        core, turn, caller = self._core, _turn(call), self._caller(call, headers)
        if caller.housekeeping or turn.model in core.settings.housekeeping_models or not _is_chat(call):
            core.metrics.housekeeping()
            self._calls[_reply_id(call)] = None
            return await send_json(send, 200, _UNCHANGED)
        async with core.turn(GATEWAY, turn, caller, headers) as (verdict, ledger):
            outcome, decision, answer = verdict.outcome, verdict.outcome.decision, _UNCHANGED
            ledger.add(Facts(added_seconds=outcome.detector_seconds))
            if outcome.enforced and decision.steering:
                answer = _steered(turn, decision.steering)
                ledger.add(Facts(("steer",)))
            users = core.users(turn)
            if reply_id := _reply_id(call):
                said = verdict.words.turns[-1].text[-CONTEXT_CHARACTERS:] if verdict.words.turns else ""
                self._calls[reply_id] = _Call(self._ordinary(reply_id, outcome, caller, users), said, began_here=True)
            if outcome.enforced and (decision.notice or decision.sensitive) and reply_id:
                # No header reaches the client, so text is the only way in which help can.
                kept = replace(verdict.memory, answered=answered(outcome, caller, users, takes_text=True, pending=True))
                await Chain(core.conversations).remember(reply_id, kept, ledger)
                ledger.add(
                    Facts(help="deferred" if "notice" in decision.actions and not ledger.facts.state_failed else "none")
                )
            named = naming_event(send, verdict.quoted or outcome, ledger)
            await send_json(named, 200, answer, verdict_headers(decision, ledger.facts.actions))

    def _ordinary(self, reply_id: str, outcome: Outcome, caller: Caller, users: frozenset[str]) -> Later:
        """For a reply that needs no notice, only a check."""
        found = outcome.scored.assessment if outcome.enforced else None
        how = answered(outcome, caller, users, takes_text=True, pending=False)
        decision = Decision(State(), minor=outcome.decision.minor)
        return Later(self._core, reply_id, Memory(assessment=found, answered=how), how, decision, Ledger(Facts()))

    async def _recall(self, call: Json, reply_id: str, scope: Scope) -> tuple[_Call, bool]:
        """With whether the state store has it. A call that another replica began is still checked."""
        if not (known := self._calls.get(reply_id)):
            core, turn, caller = self._core, _turn(call), self._caller(call, _headers(call, scope["headers"]))
            conversation = core.conversations.pseudonym(turn, caller)
            unseen = Outcome(GATEWAY, Scored(None), Decision(State()), enforced=False, conversation=conversation)
            known = _Call(self._ordinary(reply_id, unseen, caller, core.users(turn)))
            self._calls[reply_id] = known
        stored = await Later.recall(self._core, reply_id)
        if stored and known.began_here and stored.answered.event != known.later.answered.event:
            stored = None  # a client may choose a call's id, and this is an earlier call's
        known.later = stored or replace(known.later, ledger=Ledger(Facts()))
        return known, bool(stored)

    async def _response(self, call: Json, scope: Scope) -> Json:
        parts = [{"text": text} for text in _texts(call)]
        if not (parts and (reply_id := _reply_id(call))):
            return _UNCHANGED
        if reply_id in self._calls and not self._calls.get(reply_id):
            return _UNCHANGED
        known, stored = await self._recall(call, reply_id, scope)
        later, given = known.later, joined(parts)
        # Anthropic's texts are the blocks of one reply, and the others' are choices.
        one_reply = "anthropic-version" in mapping(call.get("request_headers"))
        replies = [parts] if one_reply else [[part] for part in parts]
        held = []
        for reply in replies:
            said, unsettled = await self._answer(known, joined(reply), call.get("tool_calls"), scope)
            spread(said, reply)
            held += [unsettled] * len(reply)
        facts = later.ledger.facts
        # Until JSON is whole it may yet get a field that takes the notice.
        final = "resources" not in facts.actions or any(parsed(part["text"].encode(errors="replace")) for part in parts)
        # An edit that the gateway drops is no help, and has stopped nothing.
        dropped = _drops_edits(call)
        if "replaced" not in facts.actions and len(replies) == 1:
            shown = len(given) - _unchecked(later.plan(CHAT, CHAT.read({})), given)
            known.later = later = replace(later, answered=replace(later.answered, shown=max(0, shown)))
            if stored and shown > 0:
                await later.keep()
        newly_harmful = facts.check == "harmful" and later.memory.resumes is None
        if newly_harmful or (later.answered.pending and (final or dropped) and joined(parts).strip()):
            await later.mark_seen("" if newly_harmful else None)
            done = tuple(action for action in facts.actions if action != "resources" and not dropped)
            later.count(GATEWAY, replace(facts, actions=done, help="none" if dropped else facts.help))
        texts = [part["text"] for part in parts]
        if not self._core.policy.file.enforce:
            return _UNCHANGED
        return (
            _intervened(texts=texts, stream_holdback_chars=held) if texts != _texts(call) or any(held) else _UNCHANGED
        )

    async def _answer(self, known: _Call, given: str, tool_calls: object, scope: Scope) -> tuple[str, int]:
        """Put one reply through the stages, as an unstreamed chat completion."""
        # The hook is not told of JSON mode.
        start = given.lstrip()
        is_json = start.startswith(_JSON_STARTS) or any(each.startswith(start) for each in _JSON_STARTS)
        later, turn = known.later, CHAT.read({"response_format": {"type": "json_object"}} if is_json else {})
        plan = later.plan(CHAT, turn, known.said, known.cleared)
        message = {"role": "assistant", "content": given, "tool_calls": tool_calls}
        model = Response(dump({"choices": [{"message": message}]}), media_type="application/json")
        sent = Recording()
        await later.answer(self._pipeline, plan, Delivery(plan, later.ledger), model, scope, asyncio.Future, sent.keep)
        said = words(CHAT.decode(parsed(sent.body))).get(0, given)
        if plan.check and "replaced" in later.ledger.facts.actions and (notice := plan.check.after_harm(()).notice):
            said = _corrected(plan, given[: later.answered.shown], said, notice)
        return _settled(plan, given, said)
