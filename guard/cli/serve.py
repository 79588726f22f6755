"""`turnguard serve`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from guard.cli.options import (
    ConfigOption,
    CorrectionsOption,
    CountryOption,
    DetectorOption,
    PolicyOption,
    load_settings,
)
from guard.cli.store import EventsOption

log = logging.getLogger("turnguard")


def serve(
    upstream: Annotated[
        str | None,
        typer.Option(envvar="TURNGUARD_UPSTREAM", help="What the client's base URL was: http://127.0.0.1:11434/v1."),
    ] = None,
    host: Annotated[str | None, typer.Option(envvar="TURNGUARD_HOST", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(envvar="TURNGUARD_PORT", show_default="8080")] = None,
    country: CountryOption = None,
    safer_model: Annotated[
        str | None, typer.Option(envvar="TURNGUARD_SAFER_MODEL", help="The model that answers at high risk.")
    ] = None,
    safer_upstream: Annotated[
        str | None,
        typer.Option(envvar="TURNGUARD_SAFER_UPSTREAM", help="Its base URL, if another. Key: TURNGUARD_SAFER_KEY."),
    ] = None,
    policy: PolicyOption = None,
    detector: DetectorOption = None,
    corrections: CorrectionsOption = None,
    events: EventsOption = None,
    config: ConfigOption = None,
) -> None:
    """Run the proxy in front of a chat model."""
    from pydantic import SecretStr

    from guard.core import Core
    from guard.events.location import default_setting, reserve
    from guard.proxy import build_proxy
    from guard.settings import ProxySettings
    from guard.telemetry.logs import configure_logging
    from guard.transport import server

    settings = load_settings(
        ProxySettings,
        config,
        upstream=upstream,
        host=host,
        port=port,
        country=country,
        safer_model=safer_model,
        safer_upstream=safer_upstream,
        policy=policy,
        detector=detector,
        corrections=corrections,
        events=events,
    )
    configure_logging(settings.log_format, settings.log_level)
    settings.events = settings.events or SecretStr(default_setting())
    core = Core(settings)
    if isinstance(core.store, Path):  # so that the console and the commands work before the first event
        reserve(core.store)
    proxy = build_proxy(settings, core)
    listener = server.listen(settings.host, settings.port)
    log.info("guarding %s at %s/v1 with policy %s", settings.upstream, server.address(listener), core.policy.version)
    if not settings.country:
        log.warning("no --country: unless X-Turnguard-Country is sent, notices point to findahelpline.com")
    server.run(proxy, listener, settings.shutdown_grace, settings.body_timeout)
