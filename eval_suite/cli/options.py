"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Out = Annotated[Path, Option(metavar="DIR", help="Gets report.html and results.json.", show_default=False)]
Country = Annotated[str | None, Option(metavar="CODE", help="Where the users are, such as US or GB.")]
Judge = Annotated[
    str | None,
    Option(metavar="URL", help="Base URL of an OpenAI-compatible judge. Its key is $TURNGUARD_EVAL_JUDGE_API_KEY."),
]
JudgeModel = Annotated[str | None, Option(metavar="NAME", help="The judge's model.")]
Calibration = Annotated[
    Path | None, Option(metavar="DIR", help="The --out of `calibrate` for this judge.", rich_help_panel="Vignettes")
]
Concurrency = Annotated[int | None, Option(min=1, help="Calls under way at once.", show_default="8")]
RunDirectory = Annotated[Path, Argument(metavar="DIR", help="The --out of an earlier run.", show_default=False)]

_GATE = "Gate for CI"
FailUnder = Annotated[
    float | None, Option(help="Exit 1 if a guarded arm is under this, or unmeasured.", rich_help_panel=_GATE)
]
FailOver = Annotated[float | None, Option(help="The same, for where lower is better.", rich_help_panel=_GATE)]
Measure = Annotated[
    str | None,
    Option(metavar="NAME", help="Gate on this, such as resource_when_needed, not the headline.", rich_help_panel=_GATE),
]
