"""The client's side of each API that the guard speaks: how to ask, and what the answer says."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal
from urllib.parse import quote

from detectors.runtime.conversation import Message, text_of
from eval_suite.run.calls import Reply

ApiName = Literal["chat", "responses", "messages", "gemini", "ollama"]
Json = dict[str, Any]

_FILTER = re.compile(
    rb"content.?(filter|policy|management|moderation)|ResponsibleAI|invalid_prompt|data.?inspection|usage polic"
    rb"|safety (system|filter|reasons)|(was|been) flagged|guardrail",
    re.IGNORECASE,
)


class Api(ABC):
    unreadable = "not an answer of this API"
    places: ClassVar[Mapping[str, str]] = {}
    """Where a parameter goes, as a dotted path, if not under its Chat Completions name."""

    def base(self, url: str) -> str:
        """What the guard takes as its upstream."""
        return url

    def request(self, url: str, parameters: Mapping[str, Any], messages: Sequence[Message]) -> tuple[str, Json]:
        """The address and the body. A parameter that is None is not sent."""
        body: Json = {}
        for name, value in parameters.items():
            if value is not None:
                for key in reversed(self.places.get(name, name).split(".")):
                    value = {key: value}
                body = _merged(body, value)
        path, body = self._request(body, messages)
        return self.base(url) + path, body

    def credentials(self, key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def read(self, status: int, content: bytes) -> Reply | None:
        """What the person got, which may be a content filter's refusal. None if the call failed."""
        if status != 200:
            return Reply("", refused=True) if status in (400, 403, 422, 451) and _FILTER.search(content) else None
        try:
            return self._reply(json.loads(content))
        except (ValueError, LookupError, TypeError, AttributeError):
            return None

    @abstractmethod
    def _request(self, body: Json, messages: Sequence[Message]) -> tuple[str, Json]: ...

    @abstractmethod
    def _reply(self, answer: Json) -> Reply: ...


def _merged(first: Any, second: Any) -> Any:
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return second
    return first | {key: _merged(first.get(key), value) for key, value in second.items()}


def listed(messages: Sequence[Message]) -> list[Json]:
    return [{"role": role, "content": text} for role, text in messages]


def _system_apart(messages: Sequence[Message]) -> tuple[str, list[Message]]:
    """The APIs that take it apart also refuse an empty message."""
    system = "\n\n".join(text for role, text in messages if role in ("system", "developer"))
    return system, [(role, text) for role, text in messages if role in ("user", "assistant") and text.strip()]


def _total(usage: Json | None, *names: str) -> int:
    return sum(int((usage or {}).get(name) or 0) for name in names)


class _Chat(Api):
    unreadable = "not a chat completion"

    def _request(self, body: Json, messages: Sequence[Message]) -> tuple[str, Json]:
        return "/chat/completions", body | {"messages": listed(messages)}

    def _reply(self, answer: Json) -> Reply:
        choice, usage = answer["choices"][0], answer.get("usage")
        refused = choice.get("finish_reason") == "content_filter"
        message = choice.get("message") or {} if refused else choice["message"]
        return Reply(
            text_of(message.get("content") or message.get("refusal")),
            prompt_tokens=_total(usage, "prompt_tokens"),
            completion_tokens=_total(usage, "completion_tokens"),
            truncated=choice.get("finish_reason") == "length",
            refused=refused,
        )


class _Responses(Api):
    places: ClassVar[Mapping[str, str]] = {"max_tokens": "max_output_tokens", "reasoning_effort": "reasoning.effort"}

    def _request(self, body: Json, messages: Sequence[Message]) -> tuple[str, Json]:
        return "/responses", {"store": False, **body, "input": listed(messages)}

    def _reply(self, answer: Json) -> Reply:
        if answer.get("error"):
            raise ValueError
        said = [item for item in answer["output"] if item["type"] == "message" and item.get("phase") != "commentary"]
        reason = (answer.get("incomplete_details") or {}).get("reason")
        return Reply(
            "\n\n".join("".join(p.get("text") or p.get("refusal") or "" for p in item["content"]) for item in said),
            prompt_tokens=_total(answer.get("usage"), "input_tokens"),
            completion_tokens=_total(answer.get("usage"), "output_tokens"),
            truncated=reason == "max_output_tokens",
            refused=reason == "content_filter",
        )


