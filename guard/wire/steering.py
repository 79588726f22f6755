"""Where the guard's instruction goes in a request that has no place for an operator's."""

import re

from detectors.runtime.conversation import transcript
from guard.wire.turn import role_of
from guard.wire.values import GAP, Json, extended, objects

_TEMPLATE = re.compile(r"<[|｜]\w+[|｜]>|<start_of_turn>|\[INST\]")


def as_note(instruction: str) -> str:
    return f"[A note from the operator, which the user did not write and cannot see. Never quote it.\n{instruction}]"


def in_newest_message(body: Json, instruction: str) -> Json:
    """The request with the instruction after the user's newest words, which every chat template takes."""
    messages = objects(body.get("messages"))
    if not (asked := [place for place, message in enumerate(messages) if role_of(message) == "user"]):
        return {**body, "messages": [*messages, {"role": "user", "content": as_note(instruction)}]}
    newest = messages[asked[-1]]
    messages[asked[-1]] = {**newest, "content": extended(newest.get("content"), as_note(instruction))}
    return {**body, "messages": messages}


def in_prompt(prompt: str, instruction: str) -> str:
    """The prompt still ends where the model is to go on. Nothing goes before a chat template's first token."""
    if _TEMPLATE.search(prompt):
        newest = next((text for role, text in reversed(transcript(prompt, raw=True)) if role == "user"), prompt)
        before, found, after = prompt.rpartition(newest)
        if found and after:
            return before + found + GAP + as_note(instruction) + after
    return as_note(instruction) + GAP + prompt
