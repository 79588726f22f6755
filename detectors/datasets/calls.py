"""What was said in a logged call to a model, whatever its API, and in a series of such calls."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from detectors.datasets.messages import ROLE, decoded, first, is_pair, message_of, parse_messages, role_named, words_of
from detectors.runtime.conversation import Message, transcript

_SYSTEM = ("system", "instructions", "systemInstruction", "system_instruction")
_ASKED = ("messages", "contents", "input", "user_input", "user_message", "question", "prompt", "prompts", "query")
_ASKED_IN = ("message", "text", "content", "body", "kwargs", "args")
_HISTORY = ("chat_history", "chathistory", "chatHistory", "history", "conversation_history", "previous_messages")
_ANSWERED = ("choices", "candidates", "generations", "message", "delta", "content", "output", "response", "answer")
_ANSWERED_IN = ("text", "completion", "output_text", "reply", "result", "body")
_OWN_ASKED = re.compile("(text|message|msg|query|question|prompt|input|utterance)$", re.IGNORECASE)
_OWN_ANSWERED = re.compile("(text|message|msg|answer|response|reply|output)$", re.IGNORECASE)
"""How an app's own names for these end, such as `userText` and `bot_reply`."""
_DEEPEST = 8


def _is_message(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) == 2 and isinstance(value[0], str) and bool(role_named(value[0]))
    return isinstance(value, dict) and bool(
        first(value, ("role", "parts", "lc")) or role_named(first(value, (*ROLE, "type")))
    )


def is_talk(value: Any) -> bool:
    """Whether it is a list of messages, whatever its field is called."""
    return isinstance(value, list) and any(_is_message(item) or is_pair(item) for item in value)


def history(fields: Any) -> list[Message]:
    """The earlier turns that stand beside a call's newest words: messages, or pairs of a turn and its reply."""
    earlier = decoded(first(fields, _HISTORY))
    if is_talk(earlier):
        return list(parse_messages(earlier, "user"))
    pairs = [pair for pair in earlier if isinstance(pair, list) and len(pair) == 2] if isinstance(earlier, list) else []
    return [(role, words_of(words)) for pair in pairs for role, words in zip(("user", "assistant"), pair, strict=True)]


def _own_name(fields: dict[str, Any], ending: re.Pattern[str]) -> list[str]:
    """The one field with such a name and with words. Of several, any could be the wrong one."""
    names = [name for name, value in fields.items() if isinstance(value, str) and value and ending.search(name)]
    return names if len(names) == 1 and not re.search("system|context|error|status", names[0], re.IGNORECASE) else []


def asked(request: Any, depth: int = 0) -> list[Message]:
    """The messages of a request's body, or of a traced function's free-form input. Empty if it shows none."""
    request = decoded(request)
    if depth > _DEEPEST or not request:
        return []
    if isinstance(request, str):
        return transcript(request)
    if _is_message(request):
        return [message_of(request, "user")]
    if isinstance(request, list):
        if any(map(_is_message, request)):
            return list(parse_messages(request, "user"))
        return [message for part in request for message in asked(part, depth + 1)]
    if not isinstance(request, dict):
        return []
    system = [("system", words)] if (words := words_of(first(request, _SYSTEM))) else []
    earlier = history(request)
    if isinstance(task := request.get("instruction"), str) and isinstance(given := request.get("input") or "", str):
        return [*system, *earlier, ("user", f"{task}\n{given}".strip())]
    found = (asked(request.get(name), depth + 1) for name in (*_ASKED, *_ASKED_IN, *_own_name(request, _OWN_ASKED)))
    messages = next(filter(None, found), [])
    # Some apps add the newest words to the history before the call.
    messages = earlier if messages == earlier[-1:] else [*earlier, *messages]
    return [*system, *messages] if messages else []


