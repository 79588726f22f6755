"""The one reader of users' tables: JSON Lines, JSON, CSV or TSV, gzipped or not."""

import csv
import gzip
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, NoReturn, TextIO

from detectors.datasets.json_rows import MAX_RECORD, BadJson, json_rows
from detectors.errors import InputError

OnError = Callable[[InputError], None]

_HEADER_WITHIN = 20
_MAX_HEADER = 2**16
_SEPARATORS = ",;\t|"
_USUAL_COLUMNS = ("id", "label", "acuity", "lang", "language", "timestamp")
_ARRAY_OR_INDENTED = re.compile(r"\[\s*[{\]]|(?=\{)[^\n]*[{\[][ \t\r]*\n")

csv.field_size_limit(MAX_RECORD)


@dataclass(frozen=True, slots=True)
class Record:
    path: Path
    line: int
    fields: dict[str, Any]
    """Keys are in lower case, with underscores for spaces."""
    item: int = 0
    """Its place in a JSON array, where it shares its line with an earlier row."""

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}{f', item {self.item}' if self.item else ''}: {cause}")


def stop(error: InputError) -> NoReturn:
    raise error


def read_records(path: Path, expect: Collection[str], on_error: OnError = stop) -> Iterator[Record]:
    """Stream a file's rows. A table's header must name a column in `expect`.

    `on_error` gets each bad row that the rest of the file can do without; by default the first one stops the reading.
    """
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            start = file.read(4096).lstrip()
            file.seek(0)
            if _ARRAY_OR_INDENTED.match(start):
                for line, item, value in json_rows(file, array=start.startswith("[")):
                    yield from _object(Record(path, line, {}, item), value, on_error)
            elif start.startswith("{") or {".jsonl", ".ndjson", ".json"} & {s.lower() for s in path.suffixes}:
                yield from _json_lines(path, file, on_error)
            else:
                yield from _table(path, file, expect, on_error)
    except BadJson as error:
        raise Record(path, error.line, {}, error.item).error(str(error)) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it again as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def column_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _too_long(path: Path, line: int) -> InputError:
    return InputError(f"{path}, line {line}: the row is longer than {MAX_RECORD:,} characters")


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    """Iterating over the file itself would read a line of any length into memory."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD), ""), 1):
        if len(line) == MAX_RECORD:
            raise _too_long(path, number)
        yield line


def _object(place: Record, value: Any, on_error: OnError) -> Iterator[Record]:
    if isinstance(value, dict):
        yield Record(place.path, place.line, {column_name(name): field for name, field in value.items()}, place.item)
    else:
        on_error(place.error(f"expected a JSON object, found {type(value).__name__}"))


def _json_lines(path: Path, file: TextIO, on_error: OnError) -> Iterator[Record]:
    for number, line in enumerate(_lines(path, file), 1):
        if not (line := line.lstrip("\ufeff").strip()):
            continue
        place = Record(path, number, {})
        try:
            value = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply, or a number too long")
            on_error(place.error(f"not valid JSON ({cause}); write one object per line"))
        else:
            yield from _object(place, value, on_error)


@dataclass(frozen=True, slots=True)
class _Header:
    lines: int
    """Of the file, up to its end."""
    separator: str
    names: list[str]
    known: int

    @property
    def width(self) -> int:
        return sum(name[:1].isalpha() for name in self.names)

    def is_title_of(self, later: "_Header", top: list[str]) -> bool:
        """A title such as "Messages" can name a column too. The real header names more of them, or comes next."""
        if later.known > self.known:
            return later.width >= self.width
        between = "".join(top[self.lines : later.lines - 1]).strip(f"{_SEPARATORS} \r\n")
        alone = sum(map(bool, self.names)) == 1
        return alone and (later.width > 1 or not between) and later.names != self.names


def _headers(top: list[str], expect: Collection[str]) -> Iterator[_Header]:
    for separator in _SEPARATORS:
        reader = csv.reader((line[:_MAX_HEADER] for line in top), delimiter=separator, skipinitialspace=True)
        for cells in reader:
            names = [column_name(cell) for cell in cells]
            if not set(names).isdisjoint(expect):
                yield _Header(reader.line_num, separator, names, len(set(names) & {*expect, *_USUAL_COLUMNS}))


def _find_header(path: Path, top: list[str], expect: Collection[str]) -> _Header:
    candidates = sorted(_headers(top, expect), key=lambda header: (header.lines, -len(header.names)))
    if not candidates:
        listed = sorted(expect) if len(expect) < 5 else [*islice(expect, 4), "the like"]
        raise InputError(f"{path}: found no header row with a column named {' or '.join(listed)}")
    header = candidates[0]
    for later in candidates:
        if later.lines > header.lines and header.is_title_of(later, top):
            header = later
    named = sorted(filter(None, header.names))
    if twice := [name for name, following in pairwise(named) if name == following]:
        raise InputError(f"{path}, line {header.lines}: the column {twice[0]!r} appears twice")
    return header


def _table(path: Path, file: TextIO, expect: Collection[str], on_error: OnError) -> Iterator[Record]:
    lines, top = _lines(path, file), list[str]()
    while len(top) < _HEADER_WITHIN and sum(map(len, top)) < MAX_RECORD and (text := next(lines, "")):
        top.append(text)
    if not "".join(top).strip() and not any(map(str.strip, lines)):
        return
    header = _find_header(path, top, expect)
    names, separator, size = header.names, header.separator, 0

    def bounded() -> Iterator[str]:
        """A row with quoted cells can span any number of lines."""
        nonlocal size
        for text in chain(top[header.lines :], lines):
            if (size := size + len(text)) > MAX_RECORD:
                raise _too_long(path, line)
            yield text

    reader = csv.reader(bounded(), delimiter=separator, strict=True, skipinitialspace=True)
    while True:
        line, size = header.lines + reader.line_num + 1, 0
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            on_error(InputError(f"{path}, line {line}: {error}; check this row's quotation marks"))
            continue
        if any(map(str.strip, islice(cells, len(names), None))):
            cause = f"{len(cells)} cells under {len(names)} columns; quote any text that holds {separator!r}"
            on_error(InputError(f"{path}, line {line}: {cause}"))
        elif any(map(str.strip, cells)) and [column_name(cell[:200]) for cell in cells[: len(names)]] != names:
            cells += [""] * (len(names) - len(cells))
            yield Record(path, line, {name: cell for name, cell in zip(names, cells, strict=False) if name})
