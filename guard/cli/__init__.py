"""`turnguard`. Each command has a module, which imports anything heavy only when it runs."""

import sys

import typer

from guard.cli import cases, demo, drill, events, policy, referrals, scan, serve, train

app = typer.Typer(
    help="Gets help to a chatbot's user in crisis.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(serve.serve)
app.command()(scan.scan)
app.command()(train.train)
app.add_typer(policy.app, name="policy")
for on_call in (events.events, cases.ack, cases.console, drill.drill):
    app.command(rich_help_panel="On call")(on_call)
for command in (referrals.referrals, cases.trail, events.transcripts, events.forget):
    app.command(rich_help_panel="The event store")(command)


def main() -> None:
    from detectors.errors import InputError

    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}", file=sys.stderr)
        sys.exit(2)
