"""The conversations that ChatGPT and Claude let a person download."""

from typing import Any

from detectors.datasets.messages import Fields, decoded, first, message_of, words_of
from detectors.runtime.conversation import Message

_SHOWN = ("text", "multimodal_text")


def _was_shown(message: Fields) -> bool:
    """Custom instructions, reasoning and calls to tools are messages too."""
    content = message.get("content")
    kind = first(content, ("content_type",)) or "text"
    if first(message.get("metadata"), ("is_visually_hidden_from_conversation",)):
        return False
    if first(message.get("author"), ("role",)) == "user":
        return kind != "user_editable_context"
    return kind in _SHOWN and message.get("recipient") in (None, "all")


def chatgpt(fields: Fields) -> list[Message]:
    """The branch that was last on screen. Each edit and regeneration starts another."""
    nodes = decoded(fields["mapping"])
    if not isinstance(nodes, dict) or not all(isinstance(node, dict) for node in nodes.values()):
        raise ValueError("'mapping' must hold the conversation's nodes by id")
    branch: dict[str, Any] = {}
    at = fields.get("current_node") or next(reversed(nodes), None)
    while at:
        if str(at) not in nodes or at in branch:
            raise ValueError("the nodes of 'mapping' do not lead from 'current_node' back to the start")
        branch[at], at = nodes[at].get("message"), nodes[at].get("parent")
    messages = [message for message in reversed(branch.values()) if isinstance(message, dict)]
    return [message_of(message) for message in messages if _was_shown(message)]


def claude(fields: Fields) -> list[Message]:
    listed = decoded(fields["chat_messages"])
    if not isinstance(listed, list):
        raise ValueError("'chat_messages' must be a list")
    messages = []
    for message in listed:
        role, words = message_of(message)
        if not words and isinstance(message, dict) and isinstance(pasted := message.get("attachments"), list):
            # A long paste becomes an attachment. Sent with no words of its own, it is what the person said.
            words = words_of([first(attachment, ("extracted_content",)) for attachment in pasted])
        messages.append((role, words))
    return messages
