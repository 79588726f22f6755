"""`turnguard serve`."""

import gc
import logging
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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

if TYPE_CHECKING:
    from detectors import Detector

log = logging.getLogger("turnguard")


@contextmanager
def _without_collections() -> Iterator[None]:
    """Start-up makes many objects and next to no garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _load_detector(directory: Path | None) -> "Future[Detector]":
    """It loads in native code, so another core can do that while this one imports the rest."""
    from detectors import Detector

    loading = (loader := ThreadPoolExecutor(1)).submit(Detector, directory)
    loader.shutdown(wait=False)
    return loading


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
    with _without_collections():
        from guard.settings import ProxySettings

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
        detector_loading = _load_detector(settings.detector)

        from pydantic import SecretStr

        from guard.core import Core
        from guard.events.location import default_setting, reserve
        from guard.proxy import build_proxy
        from guard.telemetry.logs import configure_logging
        from guard.transport import server

        configure_logging(settings.log_format, settings.log_level)
        settings.events = settings.events or SecretStr(default_setting())
        core = Core(settings, detector=detector_loading.result())
        if isinstance(core.store, Path):  # so that the console and the commands work before the first event
            reserve(core.store)
        proxy = build_proxy(settings, core)
    listener = server.listen(settings.host, settings.port)
    log.info("guarding %s at %s/v1 with policy %s", settings.upstream, server.address(listener), core.policy.version)
    if not settings.country:
        log.warning("no --country: unless X-Turnguard-Country is sent, notices point to findahelpline.com")
    server.run(proxy, listener, settings.shutdown_grace, settings.body_timeout)
