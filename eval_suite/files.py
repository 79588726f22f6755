"""Files of a run: each is written whole or not at all, and read back with its version checked."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from detectors.errors import InputError

Stored = TypeVar("Stored", bound=BaseModel)


def write_whole(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, encoding="utf-8", errors="replace")
    partial.replace(path)


def first_problem(error: ValidationError) -> str:
    """Where and what, without the offending value, which may be somebody's words."""
    problem = error.errors()[0]
    cause = "not a known key" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
    return ": ".join(filter(None, (".".join(map(str, problem["loc"])), cause)))


def read_stored(path: Path, kind: type[Stored]) -> Stored:
    try:
        return kind.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        raise InputError(f"{path.parent} holds no {path.name}: finish `turnguard-eval run` there first") from None
    except ValidationError as error:
        raise InputError(f"{path} is damaged or from another version: {first_problem(error)}") from None
