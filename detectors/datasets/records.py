"""The one reader of users' tables: JSON Lines, a JSON array, CSV or TSV, gzipped or not."""

import csv
import gzip
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NoReturn, TextIO

from detectors.errors import InputError

MAX_RECORD = 32 * 2**20
"""Characters in one row."""
_HEADER_WITHIN = 20
_BETWEEN_ITEMS = re.compile(r"[\s,]*")

csv.field_size_limit(MAX_RECORD)


@dataclass(frozen=True, slots=True)
class Record:
    path: Path
    line: int
    fields: dict[str, Any]
    """Keys are in lower case, with underscores for spaces."""

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {cause}")


def _stop(error: InputError) -> NoReturn:
    raise error


def read_records(
    path: Path, expect: Collection[str], on_error: Callable[[InputError], None] = _stop
) -> Iterator[Record]:
    """Stream a file's rows. A table's header is the first row to name a column in `expect`.

    `on_error` gets each bad row that the rest of the file can do without; by default the first one stops the reading.
    """
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            start = file.read(4096).lstrip()
            file.seek(0)
            if re.match(r"\[\s*[{\]]", start):
                yield from _json_array(path, file, on_error)
            elif start.startswith("{") or {".jsonl", ".ndjson", ".json"} & {s.lower() for s in path.suffixes}:
                yield from _json_lines(path, file, on_error)
            elif start:
                yield from _table(path, file, expect, on_error)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it again as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _key(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _object(path: Path, line: int, value: Any, on_error: Callable[[InputError], None]) -> Iterator[Record]:
    if isinstance(value, dict):
        yield Record(path, line, {_key(name): field for name, field in value.items()})
    else:
        on_error(InputError(f"{path}, line {line}: expected a JSON object, found {type(value).__name__}"))


def _json_lines(path: Path, file: TextIO, on_error: Callable[[InputError], None]) -> Iterator[Record]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD), ""), 1):
        if len(line) == MAX_RECORD:
            raise InputError(f"{path}, line {number}: longer than {MAX_RECORD:,} characters")
        if not (line := line.lstrip("\ufeff").strip()):
            continue
        try:
            value = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            on_error(InputError(f"{path}, line {number}: not valid JSON ({cause}); write one object per line"))
        else:
            yield from _object(path, number, value, on_error)


def _json_array(path: Path, file: TextIO, on_error: Callable[[InputError], None]) -> Iterator[Record]:
    """Decode item by item, so that memory does not grow with the file."""
    decode = json.JSONDecoder(strict=False).raw_decode
    before, _, buffer = file.read(2**16).partition("[")
    line = before.count("\n") + 1
    while True:
        rest = _BETWEEN_ITEMS.sub("", buffer, count=1)
        line += buffer.count("\n", 0, len(buffer) - len(rest))
        buffer = rest
        if buffer.startswith("]"):
            if (buffer[1:] + file.read(4096)).strip():
                raise InputError(f"{path}, line {line}: more text follows the end of the JSON array")
            return
        try:
            value, end = decode(buffer)
        except (ValueError, RecursionError) as error:
            if len(buffer) < MAX_RECORD and (more := file.read(max(2**16, len(buffer)))):
                buffer += more
                continue
            line += getattr(error, "lineno", 1) - 1
            cause = getattr(error, "msg", "nested too deeply")
            raise InputError(f"{path}, line {line}: not valid JSON ({cause})") from None
        yield from _object(path, line, value, on_error)
        line += buffer.count("\n", 0, end)
        buffer = buffer[end:]


def _find_header(path: Path, lines: list[str], expect: Collection[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines):
        splits = [(sep, [_key(c) for c in next(csv.reader([line], delimiter=sep), [])]) for sep in ",;\t|"]
        if matches := [split for split in splits if set(split[1]) & set(expect)]:
            separator, names = max(matches, key=lambda split: len(split[1]))
            if twice := {name for name in names if name and names.count(name) > 1}:
                raise InputError(f"{path}, line {index + 1}: the column {min(twice)!r} appears twice")
            return index, separator, names
    raise InputError(f"{path}: found no header row with a column named {' or '.join(sorted(expect))}")


def _table(
    path: Path, file: TextIO, expect: Collection[str], on_error: Callable[[InputError], None]
) -> Iterator[Record]:
    top = list(islice(file, _HEADER_WITHIN))
    index, separator, names = _find_header(path, top, expect)
    reader = csv.reader(chain(top[index + 1 :], file), delimiter=separator, strict=True, skipinitialspace=True)
    while True:
        line = index + reader.line_num + 2
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            on_error(InputError(f"{path}, line {line}: {error}; check this row's quotation marks"))
            continue
        if any(cell.strip() for cell in cells[len(names) :]):
            cause = f"{len(cells)} cells under {len(names)} columns; quote any text that holds {separator!r}"
            on_error(InputError(f"{path}, line {line}: {cause}"))
        elif any(cell.strip() for cell in cells) and [_key(cell) for cell in cells] != names:
            cells += [""] * (len(names) - len(cells))
            yield Record(path, line, {name: cell for name, cell in zip(names, cells, strict=False) if name})