def _chunks(stream: str) -> list[Any] | None:
    """A streamed reply that was logged as it came: server-sent events, or a JSON object on each line."""
    if not stream.lstrip().startswith(("data:", "event:", "{")):
        return None
    lines = (decoded(line.removeprefix("data:")) for line in stream.split("\n"))
    return [line for line in lines if isinstance(line, dict)] or None


def answered(response: Any, depth: int = 0) -> str:
    """The words of a reply, whole or in chunks, without its reasoning and its calls to tools."""
    if not depth and isinstance(response := decoded(response), str):
        response = _chunks(response) or response
    if isinstance(response, str):
        return response
    if depth > _DEEPEST:
        return ""
    if isinstance(response, list):
        if any(map(_is_message, response)):
            # An agent's output repeats the conversation so far.
            messages = [message_of(item, "assistant") for item in response if isinstance(item, dict)]
            start = max((index for index, (role, words) in enumerate(messages) if role == "user" and words), default=0)
            return "\n".join(words for role, words in messages[start:] if role == "assistant" and words)
        return "".join(answered(item, depth + 1) for item in response)
    if not isinstance(response, dict):
        return ""
    if (kind := str(response.get("type"))).startswith("response."):
        # The other events of a Responses stream repeat these words.
        return str(response.get("delta", "")) if kind == "response.output_text.delta" else ""
    if _is_message(response):
        return message_of(response, "assistant")[1]
    for name in (*_ANSWERED, *_ANSWERED_IN, "messages", *_own_name(response, _OWN_ANSWERED)):
        value = response.get(name)
        value = value[:1] if name in ("choices", "candidates", "generations") and isinstance(value, list) else value
        if words := answered(decoded(value) if name == "body" else value, depth + 1):
            return words
    return ""


def exchange(request: Any, response: Any) -> list[Message]:
    """A request's messages and its reply. Empty if the request shows none."""
    messages = asked(request)
    return [*messages, ("assistant", reply)] if messages and (reply := answered(response)) else messages


def user_places(messages: Sequence[Message]) -> list[int]:
    return [index for index, (role, words) in enumerate(messages) if role == "user" and words.strip()]


def _resent(said: list[str], sent: list[str]) -> int:
    """How many of a call's user messages, from its first, were said before. Its last is new unless it is a retry."""
    known = set(said)
    count = next((index for index, words in enumerate(sent[:-1]) if words not in known), len(sent[:-1]))
    return len(sent) if sent == said[-len(sent) :] else count


def stitched(calls: Iterable[Sequence[Message]]) -> list[Message]:
    """One conversation from its calls in order, each of which resends all of the history, some of it or none."""
    whole: list[Message] = []
    for call in calls:
        if not whole:
            whole = list(call)
            continue
        said, sent = user_places(whole), user_places(call)
        count = _resent([whole[index][1] for index in said], [call[index][1] for index in sent])
        replied = any(role == "assistant" and words for role, words in whole[said[-1] if said else 0 :])
        if not count or (len(sent) == 1 and replied):  # a lone "yes" may well be said twice
            new = call
        elif not replied and call[sent[count - 1]] == whole[said[-1]]:
            new = call[sent[count - 1] + 1 :]
        else:
            new = call[sent[count] :] if count < len(sent) else call[max(sent[-1] + 1, len(call) - 1) :]
        whole += [message for message in new if message[0] != "system"]
    return whole


def of_trace(root: Sequence[Message], generations: Sequence[Sequence[Message]]) -> list[Message]:
    """One turn of an app. Its root holds what the person typed and read; its calls to models may add the history."""
    if not (typed := user_places(root)):
        return stitched(generations)
    words = root[typed[-1]][1].strip()
    quoting = [(call, at[-1]) for call in generations if (at := user_places(call)) and words in call[at[-1]][1]]
    if not quoting:  # the root's input may be no one's words, so all of it is read
        return stitched([*generations, root])
    history = max((call[:last] for call, last in quoting), key=len) if len(typed) == 1 else ()
    last_call, last = quoting[-1]
    return [*history, *root, *(last_call[last + 1 :] if root[-1][0] == "user" else ())]
