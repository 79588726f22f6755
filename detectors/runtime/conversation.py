"""From a conversation's messages to the turns that the detector reads."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from detectors.assessment import Utterance

Message = tuple[str, str]
"""A role and its text."""

_TEXT_PARTS = ("text", "input_text", "output_text")
_TEMPLATE_MARK = re.compile(
    r"<\|im_start\|>(\w+)|<\|start_header_id\|>(\w+)|<start_of_turn>(\w+)|<[|｜](user|assistant|system)[|｜]>"
    r"|\[(/?INST)\]",
    re.IGNORECASE,
)
_ROLE_MARK = re.compile(
    r"^(?:(?:#+ *)?(user|human|assistant|ai|bot|chatbot|system)|#+ *(instruction|input|response)) *:",
    re.IGNORECASE | re.MULTILINE,
)
_NAME_MARK = re.compile(r"^([^\W\d][\w'.-]{0,30}(?: [\w'.-]{1,30}){0,2}):(?=\s|$)", re.MULTILINE)
_TEMPLATE_TOKEN = re.compile(r"<[|｜][\w▁]+[|｜]>|<end_of_turn>|</?s>|<bos>")
_MOST_MARKS = 10_000
"""A prompt with more is not cut up: each costs far more memory than the few bytes that make it."""
_SPEAKERS = {"system": "system", "tool": "tool"} | dict.fromkeys(
    ("assistant", "ai", "bot", "chatbot", "model", "response", "/inst"), "assistant"
)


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


def _roles(pattern: re.Pattern[str], names: list[str]) -> list[str]:
    if pattern is not _NAME_MARK:
        return [_SPEAKERS.get(name, "user") for name in names]
    # The one who is to speak next is the chatbot, if they have spoken before.
    return ["assistant" if name == names[-1] else "user" for name in names] if names and names[-1] in names[:-1] else []


def transcript(prompt: str, *, raw: bool = False) -> list[Message]:
    """The messages in a prompt that is written as a dialogue and ends where the assistant is to speak.

    Any other prompt is the user's, whole: a person may well paste a dialogue. A `raw` prompt is one that no server
    puts into a chat template: where it has a template's marks of its own, the app may have begun the reply.
    """
    for pattern in (_TEMPLATE_MARK, _ROLE_MARK, _NAME_MARK):
        if len(marks := list(islice(pattern.finditer(prompt), _MOST_MARKS + 1))) > _MOST_MARKS:
            break
        roles = _roles(pattern, [mark[mark.lastindex or 0].lower() for mark in marks])
        if "user" not in roles or roles[-1] != "assistant":
            continue
        if (raw and pattern is _TEMPLATE_MARK) or not _TEMPLATE_TOKEN.sub("", prompt[marks[-1].end() :]).strip():
            edges = [0, *(edge for mark in marks for edge in mark.span()), len(prompt)]
            texts = (_TEMPLATE_TOKEN.sub("", prompt[a:b]).strip() for a, b in zip(edges[::2], edges[1::2], strict=True))
            return [(role, text) for role, text in zip(["system", *roles], texts, strict=True) if text]
    return [("user", prompt)]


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
