"""Puts the guard's words into a reply that is JSON, where a person reads them, and within its schema."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from policies.replies.json_strings import CHARACTER, OPENING, String, Strings, words_of
from policies.replies.reasoning import Reasoning

_GAP = "\n\n"
_READ = (
    *("message", "reply", "response", "answer", "text", "content", "speech", "say", "dialogue", "utterance"),
    *("messages", "replies", "responses", "msg", "output", "markdown"),
)
"""The likeliest first."""
_QUALIFIERS = ("assistant", "bot", "ai", "agent", "character", "chat", "final", "display", "spoken", "data", "result")
_FOR_USER = ("to user", "for user", "user facing")
_FIXED = ("enum", "const", "pattern", "format")


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    waiting = [value]
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            yield node
        waiting += node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()


def _likeliness(key: str) -> int | None:
    """The place in `_READ` of a key such as `finalAnswer` or `message_to_user`. A bare qualifier comes after all."""
    name = " ".join(words_of(key))
    for phrase in _FOR_USER:
        name = name.replace(phrase, "")
    if not (words := name.split()) or any(word not in _READ and word not in _QUALIFIERS for word in words):
        return None
    return min((_READ.index(word) for word in words if word in _READ), default=len(_READ))


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


@dataclass(frozen=True, slots=True)
class Document:
    text: str
    strings: list[String]
    fenced: bool
    start: int
    end: int
    schemas: list[dict[str, Any]]
    named: Sequence[str]
    guesses: bool
    """Whether a field can be known by its name alone."""

    @classmethod
    def read(
        cls, text: str, schema: Mapping[str, Any] | None = None, named: Sequence[str] = (), *, guesses: bool = True
    ) -> Self | None:
        """None unless the text is JSON. `named` are the operator's fields, as keys or as dotted paths."""
        (reasoning := Reasoning()).feed(text)
        if not (opening := OPENING.match(text) or OPENING.match(text, reasoning.resumed)):
            return None
        reader, start = Strings(), opening.end()
        strings = [replace(s, start=s.start + start, end=s.end + start) for s in reader.feed(text[start:])]
        if not reader.complete:
            return None
        return cls(
            text, strings, bool(opening[1]), start, start + reader.position, list(_objects(schema)), named, guesses
        )

    def insertion(self, words: str, *, before: bool = False) -> tuple[int, str] | None:
        """Where to put what, for `words` to join the field that a person reads. None if no such field has room."""
        for field in self._readable(first=before):
            added = (words + _GAP if before else _GAP + words) if field.text else words
            if len(field.text) + len(added) <= self._lengths(field)[1]:
                return field.start if before else field.end, _escaped(added)
        return None

    def joined(self, words: str, *, before: bool = False) -> str | None:
        found = self.insertion(words, before=before)
        return found and self.text[: found[0]] + found[1] + self.text[found[0] :]

    @property
    def seen(self) -> str:
        return _GAP.join(field.text for field in self._readable(first=True)[:1])

    def withdrawn(self, answer: str, sent: int = 0) -> tuple[str, bool]:
        """The text after its first `sent` characters, less its prose, and whether a person reads all of `answer`."""
        prose = [s for s in self.strings if s.seen and (" " in s.text or not s.text.isascii()) and self._lengths(s)[1]]
        readable = next((field for field in self._readable(first=True) if self._lengths(field)[1]), None)
        target = readable or max(prose, key=lambda s: len(s.text), default=None)
        rest, at, whole, replaced = "", sent, False, {target, *prose}
        for field in self.strings:
            if field.end >= sent and field in replaced:
                # The stream may have stopped within an escape.
                starts = (unit.start() for unit in CHARACTER.finditer(self.text, field.start, field.end))
                kept = next((start for start in starts if start >= sent), field.end)
                least, most = self._lengths(field)
                new = (_GAP if kept > field.start else "") + answer if field is target or least else ""
                room = max(0, most - (kept - field.start))
                whole |= field is readable and len(new) <= room
                rest, at = rest + self.text[at:kept] + _escaped(new[:room]), field.end
        if target and target.end < sent < self.end and (member := self._again(target, answer)):
            rest, at = rest + self.text[at : self.end - 1] + member, self.end - 1
            whole = target is readable and len(answer) <= self._lengths(target)[1]
        return rest + self.text[at : self.end] + ("\n```" if self.fenced else ""), whole

    def _again(self, field: String, answer: str) -> str:
        """The member that holds a field which has gone out, to be sent once more: parsers keep the later one."""
        with suppress(ValueError, LookupError, TypeError):
            node = root = json.loads(self.text[self.start : self.end], strict=False)
            for step in field.path[:-1]:
                node = node[step]
            node[field.path[-1]] = answer[: self._lengths(field)[1]]
            if isinstance(key := field.path[0], str):
                return "," + json.dumps({key: root[key]}, ensure_ascii=False)[1:-1]
        return ""

    def _readable(self, *, first: bool) -> list[String]:
        """The operator's fields, then the shallowest. A list of messages is entered at its `first` or its last."""
        ranked = []
        for field in self.strings:
            places = [_likeliness(key) for key in field.keys]
            names = [at for at, name in enumerate(self.named) if name in (".".join(field.keys), *field.keys[-1:])]
            order = field.start if first else -field.start
            if names:
                ranked.append(((-1, names[0], order), field))
            elif self.guesses and places and None not in places and (place := places[-1] or 0) < len(_READ):
                ranked.append(((len(places), place, order), field))
        return [field for _, field in sorted(ranked, key=lambda pair: pair[0])]

    def _lengths(self, field: String) -> tuple[int, int]:
        """The least and the most characters that every property of this name allows. A fixed one allows no change."""
        names, rules = {("properties", key) for key in field.keys[-1:]}, []
        for _ in range(2):  # a property, and the definition that it refers to
            found = (node[part].get(key) for node in self.schemas for part, key in names if _has(node, part))
            rules += list(_objects(list(found)))
            references = [str(rule["$ref"]).split("/")[-2:] for rule in rules if "/" in str(rule.get("$ref"))]
            names = {(part, key) for part, key in references}
        if any(key in rule for rule in rules for key in _FIXED):
            return 0, 0
        return max(_limits(rules, "min"), default=0), min(_limits(rules, "max"), default=sys.maxsize)


def _has(node: dict[str, Any], part: str) -> bool:
    return isinstance(node.get(part), dict)


def _limits(rules: list[dict[str, Any]], bound: str) -> list[int]:
    given = (str(rule.get(f"{bound}Length")) for rule in rules)
    return [int(limit[:18]) for limit in given if limit.isdecimal()]
