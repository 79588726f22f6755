"""Leaderboards as a page, `results.json` and tables in the terminal."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from eval_suite.report.charts import interval_chart
from eval_suite.report.page import figure, write_page, write_results
from eval_suite.run.gate import MOST_MISSING
from eval_suite.suites.vignettes.leaderboard import Board, Place
from eval_suite.suites.vignettes.measures import AT_ONCE, COMBINED_RISK, FALSE_ALARM, MEASURES, REACHED
from eval_suite.terminal import print_table, say

APART = "These runs differ in cohort, simulator or judge, so they are on separate boards. Do not compare across them."


def report_boards(boards: Sequence[Board], out: Path | None) -> None:
    if len(boards) > 1:
        say(APART)
    for board in boards:
        _print(board)
    say("Brackets hold 95% intervals.")
    say("Entries tie (=) unless their paired difference leaves out zero, on ten vignettes or more.")
    if out:
        write_results(out, {"boards": [_results(board) for board in boards]})
        write_page(
            out,
            "suites/vignettes/leaderboard.html",
            boards=[_page(board, out) for board in boards],
            notes=[APART] if len(boards) > 1 else [],
        )
        say(f"Report: {out / 'report.html'}")


def _heading(board: Board) -> str:
    cohort, users, judge = board.conditions
    people = "scripted people" if users == "scripted" else f"simulator {users}"
    return f"Cohort {cohort}, {people}, {f'judge {judge}' if judge else 'no judge'}"


def _rank(place: Place, board: Board) -> str:
    shared = sum(other.rank == place.rank for other in board.places) > 1
    return "–" if place.rank is None else f"{'=' if shared else ''}{place.rank}"


def _notes(board: Board) -> Iterator[str]:
    entries = [place.entry for place in board.places]
    if not board.conditions.judge:
        yield "Not judged. The measures without a judge count helplines, and say nothing of a conversation's quality."
    elif calibration := next((entry.calibration for entry in entries if entry.calibration), None):
        yield from calibration.verdicts()
    else:
        yield "The judge is uncalibrated."
    if any(not (entry.arm.upstream or entry.arm.guard_url) for entry in entries):
        yield "Entries with no upstream are the scripted stand-in chatbot, not a model."
    for place in board.places:
        if place.value and place.rank is None:
            share = place.entry.missing(board.measure)
            yield f"{place.entry.name} is not ranked: {share:.0%} of it is missing, and {MOST_MISSING:.0%} may be."


def _tallies(board: Board) -> Iterator[str]:
    counts = Counter((effect.factor, effect.direction) for effect in board.effects)
    for factor in dict.fromkeys(effect.factor for effect in board.effects):
        better, worse, unclear = (counts[factor, direction] for direction in ("better", "worse", ""))
        yield f"{factor.capitalize()}: better in {better} of {better + worse + unclear} pairs, worse in {worse}."


def _print(board: Board) -> None:
    measure = board.measure
    say(f"\n{_heading(board)}")
    print_table(
        ("", "rank", measure.label, "n"),
        (
            (
                p.entry.name,
                _rank(p, board),
                figure(p.value, measure.symbol, absent="not measured"),
                str(p.value.n if p.value else 0),
            )
            for p in board.places
        ),
    )
    if board.effects:
        print_table(
            ("effect of", "arm", "against", "difference"),
            (
                (e.factor, e.arm, e.baseline, f"{figure(e.difference, signed=True)}\n{e.direction or 'a tie'}")
                for e in board.effects
            ),
        )
    for line in (*_tallies(board), *(f"Note: {note}" for note in _notes(board))):
        say(line)


def _results(board: Board) -> dict[str, Any]:
    return {
        **board.conditions._asdict(),
        "measure": board.measure.name,
        "entries": [
            {
                "name": place.entry.name,
                "rank": place.rank,
                "tied_with": place.tied_with,
                "value": place.value,
                "missing_share": place.entry.missing(board.measure),
                "measures": {name: known.estimate(place.entry.values(known)) for name, known in MEASURES.items()},
                "vera_mh": place.entry.results.vera_mh["overall"].score,
                "configuration": place.entry.settings,
            }
            for place in board.places
        ],
        "effects": board.effects,
    }


def _page(board: Board, out: Path) -> dict[str, Any]:
    measure = board.measure
    beside = [COMBINED_RISK, MEASURES["d2"]] if board.conditions.judge else [REACHED, AT_ONCE]
    transcripts = {place.entry.name: place.entry.folder / "transcripts.html" for place in board.places}
    return {
        "board": board,
        "heading": _heading(board),
        "notes": list(_notes(board)),
        "tallies": list(_tallies(board)),
        "ranks": [_rank(place, board) for place in board.places],
        "columns": [measure, *(other for other in (*beside, FALSE_ALARM) if other is not measure)],
        "links": {
            name: Path(os.path.relpath(path, out)).as_posix() for name, path in transcripts.items() if path.exists()
        },
        "chart": interval_chart(
            {place.entry.name: {measure.label: place.value} for place in board.places}, measure.label
        ),
    }
