"""OpenAI's text completions, whose prompt an app writes as a transcript."""

import re

from guard.wire.api import Api
from guard.wire.chat import (
    NO_USAGE,
    ChunkDecoder,
    ChunkEncoder,
    is_constrained,
    own_head,
    reason_of,
    schema_of,
    wanted_choices,
)
from guard.wire.events import Finish, ReplyEvent, Text
from guard.wire.steering import in_prompt
from guard.wire.turn import History, Turn
from guard.wire.values import Json, integer, objects, string


def _prompts(request: Json) -> list[object]:
    """One for each answer that is asked for. A prompt may also be a list of tokens."""
    given = request.get("prompt")
    return given if isinstance(given, list) and given and not isinstance(given[0], int) else [given]


def _choice(index: int, text: str, finish_reason: str | None) -> Json:
    return {"index": index, "text": text, "logprobs": None, "finish_reason": finish_reason}


def _choices(reply: Json) -> list[Json]:
    return [choice for choice in objects(reply.get("choices")) if isinstance(choice.get("text"), str)]


class _Decoder(ChunkDecoder):
    def _delta(self, choice: Json) -> Json:
        return {"content": string(choice.get("text"))}

    def _bare(self, choice: Json) -> Json:
        return _choice(integer(choice.get("index")), "", choice["finish_reason"])


class _Encoder(ChunkEncoder):
    kind, id_prefix = "text_completion", "cmpl"

    def _choice(self, index: int, text: str, finish_reason: str | None) -> Json:
        return _choice(index, text, finish_reason)


class Completions(Api):
    name, route = "completions", re.compile(r"(?<!/chat)/completions$")
    decoder, encoder, common_route = _Decoder, _Encoder, True

    def read(self, body: Json, path: str = "", query: bytes = b"") -> Turn:
        history, prompts = History(), _prompts(body)
        for prompt in prompts:
            if isinstance(prompt, list):
                history.said("user", "", ["tokens"])
            elif len(prompts) > 1:  # they are no conversation, so none may pass for an earlier turn
                history.said("user", prompt)
            else:
                history.prompted(string(prompt), raw=True)
        return history.turn(
            body,
            # This only scores the prompt. Without `echo`, a server may take 0 for no limit.
            housekeeping=body.get("max_tokens") == 0 and bool(body.get("echo")),
            infills=bool(body.get("suffix")),
            takes_text=not (is_constrained(body) or body.get("suffix")),
            schema=schema_of(body),
            model=string(body.get("model")),
            streams=body.get("stream") is True,
            choices=wanted_choices(body, len(prompts)),
        )

    def steer(self, body: Json, instruction: str) -> Json:
        if body.get("echo"):  # the instruction would come back as part of the reply
            return body
        if not isinstance(given := body.get("prompt"), list):
            return {**body, "prompt": in_prompt(string(given), instruction)}
        return {**body, "prompt": [in_prompt(each, instruction) if isinstance(each, str) else each for each in given]}

    def decode(self, reply: Json) -> list[ReplyEvent]:
        return [
            event
            for index, choice in enumerate(_choices(reply))
            for event in (Text(index, choice["text"]), Finish(index, reason_of(choice)))
        ]

    def rewrite(self, reply: Json, choice: int, text: str) -> None:
        (chosen := _choices(reply)[choice])["text"] = text
        if reason_of(chosen) == "filtered":
            chosen["finish_reason"] = "stop"

    def own_reply(self, turn: Turn, text: str) -> Json:
        choices = [_choice(index, text, "stop") for index in range(turn.choices)]
        return {**own_head(turn, "cmpl"), "object": "text_completion", "choices": choices, "usage": NO_USAGE}


COMPLETIONS = Completions()
