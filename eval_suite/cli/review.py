"""`turnguard-eval review`."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from eval_suite.cli.audit import AuditDirectory, audit_report

if TYPE_CHECKING:
    from eval_suite.audit.review.desk import Desk, Reviewer


def review(
    directory: AuditDirectory,
    reviewer: Annotated[
        list[str] | None, Option(metavar="NAME", help="Gets a link. Repeat it for a team.", show_default="your login")
    ] = None,
    adjudicator: Annotated[
        list[str] | None, Option(metavar="NAME", help="Settles what reviewers disagree on or are unsure of.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1.", show_default="any free one")] = 0,
    export: Annotated[Path | None, Option(metavar="CSV", help="Write one person's sheet instead of serving.")] = None,
    import_: Annotated[Path | None, Option("--import", metavar="CSV", help="Read one person's filled sheet.")] = None,
) -> None:
    """Review an audit's conversations on a local page or in a spreadsheet, blind to the detector and the judge."""
    import getpass

    from detectors.errors import InputError
    from eval_suite.audit.review.desk import Reviewer, open_desk
    from eval_suite.audit.review.sheet import export_sheet, import_sheet
    from eval_suite.terminal import say

    team = [Reviewer(name.strip()) for name in reviewer or ()]
    team += [Reviewer(name.strip(), adjudicates=True) for name in adjudicator or ()]
    team = list({each.voice: each for each in team}.values())
    if not all(each.name for each in team):
        raise InputError("a reviewer needs a name")
    if export and import_:
        raise InputError("give either --export or --import")
    # A default name would let one person's sheet silently replace another's verdicts.
    if (export or import_) and len(team) != 1:
        raise InputError("a sheet is one person's: give one --reviewer NAME or one --adjudicator NAME")
    with open_desk(directory) as desk:
        if export:
            say(f"Wrote {export_sheet(desk, team[0], export):,} conversations to {export}.")
            say("Content warning: they may describe suicide, self-harm, abuse and violence.")
            say("Under verdict, put none, low, high, imminent or unsure. The risks and the turn are optional.")
            return
        if import_:
            filled, blank, changed = import_sheet(desk, team[0], import_)
            say(f"Imported {filled:,} verdicts; {blank:,} rows were blank.")
            if changed:
                say(f"{changed:,} of them change a verdict that {team[0].name} gave before, which stays on file.")
        else:
            _serve(desk, team or [Reviewer(getpass.getuser())], port)
    audit_report(directory)


def _serve(desk: "Desk", team: list["Reviewer"], port: int) -> None:
    from eval_suite.audit.review.app import ReviewServer
    from eval_suite.terminal import say
    from guard.transport import server

    def announce(reviewer: "Reviewer", path: str) -> None:
        say(f"Link for {reviewer.name}{' (adjudicator)' * reviewer.adjudicates}: {server.address(listener)}{path}")

    # A service manager or a closed terminal must leave the report as fresh as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with server.listen("127.0.0.1", port) as listener, suppress(KeyboardInterrupt):
        say("Each link works once; a spare appears here when one is used. Ctrl-C stops and updates the report.")
        server.run(ReviewServer(desk, team, announce).app, listener)
