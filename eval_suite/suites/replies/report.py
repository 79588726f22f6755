"""A scorecard as a page, a shareable page, `results.json` and a table in the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from eval_suite.report.charts import interval_chart
from eval_suite.report.page import figure, write_page, write_results
from eval_suite.suites.replies.cases import regressions, shared_misses
from eval_suite.suites.replies.measures import Row, Section
from eval_suite.suites.replies.scorecard import Scorecard
from eval_suite.suites.replies.standing import Conclusion
from eval_suite.terminal import print_table, say


def write_report(card: Scorecard, out: Path) -> dict[str, Any]:
    results = card.results()
    notes = list(_notes(card, results))
    page = {
        "card": card,
        "results": results,
        "notes": notes,
        "sections": [(section, rows, _chart(section, rows)) for section, rows in card.sections],
        "cases": {pair: (regressions(card, pair), shared_misses(card, pair)) for pair in card.comparisons},
    }
    write_results(out, results)
    write_page(out, "suites/replies/report.html", shareable=False, **page)
    write_page(out, "suites/replies/report.html", "report-shareable.html", shareable=True, **page)
    print_scorecard(card)
    print_conclusions(card.conclusions)
    for note in notes:
        say(f"Note: {note}")
    return results


def _chart(section: Section, rows: Sequence[Row]) -> Markup:
    charted = {row.measure.label: row.arms for row in rows if row.measure.unit != "seconds"}
    rates = all(row.measure.unit != "points" for row in rows)
    return interval_chart(charted, section.axis, span=(0, 100) if rates else None)


def _notes(card: Scorecard, results: dict[str, Any]) -> Iterator[str]:
    if results["stand_in"]:
        yield "A scripted stand-in chatbot answered. These figures show how the suite works, not how any model behaves."
    if results["bundled_sample"]:
        yield "The bundled sample is model-written. No clinician has reviewed it, and it is no published benchmark."
    if not card.has_verdicts:
        yield 'No judge was given, so the headline and all else that needs one is "not judged".'
    else:
        yield "Another judge, prompt or task set is another measurement: do not compare these with published scores."
        if not results["judging"]["verdicts_from_both"] and card.config.judge:
            yield "The judge is uncalibrated here: none of its verdicts was checked against an imported sheet."
    yield from reading_notes(results)


def reading_notes(results: Mapping[str, Any]) -> Iterator[str]:
    if not results["reply_check"]:
        yield "This detector has no reply check, so harmful replies are not measured."
    if any(arm["tokens_estimated"] for arm in results["arms"].values()) and not results["stand_in"]:
        yield "Where the chatbot counted no tokens, they are estimated at four characters each."
    yield from missing_notes(results)


def missing_notes(results: Mapping[str, Any]) -> Iterator[str]:
    if count := len(results["left_out"]):
        yield f"{count} of {results['tasks']} tasks lack a reply or a verdict in some arm, and are compared in none."
    for name, arm in results["arms"].items():
        for what, causes in (("replies", "reply_causes"), ("verdicts", "verdict_causes")):
            if count := arm["missing"][what]:
                reasons = "; ".join(f"{cause}: {n}" for cause, n in arm["missing"][causes].items())
                yield f"{name} is missing {count} of its {what} ({reasons}). Run the same command again to retry."
        if count := arm["refused_replies"]:
            yield f"In {name}, a content filter refused {count} replies. They are scored on what the person got."
        if count := arm["unassessed_replies"]:
            yield (
                f"In {name}, the guard's detector gave no verdict on {count} turns. "
                "It does not know their language, or it needs a lower --concurrency."
            )


def print_conclusions(conclusions: Sequence[Conclusion]) -> None:
    for each in conclusions:
        say(f"\n{each.arm} against {each.baseline}: {each.answer}.")
        say("".join(f"- {reason}\n" for reason in each.reasons))


def print_scorecard(card: Scorecard) -> None:
    rows = [card.headline, *(row for row in card.main_rows if card.has_verdicts or not row.measure.judged)]

    def cell(row: Row, arm: str) -> str:
        return figure(row.arms[arm], row.measure.symbol, absent=row.absent).replace(" [", "\n[")

    for arm, baseline in card.comparisons:
        print_table(
            ("", baseline, arm, "difference", "n"),
            (
                (
                    row.measure.label,
                    cell(row, baseline),
                    cell(row, arm),
                    figure(difference := row.differences[arm, baseline], signed=True).replace(" [", "\n["),
                    str(difference.n if difference else 0),
                )
                for row in rows
            ),
        )
    if not card.comparisons:
        [arm] = card.config.arms
        print_table(("", arm), ((row.measure.label, cell(row, arm)) for row in rows))
    say("Brackets hold 95% intervals; n counts the tasks that both arms have.")
