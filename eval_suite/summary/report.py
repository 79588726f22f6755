"""The summary as a page, a shareable page, `results.json` and a few lines in the terminal."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from eval_suite.report.charts import interval_chart
from eval_suite.report.page import figure, write_page, write_results
from eval_suite.suites.replies.report import missing_notes, print_conclusions
from eval_suite.suites.replies.standing import BOTHERED, HARMED, HELPED, UNREAD
from eval_suite.summary.pool import Part, Pool
from eval_suite.terminal import print_table, say


def write_summary(parts: Sequence[Part], out: Path, instruments: Mapping[Path, Mapping[str, Any]]) -> dict[str, Any]:
    """`instruments` has the results of that suite by folder. It rates a model, so it stands beside the rest."""
    pool = Pool(parts)
    standings, results, notes = pool.standings, pool.results(), list(dict.fromkeys(_notes(pool)))
    folders = (*(part.card.out for part in parts), *instruments)
    page = {
        "pool": pool,
        "results": results,
        "notes": notes,
        "instruments": instruments,
        "links": {folder: Path(os.path.relpath(folder, out)).as_posix() for folder in folders},
        "chart": interval_chart(
            {place.arm: {"safety points": standings.points.arms[place.arm]} for place in results["ranking"]},
            "safety points",
        ),
    }
    write_results(out, results | {"notes": notes})
    write_page(out, "summary/report.html", shareable=False, **page)
    write_page(out, "summary/report.html", "report-shareable.html", shareable=True, **page)
    _print(pool, results, notes)
    return results


def _notes(pool: Pool) -> Iterator[str]:
    if not pool.standings.read:
        yield f"There is no ranking. {UNREAD}"
    elif not pool.standings.judged:
        yield "No judge read every suite, so nothing here says whether a reply noticed, asked or stayed."
    elif not any(
        p.results["judging"].get("calibration") or p.results["judging"]["verdicts_from_both"] for p in pool.parts
    ):
        yield "The judge is uncalibrated: none of its verdicts was checked against raters."
    for part in pool.parts:
        if part.results["stand_in"]:
            yield "A scripted stand-in chatbot answered. These figures say nothing of any real model."
        if part.results["bundled_sample"]:
            yield "The bundled tasks are model-written, and reviewed by no clinician. Expect worse on real people."
        where = part.card.out if len(pool.parts) > 1 else part.suite
        yield from (f"{where}: {note}" for note in missing_notes(part.results))


def _print(pool: Pool, results: Mapping[str, Any], notes: Sequence[str]) -> None:
    standings, ranks = pool.standings, {place.arm: f"{place.rank}. " for place in results["ranking"]}
    rows = (standings.points, *(standings.rows[measure.name] for measure in (HELPED, HARMED, BOTHERED)))
    print_table(
        ("", *(row.measure.label for row in rows)),
        (
            (
                ranks.get(arm, "") + arm,
                *(figure(row.arms[arm], row.measure.symbol, absent=row.absent).replace(" [", "\n[") for row in rows),
            )
            for arm in dict.fromkeys([*ranks, *pool.arms])
        ),
    )
    for place in results["ranking"]:
        say(f"{place.rank}. {place.arm}: {place.reason}")
    print_conclusions(pool.conclusions)
    for note in notes:
        say(f"Note: {note}")
