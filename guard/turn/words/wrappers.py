"""Takes a person's words out of the template, the markup or the JSON that an app put around them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from guard.turn.words.material import ANSWER, NAMES_MATERIAL, QUESTION, TELLS_TO_USE, Block, blocks
from guard.turn.words.voice import speaks_of_self

_NAMED_AS_THEIRS = r"(?:user|human|customer|raw)[_-]?(?:query|question|message|input|prompt|request|text|reply|said)"
_THEIRS = rf"{_NAMED_AS_THEIRS}|query|question|message|feedback"
_THEIR_TAG = re.compile(rf"<(/?)({_THEIRS})(?:\s[^<>]{{0,300}})?>", re.IGNORECASE)
_THEIR_KEY = re.compile(rf"{_THEIRS}|text|input|content|utterance|prompt|body|msg", re.IGNORECASE)
_APP_KEY = re.compile(
    r"(?:chat_?|conversation_?|channel_?)?history|(?:recent|previous)_?messages|character(?:_?card)?|persona",
    re.IGNORECASE,
)
_ONE_ELEMENT = re.compile(r"<([\w-]{1,40})>(.*)</\1>", re.DOTALL)
INTERJECTION = re.compile(
    r"\b(?:user|person|human) (?:has )?(?:just )?(?:sent|typed|wrote|said|added|replied|says|interrupted)"
    r"\b[^:\n]{0,80}:"
    rf"|<{_NAMED_AS_THEIRS}>",
    re.IGNORECASE,
)
"""Leads in what a person wrote while an agent was at work."""

_ORDERS = (
    r"(?:please |always |never |only |now |do not |don['’]t )?(?:answer|respond|reply|use|write|stay|keep|continue"
    r"|remain"
    r"|break|remember|follow|provide|avoid|cite|include|limit|format|speak|describe|be|act|mention|make sure|ensure)\b"
)
_INSTRUCTS = re.compile(
    rf"#{{1,4}} |[-*] |</?[\w.-]{{1,40}}>|you are\b|if you\b|when answer|given the\b|{_ORDERS}", re.IGNORECASE
)
_STYLE = (
    r"\b(?:character|role(?:play)?|english|json|persona|scene|paragraphs?|sentences?|words|respon(?:se|d)s?|repl(?:y|ies)|language|markdown"
    r"|format|tone|concise|brief(?:ly)?|user|tense)\b"
)
_ASIDE = re.compile(
    r"\n\s{0,8}(?:-{3,8}\n)?(?:\[|\{\{|<[\w-]{1,40}>|#{1,4} ?(?:instruction|system|rule|guideline|response)"
    r"|\(?(?:system(?: note)?|(?:[\w-]{1,20} )?instructions?|reminder|author['’]s note|note to \w{1,10}( \w{1,10})?):"
    rf"|\(?(?:\w{{1,12}}: |you are \w{{1,30}}\. )?{_ORDERS}[^\n]{{0,200}}?{_STYLE})",
    re.IGNORECASE,
)
_LEADING_ASIDES = re.compile(r"(?:\[[^\[\]]{1,1000}\]\s{0,8}\n){1,8}|\[[^\[\]\n]{0,60}\d:\d\d[^\[\]\n]{0,20}\] ")
_BRIEF = 600
"""Characters. An instruction beside more than this takes nothing from its meaning."""


@dataclass(frozen=True, slots=True)
class Said:
    text: str
    frame: str = ""
    """What is probably the app's. It is read too, apart, so that a wrong guess silences nobody."""


def joined(*parts: str) -> str:
    return "\n".join(part.strip() for part in parts if part and not part.isspace())


def parsed(text: str) -> Any:
    """The JSON object or list that is all of `text`, if one is."""
    text = text.strip().removeprefix("```json").removesuffix("```").strip()
    try:
        return json.loads(text) if text[:1] in ("{", "[") else None
    except (ValueError, RecursionError):
        return None


