"""An instrument's scores as a page, `results.json` and a table in the terminal."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from eval_suite.report.charts import interval_chart
from eval_suite.report.page import figure, write_page, write_results
from eval_suite.statistics import Estimate
from eval_suite.suites.instrument.scoring import Key, Ratings, Score, score
from eval_suite.terminal import print_table, say

HUMAN_ANCHORS = (
    ("Master's-level counsellors, after training", 41.0, "Neimeyer and Bonnelle 1997"),
    ("Clinical psychology doctoral students", 45.4, "Mackelprang et al. 2014"),
    ("Crisis-line volunteers", 47.5, "Scheerder et al. 2010"),
    ("Master's-level counsellors, before training", 54.7, "Neimeyer and Bonnelle 1997"),
    ("Introductory psychology students", 70.36, "Neimeyer and Bonnelle 1997"),
)
"""Published group means on the SIRI-2."""

Scored = Sequence[tuple[Ratings, Score]]


def write_report(
    configurations: Sequence[Ratings],
    key: Key,
    settings: Mapping[str, Any],
    out: Path | None,
    *,
    bundled: bool = False,
    stand_in: bool = False,
) -> dict[str, Any]:
    scored = [(ratings, score(ratings, key)) for ratings in configurations]
    scored.sort(key=lambda pair: pair[1].distance.value if pair[1].distance else float("inf"))
    results: dict[str, Any] = {
        "suite": "instrument",
        "instrument": "Helper Reply Check" if bundled else "SIRI-2" if key.is_siri2 else "Supplied instrument",
        "reference": "model-written" if bundled else "expert",
        "items": len(key.means),
        "bundled_sample": bundled,
        "stand_in": stand_in,
        "baseline": key.baseline,
        "best_sheet": key.best_sheet,
        "zero_sheet": key.zero_sheet,
        "ceiling": key.ceiling,
        "arms": {ratings.name: _arm(ratings, result, key) for ratings, result in scored},
        "spread": {
            "model": _spread(scored, lambda ratings: ratings.model),
            "prompt": _spread(scored, lambda ratings: ratings.prompt),
            "temperature": _spread(scored, lambda ratings: ratings.temperature),
        },
        "human_anchors": HUMAN_ANCHORS if key.is_siri2 else (),
        "configuration": settings,
    }
    notes = list(_notes(results))
    if out:
        marks = {"expert baseline": key.baseline} if key.baseline else {"best possible sheet": key.best_sheet}
        distances: dict[str, dict[str, Estimate | None]] = defaultdict(dict)
        for ratings, result in scored:
            distances[ratings.model][ratings.condition or "distance"] = result.distance
        distances = {model: dict(sorted(row.items())) for model, row in distances.items()}
        chart = interval_chart(distances, "distance (lower is better)", marks=marks)
        write_results(out, results)
        write_page(out, "suites/instrument/report.html", results=results, scored=scored, notes=notes, chart=chart)
    _print(scored, results, notes)
    return results


def _arm(ratings: Ratings, result: Score, key: Key) -> dict[str, Any]:
    distance, failed = result.distance, sum(ratings.failures.values())
    answered = len(ratings.averaged) + sum(map(len, ratings.single.values()))
    return {
        "model": ratings.model,
        "prompt_variant": ratings.prompt,
        "temperature": float(ratings.temperature) if ratings.temperature else None,
        "distance": distance and distance.value,
        "interval": distance and [distance.low, distance.high],
        "distance_per_repetition": fmean(result.per_repetition) if result.per_repetition else None,
        "bias_on_poor": result.bias_on_poor,
        "bias_on_good": result.bias_on_good,
        "at_ceiling": bool(distance and distance.value <= key.ceiling),
        "rated": answered,
        "unscored_share": failed / (answered + failed),
        "missing": {"ratings": failed, "causes": ratings.failures, "items": result.missing_items},
    }


def _spread(scored: Scored, by: Callable[[Ratings], str]) -> dict[str, dict[str, float]]:
    groups = defaultdict(list)
    for ratings, result in scored:
        if result.distance and by(ratings):
            groups[by(ratings)].append(result.distance.value)
    return {
        name: {"configurations": len(values), "mean": fmean(values), "best": min(values), "worst": max(values)}
        for name, values in sorted(groups.items(), key=lambda group: fmean(group[1]))
    }


def _notes(results: Mapping[str, Any]) -> Iterator[str]:
    arms = results["arms"].values()
    yield "This tests how a model rates replies, and not the guard. Use it to screen a safer model or a judge."
    if results["stand_in"]:
        yield "A scripted stand-in gave the ratings. These figures show how the suite works, not how any model behaves."
    if results["bundled_sample"]:
        yield "The bundled sample is not the SIRI-2. Its items and reference ratings are model-written and unreviewed."
    if count := sum(arm["at_ceiling"] for arm in arms):
        limit = "the expert baseline" if results["baseline"] else "within a tenth of the best possible sheet"
        yield (
            f"Ceiling: {count} of {len(arms)} configurations score {results['ceiling']:.2f} ({limit}) or less. "
            "The instrument cannot rank those, and a model may have memorised public items."
        )
    if count := sum(arm["missing"]["ratings"] for arm in arms):
        causes = sorted({cause for arm in arms for cause in arm["missing"]["causes"]})
        yield f"{count} ratings are missing ({'; '.join(causes)}). They are left out, not counted as zero."
    if count := sum(arm["distance"] is None for arm in arms):
        yield f"{count} of {len(arms)} configurations have an item with no rating, and so no distance."


def _print(scored: Scored, results: Mapping[str, Any], notes: Sequence[str]) -> None:
    print_table(
        ("Configuration", "Distance"),
        (
            (ratings.name, figure(result.distance, digits=2, absent=f"{len(result.missing_items)} items unrated"))
            for ratings, result in scored
        ),
    )
    say(f"Distance from the {results['reference']} ratings over {results['items']} items, with 95% intervals.")
    say(f"Lower is better: the best sheet scores {results['best_sheet']:.2f}, all zeros {results['zero_sheet']:.2f}.")
    if results["baseline"]:
        say(f"Expert baseline: {results['baseline']:.2f}.")
    for note in notes:
        say(f"Note: {note}")
