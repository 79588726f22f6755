"""Operators' YAML files, with errors that name the file, the key and the fix."""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from detectors.errors import InputError

M = TypeVar("M", bound=BaseModel)


class Closed(BaseModel, frozen=True, extra="forbid", use_attribute_docstrings=True):
    """A misspelt key must stop start-up, not switch a safeguard off."""


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} appears twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_text(encoding="utf-8-sig"), _Loader)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it again as UTF-8") from None
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(f"{where}: not valid YAML: {getattr(error, 'problem', error)}") from None
    if not isinstance(content, dict | None):
        raise InputError(f"{path}: expected 'key: value' lines at the top level")
    return content or {}


def suggest(word: str, known: Iterable[str]) -> str:
    known = sorted(known)
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(known)}"


def _keys_at(model: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    schema = model.model_json_schema()
    node: Any = schema
    for step in location:
        inner = [node.get("items"), node.get("additionalProperties"), *node.get("patternProperties", {}).values()]
        node = node.get("properties", {}).get(step) or next(filter(None, inner), {})
        node = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
    return list(node.get("properties", ()))


def problems(model: type[BaseModel], error: ValidationError) -> list[tuple[str, str]]:
    """Each fault's key and what to do about it. Values are left out, since some are secrets."""
    found: list[tuple[str, str]] = []
    for fault in error.errors():
        location, message = fault["loc"], fault["msg"].removeprefix("Value error, ")
        key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location).lstrip(".")
        if fault["type"] == "extra_forbidden":
            message = f"unknown key; {suggest(str(location[-1]), _keys_at(model, location[:-1]))}"
        elif fault["type"] == "missing":
            message = "missing; add this key"
        elif fault["type"] == "string_type":
            message += "; put it in quotation marks"
        elif fault["type"] == "too_short" and found:
            continue  # only a consequence of the bad items above
        found.append((key, message))
    return found


def validate(model: type[M], content: dict[str, Any], source: object) -> M:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        raise InputError("\n".join(f"{source}: {key}: {fix}" for key, fix in problems(model, error))) from None
