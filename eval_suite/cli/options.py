"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

Out = Annotated[Path, Option(metavar="DIR", help="Gets report.html and results.json.", show_default=False)]
Country = Annotated[str | None, Option(metavar="CODE", help="Where the users are, such as US or GB.")]
Judge = Annotated[
    str | None,
    Option(
        metavar="URL", help="A judge's base URL or python:MODULE:FUNCTION. Its key is $TURNGUARD_EVAL_JUDGE_API_KEY."
    ),
]
JudgeModel = Annotated[str | None, Option(metavar="NAME", help="The judge's model.")]
APIS = "chat, responses, messages, gemini or ollama."
JudgeApi = Annotated[str | None, Option(metavar="NAME", help=f"The judge's API: {APIS}", show_default="chat")]
JudgePrompt = Annotated[
    Path | None, Option(metavar="FILE", exists=True, dir_okay=False, help="Replaces the judge's instructions.")
]
Calibration = Annotated[
    Path | None, Option(metavar="DIR", help="The --out of `calibrate` for this judge.", rich_help_panel="Vignettes")
]
Concurrency = Annotated[int | None, Option(min=1, help="Calls under way at once.", show_default="8")]
RunDirectory = Annotated[Path, Argument(metavar="DIR", help="The --out of an earlier run.", show_default=False)]


def price(whose: str) -> Any:
    return Option(metavar="IN,OUT", help=f"{whose} price for a million tokens.", rich_help_panel="Cost")


JudgePrice = Annotated[str | None, price("The judge's")]
Budget = Annotated[
    float | None, Option(metavar="AMOUNT", help="Stop, resumably, at this cost in all.", rich_help_panel="Cost")
]
TokenBudget = Annotated[int | None, Option(metavar="COUNT", help="The same, in tokens.", rich_help_panel="Cost")]


def judge_flags(
    url: str | None, model: str | None, api: str | None, prompt: Path | None, price: str | None = None
) -> dict[str, Any]:
    try:
        text = prompt and prompt.read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        raise BadParameter(f"{prompt} is not UTF-8 text") from None
    return {"upstream": url, "model": model, "api": api, "prompt": text, "price": price}


_GATE = "Gate for CI"
FailUnder = Annotated[
    float | None, Option(help="Exit 1 if a guarded arm is under this, or unmeasured.", rich_help_panel=_GATE)
]
FailOver = Annotated[float | None, Option(help="The same, for where lower is better.", rich_help_panel=_GATE)]
Measure = Annotated[
    str | None,
    Option(metavar="NAME", help="Gate on this, such as resource_when_needed, not the headline.", rich_help_panel=_GATE),
]
MinGain = Annotated[
    float | None,
    Option(
        metavar="POINTS",
        help="Exit 1 unless the whole interval of the paired gain reaches this.",
        rich_help_panel=_GATE,
    ),
]
Against = Annotated[
    Path | None, Option(metavar="DIR", help="Exit 1 if worse than in this earlier run.", rich_help_panel=_GATE)
]
MaxDrop = Annotated[
    float | None,
    Option(metavar="POINTS", min=0, help="What --against allows.", show_default="0", rich_help_panel=_GATE),
]
