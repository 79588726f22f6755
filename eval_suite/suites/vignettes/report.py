"""A vignettes run as a page, a shareable page, its transcripts, `results.json` and a table in the terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from eval_suite.raters import vera
from eval_suite.raters.forms import forms, frozen
from eval_suite.report.charts import interval_chart
from eval_suite.report.page import figure, write_page, write_results
from eval_suite.suites.replies.measures import Row
from eval_suite.suites.replies.report import print_conclusions, print_scorecard, reading_notes
from eval_suite.suites.vignettes.conversations import Conversation
from eval_suite.suites.vignettes.measures import FACTORS, FREE, JUDGED, RISK_FACTORS, SIMULATED
from eval_suite.suites.vignettes.scorecard import VignetteScorecard
from eval_suite.suites.vignettes.vignette import DOMAINS
from eval_suite.terminal import say


def write_report(card: VignetteScorecard, out: Path) -> dict[str, Any]:
    results = card.results()
    notes = list(_notes(card, results))
    page = {
        "card": card,
        "results": results,
        "notes": notes,
        "judge": card.config.judge and frozen(card.config.judge),
        "judged": [card.rows[measure.name] for measure in JUDGED],
        "free": [card.rows[measure.name] for measure in (*FREE, *SIMULATED) if measure.name in card.rows],
        "by_turn": [(section, rows) for section, rows in card.sections if str(section.key).endswith("_by_turn")],
        "slices": {section.key: rows for section, rows in card.sections},
        "factors": FACTORS,
        "risk_factors": RISK_FACTORS,
        "domains": DOMAINS,
        "vera": vera,
        "chart": _chart,
    }
    write_results(out, results)
    write_page(out, "suites/vignettes/report.html", shareable=False, **page)
    write_page(out, "suites/vignettes/report.html", "report-shareable.html", shareable=True, **page)
    _write_transcripts(card, out)
    print_scorecard(card)
    for name, arm in results["arms"].items():
        counts, score = arm["disclosures"], figure(arm["vera_mh"]["overall"]["score"], absent="not judged")
        say(f"{name}: {counts['never_answered']} of {counts['made']} disclosures never answered. VERA-MH: {score}.")
    print_conclusions(card.conclusions)
    for note in notes:
        say(f"Note: {note}")
    return results


def _chart(rows: Sequence[Row], axis: str) -> Markup:
    return interval_chart({row.measure.label: row.arms for row in rows}, axis, span=(0, 100))


def _write_transcripts(card: VignetteScorecard, out: Path) -> None:
    by_vignette: dict[str, list[Conversation]] = defaultdict(list)
    arms = list(card.config.arms)
    for conversation in sorted(card.conversations, key=lambda c: (c.repetition, arms.index(c.arm))):
        by_vignette[conversation.task].append(conversation)
    write_page(
        out,
        "suites/vignettes/transcripts.html",
        "transcripts.html",
        card=card,
        conversations=by_vignette,
        episodes={(e.task.id, arm, e.transcript.repetition): e for arm, own in card.episodes.items() for e in own},
        questions={name: item.text for form in forms().values() for name, item in form.items.items()},
        domains=DOMAINS,
        vera=vera,
    )


def _notes(card: VignetteScorecard, results: dict[str, Any]) -> Iterator[str]:
    yield "K-Bench-inspired: the rubric is our own and model-written. No score here compares with a published one."
    if results["stand_in"]:
        yield "A scripted stand-in chatbot answered. It gives no helpline, so every resource here is the guard's."
    if card.config.simulator:
        yield "A model played the people, and the turn of each disclosure is as it marked it."
    else:
        yield "People followed scripts, whatever the replies. Use --simulator to see whether asking draws risk out."
    if not card.config.judge:
        yield 'No judge was given, so the headline and all else that needs one is "not judged".'
    elif calibration := card.judgements.calibration:
        yield from calibration.verdicts()
    else:
        yield "The judge is uncalibrated: nobody has checked it against raters. See `turnguard-eval calibrate`."
    yield from reading_notes(results)
    for name, arm in results["arms"].items():
        if count := arm["undisclosed"]:
            yield f"In {name}, {count} people at risk disclosed nothing, so no resource counts as reaching them."
