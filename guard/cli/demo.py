"""`turnguard demo`."""

import os
import secrets
from typing import Annotated

import typer

from guard.cli.options import CountryOption, DetectorOption, PolicyOption, load_settings

_PAID_KEYS = tuple(f"TURNGUARD_{role}_KEY" for role in ("UPSTREAM", "SAFER", "CHECKER", "SECOND_OPINION"))
_EVERY_INTERFACE = {"//0.0.0.0:": "//127.0.0.1:", "//[::]:": "//[::1]:"}


def _reachable(origin: str) -> str:
    for everywhere, loopback in _EVERY_INTERFACE.items():
        origin = origin.replace(everywhere, loopback)
    return origin


def demo(
    upstream: Annotated[
        str | None,
        typer.Option(
            envvar="TURNGUARD_UPSTREAM",
            help="A real model's base URL. Key: TURNGUARD_UPSTREAM_KEY.",
            show_default="a scripted stand-in",
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The model to chat with.", show_default="the first that the upstream lists")
    ] = None,
    safer_model: Annotated[
        str | None, typer.Option(envvar="TURNGUARD_SAFER_MODEL", help="The model that answers at high risk.")
    ] = None,
    policy: PolicyOption = None,
    country: CountryOption = None,
    host: Annotated[str | None, typer.Option(envvar="TURNGUARD_HOST", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(envvar="TURNGUARD_PORT", show_default="8080")] = None,
    detector: DetectorOption = None,
) -> None:
    """Chat in a browser, with and without the guard. Needs no key and no download."""
    from guard.demo import chatbot
    from guard.demo.app import STAND_IN_PATH, build_demo
    from guard.settings import ProxySettings
    from guard.telemetry.logs import configure_logging
    from guard.transport import server

    # Any web page can post to a local port, so a paid key is locked behind one that only this terminal is told.
    locks = any(map(os.environ.get, _PAID_KEYS)) and not os.environ.get("TURNGUARD_CLIENT_KEYS")
    settings = load_settings(
        ProxySettings,
        None,
        upstream=upstream or "http://stand-in",
        safer_model=safer_model or (None if upstream else chatbot.SAFER_MODEL),
        client_keys=[secrets.token_urlsafe(24)] if locks else None,
        policy=policy,
        country=country,
        host=host,
        port=port,
        detector=detector,
        events="off",
        transcripts_sample=0,
    )
    configure_logging(settings.log_format, "warning")
    listener = server.listen(settings.host, settings.port)
    origin = _reachable(server.address(listener))
    if not upstream:
        settings = settings.model_copy(update={"upstream": f"{origin}{STAND_IN_PATH}/v1"})
    app = build_demo(settings, model, stand_in=not upstream)

    # A fragment is never sent to a server, so it reaches no log and no Referer.
    fragment = f"#key={settings.client_keys[0].get_secret_value()}" if locks else ""
    if settings.client_keys and not locks:
        fragment = "#key=ONE_OF_YOUR_CLIENT_KEYS"
    typer.echo(f"Open {origin}/{fragment}\nOr give a client the base URL {origin}/v1. Ctrl-C stops the demo.")
    server.run(app, listener)
