"""`turnguard drill`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from guard.cli.options import ConfigOption, load_settings
from guard.cli.store import EventsOption


def drill(
    url: Annotated[
        str | None,
        typer.Option(help="The guard's base URL, or a whole chat route.", show_default="its host and port settings"),
    ] = None,
    model: Annotated[str, typer.Option(help="A model of the upstream's.")] = "turnguard-drill",
    key: Annotated[
        str | None, typer.Option(envvar="TURNGUARD_DRILL_KEY", help="The API key that a client would send.")
    ] = None,
    metrics_url: Annotated[str | None, typer.Option(show_default="/metrics, on metrics_port if that is set")] = None,
    timeout: Annotated[float, typer.Option(min=0, max=600, help="Seconds to wait for the signals.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="The same as JSON.")] = False,
    events: EventsOption = None,
    config: ConfigOption = None,
) -> None:
    """Send a marked test disclosure through a running guard, and say what worked. Exits with 1 if a part failed."""
    from guard.console.drill import Drill
    from guard.settings import DrillSettings

    event, checks = Drill(load_settings(DrillSettings, config, events=events), url, metrics_url).run(
        model, key, timeout
    )
    if as_json:
        print(json.dumps({"version": 1, "id": event, **{name: asdict(check) for name, check in checks.items()}}))
    else:
        for name, check in checks.items():
            print(f"{name:8} {check.result:7} {check.detail}")
    if any(check.result == "failed" for check in checks.values()):
        raise typer.Exit(1)
