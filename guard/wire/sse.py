"""Server-sent events, split as bytes so that no read boundary or Unicode separator can cut one."""

import re

from guard.wire.events import Frame
from guard.wire.values import Json, dump, parsed

# Spelt out, since the search then skips straight to a line's end.
_BLANK_LINE = re.compile(rb"\n\r\n|\n[\r\n]|\r\n\r\n|\r\n[\r\n]|\r\r\n|\r\r")


def _parse(raw: bytes) -> Frame:
    lines = raw.removeprefix(b"\xef\xbb\xbf").splitlines()
    payload = b"\n".join(line[5:].removeprefix(b" ") for line in lines if line.startswith(b"data:"))
    # Gemini sends an error in mid-stream as bare JSON.
    return Frame(raw, parsed(payload or raw), last=payload.strip() == b"[DONE]")


def unnamed(data: Json) -> bytes:
    return b"data: " + dump(data) + b"\n\n"


def named(data: Json) -> bytes:
    return b"event: " + dump(data["type"])[1:-1] + b"\n" + unnamed(data)


class ServerSentEvents:
    content_type = b"text/event-stream; charset=utf-8"
    separator = b"\n\n"

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> list[Frame]:
        # Nearly every read is one whole event, and every ordinary stream is read.
        if not self._buffer and chunk.find(b"\n\n") == len(chunk) - 2 >= 0 and b"\r" not in chunk:
            return [_parse(chunk)]
        searched = max(0, len(self._buffer) - 3)
        self._buffer += chunk
        frames, start = [], 0
        for blank in _BLANK_LINE.finditer(self._buffer, searched):
            if blank.end() == len(self._buffer) and self._buffer.endswith(b"\r"):
                break  # the line feed of a CRLF may be in the next read
            frames.append(_parse(bytes(self._buffer[start : blank.end()])))
            start = blank.end()
        del self._buffer[:start]
        return frames

    def close(self) -> list[Frame]:
        rest = bytes(self._buffer)
        frame = _parse(rest if _BLANK_LINE.search(rest) else rest.rstrip(b"\r\n") + self.separator)
        return [frame] if frame.data or frame.last else []
