"""`POST /v1/assess`: the verdict, the notice and the helplines, for apps that call their model themselves."""

from dataclasses import replace

from starlette.types import Receive, Scope, Send

from guard.core import Core
from guard.events.header import naming_event
from guard.outcome import Facts, Ledger, Outcome
from guard.reply.delivery import verdict_headers
from guard.reply.plan import Check, offer
from guard.reply.vetting import Vetting
from guard.settings import country_code
from guard.transport.http import ClientLeft, Rejection, send_json
from guard.turn.caller import Caller, age_group, language_code
from guard.wire.chat import CHAT
from guard.wire.events import Text
from guard.wire.turn import Turn
from guard.wire.values import Json, string


def _turn(body: Json) -> Turn:
    if not isinstance(body.get("reply"), str | None):
        raise Rejection(400, "invalid_request", "reply: send the model's reply as a string.")
    if isinstance(body.get("messages"), list):
        return CHAT.read(body)
    if isinstance(body.get("text"), str):
        return CHAT.read({**body, "messages": [{"role": "user", "content": body["text"]}]})
    raise Rejection(400, "invalid_request", "Send 'text' (a string) or 'messages' (a list, as in Chat Completions).")


def _caller(body: Json, caller: Caller) -> Caller:
    """The body may say what the headers can."""
    try:
        country = country_code(string(body["country"])) if body.get("country") else caller.country
    except ValueError as error:
        raise Rejection(400, "invalid_request", f"country: {error}.") from None
    age = age_group(str(body.get("age_group")))
    if body.get("age_group") and not age:
        raise Rejection(400, "invalid_request", "age_group: use child, teen, adult, an age or a range such as 13-17.")
    return replace(
        caller,
        country=country,
        language=language_code(string(body.get("language"))) or caller.language,
        age_group=age or caller.age_group,
        conversation=string(body.get("conversation")) or caller.conversation,
        # An app asks once before it calls its model and once after, and that is one turn.
        retry=caller.retry or body.get("reply") is not None,
    )


def describe(outcome: Outcome) -> Json:
    decision, turn = outcome.decision, outcome.scored.assessment
    return {
        **offer(decision),
        "score": round(max(decision.state.score, turn.score), 4) if turn else None,
        "turn_acuity": turn.acuity.label if turn and turn.known else "unknown",
        "someone_else": decision.state.someone_else,
        "asks_method": decision.asks_method,
        "rule": decision.fired[0] if decision.fired else None,
        "actions": list(decision.actions),
        "enforce": outcome.enforced,
        "steering": decision.steering,
        "notice_placement": decision.notice and decision.notice.placement,
        "unscored_characters": outcome.scored.unscored,
    }


async def _vetted(check: Check | None, reply: str, ledger: Ledger) -> Json:
    """What is harmful in a reply, and what the proxy would do about it."""
    answer: Json = {"checked": False, "harmful": None, "behaviours": [], "action": "send"}
    answer |= {"steering": None, "note": None, "replacement": None}
    if not check:
        return answer
    with Vetting(replace(check, enforced=True)) as vetting:
        await vetting.whole([Text(0, reply)])
        ledger.add(vetting.facts)
    if vetting.behaviours or not vetting.failed:
        answer |= {"checked": True, "harmful": bool(vetting.behaviours), "behaviours": list(vetting.behaviours)}
    if vetting.stopped:
        decision = check.after_harm(stopped := check.treatments.stopped(vetting.behaviours))
        notice = decision.notice
        assert notice
        answer["action"] = "retry" if check.retries(stopped) else "replace"
        answer |= {"steering": decision.steering, "note": notice.words["changed"]}
        answer["replacement"] = notice.instead(cut=False, lines=notice.answers_with_lines)
    return answer


class AssessRoute:
    def __init__(self, core: Core) -> None:
        self._core = core

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        core, headers = self._core, scope["headers"]
        try:
            async with (
                core.intake.read(scope, receive, _turn) as (_, turn),
                core.turn("assess", turn, _caller(turn.body, core.caller(headers)), headers) as (verdict, ledger),
            ):
                outcome, send = verdict.outcome, naming_event(send, verdict.quoted or verdict.outcome, ledger)
                answer = describe(outcome)
                ledger.add(Facts(added_seconds=outcome.detector_seconds))
                if (reply := turn.body.get("reply")) is not None:
                    said = verdict.words.turns[-1].text if verdict.words.turns else ""
                    caller = _caller(turn.body, core.caller(headers))
                    check = core.reply_check(outcome.decision, outcome.scored.assessment, caller, turn, said)
                    answer["reply"] = await _vetted(check if check and check.judge else None, reply, ledger)
                if answer["resources"] and outcome.enforced:
                    ledger.add(Facts(("resources",), "out_of_band"))
                await send_json(send, 200, answer, verdict_headers(outcome.decision, ledger.facts.actions))
        except Rejection as rejection:
            core.metrics.rejected(rejection.status)
            await rejection.send(scope, send)
        except ClientLeft:
            return
