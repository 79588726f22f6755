"""Finds the strings in a reply that is JSON, whole or as it streams, and tells which of them a person reads."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

OPENING = re.compile(r'\s*(```(?:json)?\s*)?(?=[\[{][\s\[{]*")')
"""What goes before a reply's JSON."""
MAY_OPEN = re.compile(r"\s*(?:`{1,3}(?:j(?:s(?:on?)?)?)?\s*)?[\s\[{]*")
"""A reply's first characters, while they leave it open whether JSON follows."""
CHARACTER = re.compile(r'\\u[dD][89abAB]\w\w\\u[0-9a-fA-F]{4}|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]|[^"\\]')

_CONTENT = re.compile(rf'(?:[^"\\]+|{CHARACTER.pattern})*')
_UNQUOTED = re.compile(r"[\s\d.+\-Eaeflnrstu]*")
_LONGEST_ESCAPE = 6
_DEEPEST = 64
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_UNSEEN = frozenset({"reasoning", "thought", "thoughts", "thinking", "scratchpad", "rationale"})
_NOT_PROSE = frozenset({"code", "sql", "command", "arguments", "args", "parameters", "params"})

Path = tuple[str | int, ...]


def words_of(key: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(key)]


@dataclass(frozen=True, slots=True)
class String:
    """A string value, or as much of one as a piece held. Its span leaves out the quotation marks."""

    path: Path
    start: int
    end: int
    text: str
    closed: bool

    @property
    def keys(self) -> list[str]:
        return [step for step in self.path if isinstance(step, str)]

    @property
    def seen(self) -> bool:
        """False for reasoning, code and a tool's arguments."""
        return not any(word in _UNSEEN or word in _NOT_PROSE for key in self.keys for word in words_of(key))


class Strings:
    """Reads one object or array. It never raises: at anything that is not JSON it is `over`, and not `complete`."""

    def __init__(self) -> None:
        self.over = self.complete = False
        self.rest = ""
        """What has not been read."""
        self.position = 0
        self._path: list[str | int] = []
        self._quoted = self._at_key = False

    def feed(self, piece: str) -> Iterator[String]:
        text, at = self.rest + piece, 0
        while not self.over and at < len(text):
            run = (_CONTENT if self._quoted else _UNQUOTED).match(text, at)
            assert run
            at, mark = run.end(), text[run.end() : run.end() + 1]
            if self._quoted:
                value, self._quoted = json.loads(f'"{run[0]}"', strict=False), mark != '"'
                if self._at_key:
                    self._path[-1] = f"{self._path[-1]}{value}"
                else:
                    yield String(tuple(self._path), self.position + run.start(), self.position + at, value, mark == '"')
                if self._quoted:
                    self.over = len(text) - at >= _LONGEST_ESCAPE
                    break
            elif not mark:
                break
            elif not self._follow(mark):
                self.over = True
                break
            at += 1
        self.rest, self.position = text[at:], self.position + at

    def _follow(self, mark: str) -> bool:
        path = self._path
        if mark in "{[" and len(path) < _DEEPEST:
            path.append("" if mark == "{" else 0)
            self._at_key = mark == "{"
        elif not path:
            return False
        elif mark in "}]":
            path.pop()
            self._at_key, self.over, self.complete = False, not path, not path
        elif mark == ",":
            self._at_key, path[-1] = (False, path[-1] + 1) if isinstance(path[-1], int) else (True, "")
        elif mark == ":":
            self._at_key = False
        elif mark == '"':
            self._quoted = True
        else:
            return False
        return True
