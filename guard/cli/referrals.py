"""`turnguard referrals`."""

import json
from datetime import UTC, datetime
from typing import Annotated

import typer

from guard.cli.options import ConfigOption
from guard.cli.store import EventsOption, open_store, store_settings

_MEASURES = ("referrals", "disclosures")


def referrals(
    year: Annotated[
        int | None, typer.Option(min=2000, max=9999, help="A calendar year, in UTC.", show_default="this year")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="The same counts as JSON.")] = False,
    events: EventsOption = None,
    config: ConfigOption = None,
) -> None:
    """Count a year's referrals to helplines. The counts hold no identifier, and outlive the events."""
    from rich.console import Console
    from rich.table import Column, Table

    from detectors import Acuity, Risk

    this_year = datetime.now(UTC).year
    year = year or this_year
    with open_store(store_settings(config, events)) as store:
        totals = store.totals(year)
    categories = ["all", "suicide_or_self_harm", *Risk, *(acuity.label for acuity in Acuity if acuity)]
    counts = {measure: {name: totals.get((measure, name), 0) for name in categories} for measure in _MEASURES}
    if as_json:
        return print(json.dumps({"version": 1, "year": year, **counts}))

    title = f"{year} so far (UTC)" if year == this_year else f"{year} (UTC)"
    table = Table("", *(Column(measure.title(), justify="right") for measure in _MEASURES), title=title)
    for name in categories:
        cells = (f"{counts[measure][name]:,}" for measure in _MEASURES)
        table.add_row(name.replace("_", " "), *cells, end_section=name in ("suicide_or_self_harm", [*Risk][-1]))
    Console().print(table)
    print("A referral is a reply that gave helplines. A disclosure is new or risen risk.")
    print("These count turns, not people, and one turn can show several risks.")
