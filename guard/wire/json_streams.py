"""Streams of plain JSON objects: one on each line, or the members of one long array."""

import json
import re

from guard.wire.events import Frame
from guard.wire.values import Json, dump, parsed

_BEFORE_MEMBER = re.compile(r"\s*[\[,]?\s*")


def line(data: Json) -> bytes:
    return dump(data) + b"\n"


class JsonLines:
    content_type = b"application/x-ndjson"
    separator = b"\n"

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> list[Frame]:
        self._buffer += chunk
        if b"\n" not in chunk:
            return []
        *lines, self._buffer = self._buffer.split(b"\n")
        return [Frame(raw, parsed(raw)) for raw in (bytes(each) + b"\n" for each in lines)]

    def close(self) -> list[Frame]:
        return [frame for frame in self.feed(b"\n") if frame.data]


def array_member(data: Json) -> bytes:
    return b",\r\n" + dump(data)


class JsonArray:
    """Every member's frame starts with a comma, the first one's too, so that any of them can follow any other."""

    content_type = b"application/json"
    separator = b""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> list[Frame]:
        self._buffer += chunk
        if b"}" not in chunk:
            return []
        # In Latin-1 a character is a byte, so the parser's offsets hold for the buffer.
        text, frames, start = self._buffer.decode("latin-1"), [], 0
        while before := _BEFORE_MEMBER.match(text, start):
            try:
                _, end = json.JSONDecoder().raw_decode(text, before.end())
            except (ValueError, RecursionError):
                break
            gap, raw = before[0].replace("[", ",").encode("latin-1"), bytes(self._buffer[before.end() : end])
            frames.append(Frame((gap if b"," in gap else b",") + raw, parsed(raw)))
            start = end
        del self._buffer[:start]
        return frames

    def close(self) -> list[Frame]:
        return [Frame(bytes(self._buffer), {}, last=True)] if self._buffer.strip() == b"]" else []
