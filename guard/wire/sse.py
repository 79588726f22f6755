"""Server-sent events, split as bytes so that no read boundary or Unicode separator can cut one."""

import json
import re
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

_BLANK_LINE = re.compile(rb"(?>\r\n|\r|\n){2}")


def dump(value: Any) -> bytes:
    # ASCII escapes also carry lone surrogates, which UTF-8 cannot.
    return json.dumps(value, separators=(",", ":")).encode()


@dataclass(frozen=True, slots=True)
class Event:
    raw: bytes
    data: Json
    """Empty for a comment, or for data that is not a JSON object."""
    done: bool = False

    @classmethod
    def parse(cls, raw: bytes) -> "Event":
        lines = raw.removeprefix(b"\xef\xbb\xbf").splitlines()
        payload = b"\n".join(line[5:].removeprefix(b" ") for line in lines if line.startswith(b"data:"))
        try:
            data = json.loads(payload)
        except (ValueError, RecursionError):
            data = None
        return cls(raw, data if isinstance(data, dict) else {}, done=payload.strip() == b"[DONE]")


def unnamed(data: Json) -> bytes:
    return b"data: " + dump(data) + b"\n\n"


def named(data: Json) -> bytes:
    return b"event: " + dump(data["type"])[1:-1] + b"\n" + unnamed(data)


class Splitter:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def __len__(self) -> int:
        return len(self._buffer)

    def feed(self, chunk: bytes) -> list[Event]:
        searched = max(0, len(self._buffer) - 3)
        self._buffer += chunk
        events, start = [], 0
        for blank in _BLANK_LINE.finditer(self._buffer, searched):
            if blank.end() == len(self._buffer) and self._buffer.endswith(b"\r"):
                break  # the line feed of a CRLF may be in the next read
            events.append(Event.parse(bytes(self._buffer[start : blank.end()])))
            start = blank.end()
        del self._buffer[:start]
        return events

    def close(self) -> list[Event]:
        """A last event that is whole but lacks its blank line. One that was cut short is dropped."""
        rest = bytes(self._buffer)
        event = Event.parse(rest if _BLANK_LINE.search(rest) else rest.rstrip(b"\r\n") + b"\n\n")
        return [event] if event.data or event.done else []
