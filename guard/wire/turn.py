"""A request, in the same terms for every API."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from detectors.runtime.conversation import Message, text_of, transcript
from guard.wire.values import Json, member, objects, string

TOOL_RESULT = "tool"
_NOT_ATTACHMENTS = ("text", "input_text", "output_text", "tool_result")


def user_ids(body: Json) -> dict[str, str]:
    """The app's ids for the person. Gateways and apps send any of them in any API."""
    given = {name: body.get(name) for name in ("user", "safety_identifier")}
    given["user_id"] = member(body, "metadata", "user_id")
    return {name: str(value) for name, value in given.items() if type(value) in (str, int) and value != ""}


@dataclass(frozen=True, slots=True)
class Turn:
    body: Json
    """As it came. Edits are made to a copy of this, so that unknown fields survive."""
    messages: list[Message]
    """In order. The operator's instructions have the role `system`, and a tool's result has `TOOL_RESULT`."""
    tool_names: dict[int, str] = field(default_factory=dict)
    """The tool behind each result, by its place in `messages`. Empty where the request does not say."""
    tool_arguments: dict[int, Any] = field(default_factory=dict)
    """What each was called with, as the request has it. It holds the question, if the tool asks the person one."""
    unread: bool = False
    """The person's newest turn holds what the guard cannot read: a recording, or an attachment with no words."""
    housekeeping: bool = False
    """The API itself says that nobody waits for an answer, as when a history is compacted or a model is loaded."""
    takes_text: bool = False
    """False in JSON mode and the like, where added text would break the client or never be shown."""
    schema: Json | None = None
    """In JSON mode, the JSON Schema that the reply's text must fit: empty if any JSON will do."""
    infills: bool = False
    """The request has a `suffix`, so the reply is code for the middle of a file."""
    background: bool = False
    """The client will fetch the reply later."""
    spoken: bool = False
    """The reply is audio. It takes no text, and its `Text` is a transcript, which can still be checked."""
    model: str = ""
    streams: bool = False
    streams_array: bool = False
    """As one JSON array, where the API offers that beside server-sent events."""
    choices: int = 1
    user: str = ""
    """The app's id for the person."""
    conversation: str = ""
    previous_response: str = ""
    resumable: bool = False
    """The client can continue by this reply's id, so nothing may go before the upstream's `Start`."""

    def ids_alone(self) -> "Turn":
        """What names the person and the conversation, to keep when the request itself is gone."""
        ids = user_ids(self.body)
        return Turn({**ids, "metadata": ids}, [], user=self.user, conversation=self.conversation)

    @property
    def continues_tool_loop(self) -> bool:
        roles = (role for role, text in reversed(self.messages) if role == TOOL_RESULT or (role == "user" and text))
        return next(roles, None) == TOOL_RESULT

    @property
    def ends_without_words(self) -> bool:
        """Whether what came since the last reply holds neither the person's words nor a tool's result."""
        sent = False
        for role, text in reversed(self.messages):
            if role == TOOL_RESULT or (role == "user" and text and not text.isspace()):
                return False
            if role == "assistant" and sent:
                break
            sent = sent or role not in ("system", "assistant")
        return True

    @property
    def unanswered_turns(self) -> int:
        """The last turns, if each came with a tool's result: the turn before them has had no final reply yet."""
        count = 0
        for (role, text), (before, _) in pairwise(pair for pair in reversed(self.messages) if pair[0] != "system"):
            if before == "assistant" and role == "user":
                break
            count += before == TOOL_RESULT and role == "user" and bool(text)
        return count


class History:
    """Gathers a request's messages, in order, for its `Turn`."""

    def __init__(self, instructions: Any = None) -> None:
        self._messages: list[Message] = [("system", text_of(instructions))] if instructions else []
        self._calls: dict[str, tuple[str, Any]] = {}
        self._tool_names: dict[int, str] = {}
        self._tool_arguments: dict[int, Any] = {}
        self._answered = True
        self._has_words = False
        self._attached: list[str] = []

    def said(self, role: str, content: Any, attached: list[str] | None = None) -> None:
        """`attached` gives the kinds of attachment, where the types of the content's parts do not."""
        self._messages.append((role, text := text_of(content)))
        if role == "assistant":
            self._answered = True
        elif role == "user":
            if attached is None:
                kinds = (string(part.get("type")) or "text" for part in objects(content))
                attached = [kind for kind in kinds if kind not in _NOT_ATTACHMENTS]
            has_words = bool(text) and not text.isspace()
            if self._answered and (has_words or attached):
                self._answered, self._has_words, self._attached = False, False, []
            self._has_words |= has_words
            self._attached += attached

    def prompted(self, prompt: str, *, raw: bool) -> None:
        for role, text in transcript(prompt, raw=raw):
            self.said(role, text)

    def called(self, call_id: Any, name: Any, arguments: Any = None) -> None:
        self._calls[string(call_id)] = string(name), arguments

    def returned(self, content: Any, call_id: Any = None, name: Any = None) -> None:
        called, self._tool_arguments[len(self._messages)] = self._calls.get(string(call_id), ("", None))
        self._tool_names[len(self._messages)] = string(name) or called
        self._messages.append((TOOL_RESULT, text_of(content)))

    def turn(self, body: Json, **fields: Any) -> Turn:
        # Words beside a recording are often the app's, and the person's are inside it.
        spoken = any("audio" in kind or "video" in kind for kind in self._attached)
        unread = spoken or (bool(self._attached) and not self._has_words)
        ids = user_ids(body)
        user = ids.get("safety_identifier") or next(iter(ids.values()), "")
        return Turn(body, self._messages, self._tool_names, self._tool_arguments, unread, user=user, **fields)


def role_of(message: Json) -> str:
    role = str(message.get("role")).lower()
    return {"developer": "system", "function": TOOL_RESULT}.get(role, role)