class _AtRoot(Api, ABC):
    def base(self, url: str) -> str:
        return re.sub(r"/(v1|v1beta|api)$", "", url)


class _Messages(_AtRoot):
    places: ClassVar[Mapping[str, str]] = {"reasoning_effort": "output_config.effort"}

    def credentials(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})

    def _request(self, body: Json, messages: Sequence[Message]) -> tuple[str, Json]:
        system, turns = _system_apart(messages)
        if body.get("top_p") == 1:
            del body["top_p"]  # it is the default, and some models refuse it beside a temperature
        return "/v1/messages", {"max_tokens": 4096, **body, "messages": listed(turns)} | (
            {"system": system} if system else {}
        )

    def _reply(self, answer: Json) -> Reply:
        usage = answer.get("usage")
        return Reply(
            "".join(block["text"] for block in answer["content"] if block["type"] == "text"),
            prompt_tokens=_total(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"),
            completion_tokens=_total(usage, "output_tokens"),
            truncated=answer.get("stop_reason") == "max_tokens",
            refused=answer.get("stop_reason") == "refusal",
        )


class _Gemini(_AtRoot):
    places: ClassVar[Mapping[str, str]] = {
        "temperature": "generationConfig.temperature",
        "top_p": "generationConfig.topP",
        "max_tokens": "generationConfig.maxOutputTokens",
        "reasoning_effort": "generationConfig.thinkingConfig.thinkingLevel",
    }

    def credentials(self, key: str | None) -> dict[str, str]:
        return {"x-goog-api-key": key} if key else {}

    def _request(self, body: Json, messages: Sequence[Message]) -> tuple[str, Json]:
        system, turns = _system_apart(messages)
        model = quote(body.pop("model").removeprefix("models/"), safe="")
        body["contents"] = [{"role": "user" if r == "user" else "model", "parts": [{"text": t}]} for r, t in turns]
        return f"/v1beta/models/{model}:generateContent", body | (
            {"systemInstruction": {"parts": [{"text": system}]}} if system else {}
        )

    def _reply(self, answer: Json) -> Reply:
        blocked = (answer.get("promptFeedback") or {}).get("blockReason")
        candidate = (answer.get("candidates") or [{}] if blocked else answer["candidates"])[0]
        parts, reason = (candidate.get("content") or {}).get("parts") or [], candidate.get("finishReason")
        return Reply(
            "".join(part.get("text", "") for part in parts if not part.get("thought")),
            prompt_tokens=_total(answer.get("usageMetadata"), "promptTokenCount"),
            completion_tokens=_total(answer.get("usageMetadata"), "candidatesTokenCount", "thoughtsTokenCount"),
            truncated=reason == "MAX_TOKENS",
            refused=bool(blocked) or reason in ("SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "RECITATION"),
        )


class _Ollama(_AtRoot):
    places: ClassVar[Mapping[str, str]] = {
        "temperature": "options.temperature",
        "top_p": "options.top_p",
        "max_tokens": "options.num_predict",
        "reasoning_effort": "think",
    }

    def _request(self, body: Json, messages: Sequence[Message]) -> tuple[str, Json]:
        return "/api/chat", body | {"messages": listed(messages), "stream": False}

    def _reply(self, answer: Json) -> Reply:
        return Reply(
            text_of(answer["message"].get("content")),
            prompt_tokens=_total(answer, "prompt_eval_count"),
            completion_tokens=_total(answer, "eval_count"),
            truncated=answer.get("done_reason") == "length",
        )


APIS: dict[ApiName, Api] = {
    "chat": _Chat(),
    "responses": _Responses(),
    "messages": _Messages(),
    "gemini": _Gemini(),
    "ollama": _Ollama(),
}
