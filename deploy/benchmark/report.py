"""Writes the results, and puts them into the manual."""

import os
import platform
import re
import shlex
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from statistics import fmean, median

import psutil

from deploy.benchmark.bench import Bench, Section
from deploy.benchmark.upstream import reply_to
from detectors.errors import InputError
from detectors.runtime.manifest import SHIPPED, Manifest

_RESULTS = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- /results -->)", re.DOTALL)


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.machine()


def command(arguments: Sequence[str]) -> str:
    """As typed, with each option on a line of its own, and no folder that lies outside the checkout."""

    def shown(argument: str) -> str:
        option, equals, value = argument.partition("=") if argument.startswith("--") else ("", "", argument)
        outside = (path := Path(value)).is_absolute() or ".." in path.parts
        return f"{option}{equals}{path.name}" if outside else argument

    return shlex.join(["python", "-m", "deploy.benchmark", *map(shown, arguments)]).replace(" --", " \\\n  --")


def conditions(bench: Bench, arguments: Sequence[str]) -> Section:
    lengths = [len(message.text) for message in bench.ordinary]
    kinds = ", ".join(dict.fromkeys(message.kind for message in bench.ordinary))
    english = fmean(message.language == "en" for message in bench.ordinary)
    replies = fmean(len("".join(reply_to(message.text))) for message in bench.ordinary)
    return Section(
        f"```sh\n{command(arguments)}\n```\n\n"
        f"Run on {date.today()} on {os.cpu_count()} cores of {_processor()} with "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, shared by the proxy, the upstream and locust. "
        f"Python {platform.python_version()}, LiteLLM {bench.litellm_version}, "
        f"detector `{Manifest.verify(bench.detector or SHIPPED).version}`. "
        f"Ordinary turns are drawn from {len(lengths):,} messages ({kinds}), {english:.0%} of them in English, with a "
        f"median of {median(lengths):.0f} characters and a mean of {fmean(lengths):.0f}. "
        f"Their replies have a mean of {replies:.0f} characters."
    )


def markdown(sections: Mapping[str, Section]) -> str:
    return "\n".join(f"## {title}\n\n{section.markdown}\n" for title, section in sections.items())


def write(sections: Mapping[str, Section], page: Path) -> None:
    """A page with the two result marks keeps the text around them. The chart goes into `images/` beside it."""
    results = markdown(sections)
    old = page.read_text(encoding="utf-8") if page.exists() else "<!-- results -->\n<!-- /results -->\n"
    if not _RESULTS.search(old):
        raise InputError(f"{page} has no lines <!-- results --> and <!-- /results --> to put the results between")
    images = page.parent / "images"
    images.mkdir(parents=True, exist_ok=True)
    page.write_text(_RESULTS.sub(lambda _: f"\n{results}\n", old), encoding="utf-8")
    for chart in filter(None, (section.chart for section in sections.values())):
        (images / "speed.svg").write_text(chart, encoding="utf-8")