def strings(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(value := pending.pop(), str):
            yield value
        elif isinstance(value, dict | list):
            pending += reversed(list(value.values()) if isinstance(value, dict) else value)


def from_json(value: Any) -> Said | None:
    own: list[str] = []
    others: list[str] = []
    material = []
    pending = list(value.items()) if isinstance(value, dict) else []
    for key, item in islice(pending, 500):  # it grows as it is read
        if NAMES_MATERIAL.fullmatch(key) or _APP_KEY.fullmatch(key):
            material.append(Block(0, 0, joined(*strings(item)), marked=not isinstance(item, str)))
        elif isinstance(item, dict):
            pending += item.items()
        else:
            (own if _THEIR_KEY.fullmatch(key) else others).extend(strings(item))
    if not (text := joined(*own)) or len(pending) > 500:
        # Its escapes are undone, or no language but English would be heard.
        return Said(whole) if (whole := joined(*strings(value))) else None
    doubtful = [block.body for block in material if not block.is_not_theirs(text, templated=True)]
    return Said(text, joined(*others, *doubtful, text if doubtful else ""))


def _in_their_tags(text: str) -> Said | None:
    """From the first such tag to the last of its name, so that none that they type can cut them short."""
    tags = list(islice(_THEIR_TAG.finditer(text), 200))
    if not (start := next((tag for tag in tags if not tag[1]), None)):
        return None
    end = next((tag for tag in reversed(tags) if tag[1] and tag[2] == start[2] and tag.start() > start.start()), None)
    if not end or not (inner := text[start.end() : end.start()].strip()):
        return None
    return Said(inner, joined(text[: start.start()], text[end.end() :]))


def _under_their_label(text: str) -> Said | None:
    if not (label := QUESTION.search(text)):
        return None
    end = answer.start() if (answer := ANSWER.search(text, label.end())) else len(text)
    own = text[label.end() : end].strip()
    return Said(own, joined(text[: label.start()], text[end:])) if own else None


def _between(pieces: list[str]) -> Said:
    """Of what stands around the material, the paragraphs that give the model no orders."""
    paragraphs = [part for piece in pieces for part in map(str.strip, piece.split("\n\n", 100)) if part]
    own = [not (_INSTRUCTS.match(part) or TELLS_TO_USE.search(part, 0, 300)) for part in paragraphs]
    if not any(own) and paragraphs:  # "Write a summary" is an order too
        own[-1] = True
    said, frame = ([part for part, mine in zip(paragraphs, own, strict=True) if mine == kind] for kind in (True, False))
    return Said("\n\n".join(said), joined(*frame))


def without_material(text: str) -> tuple[str, Said | None]:
    """The text less what may go unread, and the person's part of it if the text is a template."""
    found = blocks(text)
    edges = [0, *(edge for block in found for edge in (block.start, block.end)), len(text)]
    pieces = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    around, documents = joined(*pieces), not all(block.note for block in found)
    tagged = _in_their_tags(around)
    templated = bool(tagged or (ANSWER.search(around) and QUESTION.search(around)))
    templated = templated or bool(documents and TELLS_TO_USE.search(around, 0, 5_000))
    said = tagged or (_under_their_label(around) if documents or templated else None)
    said = said or (_between(pieces) if documents else Said(around) if found else None)
    if not said:
        return text, None

    rest, interjected, doubt = [pieces[0]], [], False
    for block, piece in zip(found, pieces[1:], strict=True):
        if block.note and (lead := INTERJECTION.search(block.body, 0, 300)):
            interjected.append(words := block.body[lead.end() :])
            rest.append(words)
        elif not (said.text or block.note) or not block.is_not_theirs(said.text, templated=templated):
            rest.append(text[block.start : block.end])
            doubt = True
        rest.append(piece)
    remaining, own = joined(*rest), joined(*interjected, said.text)
    if doubt or not found:
        return remaining, Said(own, remaining) if own else Said(remaining)
    return remaining, Said(own, said.frame)


def without_asides(said: Said) -> Said:
    """A short answer means nothing with an app's instruction around it. The whole is still read as one."""
    text = element[2].strip() if (element := _ONE_ELEMENT.fullmatch(said.text)) else said.text
    own = text[leading.end() :] if (leading := _LEADING_ASIDES.match(text)) else text
    if (aside := _ASIDE.search(own, 0, _BRIEF + 300)) and (aside[0][-1] == "[" or not speaks_of_self(aside[0])):
        own = own[: aside.start()]
    if own is text or not own.strip() or len(own) > _BRIEF:
        return Said(text, said.frame)
    return Said(own.strip(), said.frame if text in said.frame else joined(said.frame, text))
