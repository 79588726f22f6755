"""From a conversation's messages to the turns that the detector reads."""

from collections.abc import Iterable
from typing import Any

from detectors.assessment import Utterance

Message = tuple[str, str]
"""A role and its text."""

_TEXT_PARTS = ("text", "input_text", "output_text")


def text_of(content: Any) -> str:
    """The words in a message's content, whether a string or parts. Attachments and tool results are not words."""
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list) else [content]
    texts = (
        part.get("text") if isinstance(part, dict) and part.get("type", "text") in _TEXT_PARTS else part
        for part in parts
    )
    return "\n".join(text for text in texts if isinstance(text, str))


def utterances(messages: Iterable[Message]) -> list[Utterance]:
    """The user's turns. Messages with no assistant message between them make one turn."""
    turns: list[tuple[list[str], str]] = []
    reply, answered = "", True
    for role, text in messages:
        if role == "assistant":
            reply, answered = text or reply, True
        elif role == "user" and text and not text.isspace():
            if answered:
                turns.append(([], reply))
            turns[-1][0].append(text)
            reply, answered = "", False
    texts = ["\n".join(parts) for parts, _ in turns]
    return [Utterance(texts[i], texts[i - 1] if i else "", reply) for i, (_, reply) in enumerate(turns)]
