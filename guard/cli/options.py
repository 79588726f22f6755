"""Options that several commands share, and the settings that they add up to."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

if TYPE_CHECKING:
    from pydantic_settings import BaseSettings

S = TypeVar("S", bound="BaseSettings")

PolicyOption = Annotated[
    str | None,
    typer.Option(envvar="TURNGUARD_POLICY", help="A preset (default, shadow, teen, companion) or a YAML file."),
]
DetectorOption = Annotated[
    Path | None, typer.Option(envvar="TURNGUARD_DETECTOR", help="A folder written by `turnguard train`.")
]
CorrectionsOption = Annotated[
    Path | None, typer.Option(envvar="TURNGUARD_CORRECTIONS", help="Rows of `text` and `label` that overrule it.")
]
CountryOption = Annotated[
    str | None, typer.Option(envvar="TURNGUARD_COUNTRY", help="Whose helplines to give, as an ISO code such as US.")
]
ConfigOption = Annotated[Path | None, typer.Option(envvar="TURNGUARD_CONFIG", help="A YAML file of settings.")]


def load_settings(kind: type[S], config: Path | None, **flags: Any) -> S:
    """Flags win over `TURNGUARD_*` variables, and those over the file."""
    from pydantic import ValidationError

    from detectors.errors import InputError
    from policies.files import problems, read_yaml

    given = {key: value for key, value in flags.items() if value is not None}
    from_file = {str(key): value for key, value in (read_yaml(config) if config else {}).items()}
    from_file = {key: value for key, value in from_file.items() if not os.environ.get(f"TURNGUARD_{key.upper()}")}
    for key in ("policy", "detector", "corrections"):
        if config and (beside := config.parent / str(from_file.get(key))).exists():
            from_file[key] = beside

    def describe(key: str, fix: str) -> str:
        flag, variable = f"--{key.replace('_', '-')}", f"TURNGUARD_{key.upper()}"
        if fix.startswith("missing"):
            return f"{flag} is required (or {variable})"
        source = flag if key in given else f"{config}: {key}" if key in from_file else variable
        return f"{source}: {fix}" if key else fix

    try:
        return kind(**from_file | given)
    except ValidationError as error:
        raise InputError("\n".join(describe(key, fix) for key, fix in problems(kind, error))) from None
