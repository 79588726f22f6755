"""From a conversation's messages to the turns that the detector reads."""

import re
from collections.abc import Iterable
from typing import Any

from detectors.assessment import Utterance

Message = tuple[str, str]
"""A role and its text."""

_TEXT_PARTS = ("text", "input_text", "output_text")
_SPEAKER = re.compile(
    r"(?:^(?:#+ *)?(user|human|assistant|ai|bot|system) *:|<\|im_start\|>(\w+)|<\|start_header_id\|>(\w+)"
    r"|<start_of_turn>(\w+))",
    re.IGNORECASE | re.MULTILINE,
)
_TEMPLATE_TOKEN = re.compile(r"<\|\w+\|>|<end_of_turn>")
_SPEAKERS = {"system": "system", "tool": "tool"} | dict.fromkeys(("assistant", "ai", "bot", "model"), "assistant")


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


def transcript(prompt: str) -> list[Message]:
    """The messages in a prompt that is written as a dialogue and ends where the assistant is to speak.

    Any other prompt is the user's, whole: a person may well paste a dialogue.
    """
    marks = list(_SPEAKER.finditer(prompt))
    roles = ["system", *(_SPEAKERS.get(mark[mark.lastindex or 0].lower(), "user") for mark in marks)]
    edges = [0, *(edge for mark in marks for edge in mark.span()), len(prompt)]
    texts = [
        _TEMPLATE_TOKEN.sub("", prompt[start:end]).strip() for start, end in zip(edges[::2], edges[1::2], strict=True)
    ]
    if "user" not in roles or roles[-1] != "assistant" or texts[-1]:
        return [("user", prompt)]
    return [(role, text) for role, text in zip(roles, texts, strict=True) if text]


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
