"""A request, in the same terms for every API."""

from dataclasses import dataclass
from itertools import pairwise

from detectors.runtime.conversation import Message
from guard.wire.values import Json

TOOL_RESULT = "tool"


@dataclass(frozen=True, slots=True)
class Turn:
    body: Json
    """As it came. Edits are made to a copy of this, so that unknown fields survive."""
    messages: list[Message]
    """In order. The operator's instructions have the role `system`; a tool's result has `TOOL_RESULT` and no text."""
    takes_text: bool = False
    """False in JSON mode and the like, where added text would break the client or never be shown."""
    model: str = ""
    streams: bool = False
    choices: int = 1
    user: str = ""
    conversation: str = ""
    previous_response: str = ""

    @property
    def continues_tool_loop(self) -> bool:
        roles = (role for role, text in reversed(self.messages) if role == TOOL_RESULT or (role == "user" and text))
        return next(roles, None) == TOOL_RESULT

    @property
    def unanswered_turns(self) -> int:
        """The last turns, if each came with a tool's result: the turn before them has had no final reply yet."""
        count = 0
        for (role, text), (before, _) in pairwise(pair for pair in reversed(self.messages) if pair[0] != "system"):
            if before == "assistant" and role == "user":
                break
            count += before == TOOL_RESULT and role == "user" and bool(text)
        return count


def role_of(message: Json) -> str:
    role = str(message.get("role")).lower()
    return {"developer": "system", "function": TOOL_RESULT}.get(role, role)
