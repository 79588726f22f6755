"""`turnguard ack`, `turnguard trail` and `turnguard console`."""

import json
import secrets
import sys
from typing import Annotated, Literal

import typer

from guard.cli.options import ConfigOption, load_settings
from guard.cli.store import (
    ByOption,
    EventsOption,
    SinceOption,
    TraceOption,
    event_id,
    open_store,
    responder,
    store_settings,
)


def ack(
    event: Annotated[str, typer.Argument(parser=event_id, metavar="ID", help="An event's id, or its trace id.")],
    outcome: Annotated[Literal["reached", "not_reached", "false_alarm"], typer.Option(help="How it ended.")],
    by: ByOption = None,
    events: EventsOption = None,
    config: ConfigOption = None,
) -> None:
    """Close a case. Do it again to change the outcome."""
    from guard.events import cases

    who = responder(by)
    with open_store(store_settings(config, events)) as store:
        case = cases.meant_by(store, event)
        if cases.close(store, case.id, outcome, who):
            earlier = f" It was {case.outcome}, by {case.closed_by}." if case.outcome else ""
            print(f"Closed {case.id} as {outcome}.{earlier}")
        print(f"Cases still open: {cases.count_open(store)}.")


def trail(
    since: SinceOption = None,
    trace: TraceOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON line each.")] = False,
    events: EventsOption = None,
    config: ConfigOption = None,
) -> None:
    """List who looked at a person's ids, and who closed a case, newest first."""
    from guard.events import cases

    line = None
    with open_store(store_settings(config, events)) as store:
        for line in cases.read_trail(store, trace, since):
            print(json.dumps(line) if as_json else "{at}  {event}  {action:11}  {via:7}  {by}".format_map(line))
    if not line:
        print("Nothing matches.", file=sys.stderr)


def console(
    host: Annotated[str | None, typer.Option(envvar="TURNGUARD_CONSOLE_HOST", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(envvar="TURNGUARD_CONSOLE_PORT", show_default="8081")] = None,
    link_template: Annotated[
        str | None,
        typer.Option(envvar="TURNGUARD_LINK_TEMPLATE", help="Such as https://admin.example/chats/{conversation}."),
    ] = None,
    events: EventsOption = None,
    config: ConfigOption = None,
) -> None:
    """Serve the safety team's page of cases. Logins: TURNGUARD_CONSOLE_USERS=NAME:PASSWORD,..."""
    from guard.console.app import build_console
    from guard.console.logins import Logins
    from guard.events.store import NoStore
    from guard.settings import StoreSettings
    from guard.telemetry.logs import configure_logging
    from guard.transport import server

    flags = {"console_host": host, "console_port": port, "link_template": link_template, "events": events}
    settings = load_settings(StoreSettings, config, **flags)
    try:
        with open_store(settings):
            pass
    except NoStore as error:
        print(f"warning: {error}", file=sys.stderr)
    configure_logging()
    listener = server.listen(settings.console_host, settings.console_port)
    typer.echo(f"Open {server.address(listener)}/")
    if password := None if settings.console_users else secrets.token_urlsafe(15):
        typer.echo(f"Log in with your own name. Password: {password}")
        typer.echo("It lasts until the console stops. Set TURNGUARD_CONSOLE_USERS to give each person their own.")
    server.run(build_console(settings, Logins(settings.console_users, password)), listener)
