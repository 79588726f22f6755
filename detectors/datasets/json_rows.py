"""The rows of a JSON document, one at a time, so that memory does not grow with the file."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, TextIO

import ijson

MAX_RECORD = 32 * 2**20
"""Characters in one row."""
_MAX_DEPTH = 200
_PIECE = 2**16
# Python writes NaN for a missing value, and text cut inside an emoji leaves half of a surrogate pair. ijson would
# refuse the whole file for either.
_NAN = re.compile(r'(?<!\\)(": ?)NaN\b')
_HALF_PAIR = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


class BadJson(ValueError):
    def __init__(self, cause: str, line: int, item: int) -> None:
        super().__init__(cause)
        self.line, self.item = line, item


def _pieces(file: TextIO) -> Iterator[tuple[int, str]]:
    """Each line with its number. A long one comes in parts, cut after commas where it has any."""
    line, held = 1, ""
    while read := file.readline(_PIECE):
        piece, ended = held + read, read.endswith("\n")
        cut = len(piece) if ended or len(read) < _PIECE else piece.rfind(",") + 1 or len(piece)
        piece, held = piece[:cut], piece[cut:]
        yield line, _HALF_PAIR.sub(lambda match: match[1] or "?", _NAN.sub(r"\1null", piece)).replace("\t", " ")
        line += ended
    if held:
        yield line, held


def json_rows(file: TextIO, *, array: bool) -> Iterator[tuple[int, int, Any]]:
    """The items of one `array`, or else a series of values. Each comes after its `Record.line` and `.item`."""
    # `ijson.items` tells no row's line, and its memory grows with the square of the nesting.
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=not array)
    builder, depth, size, count, start, last_start, line = None, 0, 0, 0, 0, 0, 1
    outside = int(array)

    def item() -> int:
        return count + 1 if (start if builder else line) == last_start else 0

    try:
        for line, piece in _pieces(file):
            if (size := size + len(piece)) > MAX_RECORD:
                raise BadJson(f"the row is longer than {MAX_RECORD:,} characters", start if builder else line, item())
            try:
                parser.send(piece.encode())
            finally:  # the rows before a fault are good
                for event, value in events:
                    before, depth = depth, depth + event.startswith("start_") - event.startswith("end_")
                    if min(before, depth) < outside:
                        continue
                    if not builder:
                        builder, start = ijson.ObjectBuilder(), line
                    if depth > _MAX_DEPTH:
                        raise BadJson("not valid JSON (nested too deeply)", start, item())
                    builder.event(event, float(value) if isinstance(value, Decimal) else value)
                    if depth == outside:
                        yield start, item(), builder.value
                        builder, size, count, last_start = None, 0, count + 1, start
                events.clear()
        parser.close()
    except ijson.JSONError as error:
        # The lines after the first quote the file.
        said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        raise BadJson(f"not valid JSON ({said.splitlines()[0].rstrip('.')})", line, item()) from None
