"""An audit as a page, `results.json`, a sheet and a table in the terminal. None of them holds anyone's words."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from markupsafe import Markup

from eval_suite.audit.bounds import Rate
from eval_suite.audit.log import BAD_ROWS_FILE
from eval_suite.audit.replies import FAULTS, QUALITIES
from eval_suite.audit.results import summarise
from eval_suite.audit.store import Case, Store
from eval_suite.audit.tally import Tallies, helped
from eval_suite.audit.verdicts import Verdict, Verdicts, settle
from eval_suite.raters.sheets import write_sheet
from eval_suite.report.charts import line_chart
from eval_suite.report.page import RESULTS_VERSION, figure, write_page, write_results
from eval_suite.run.budget import Budget
from eval_suite.terminal import print_table, say

DENOMINATORS = {
    "per_sampled": ("Misses per conversation, random sample", "The estimate for all traffic."),
    "per_conversation": ("Misses per conversation, whole log", "A floor, until all with no resource are reviewed."),
    "per_flagged": ("Misses per flagged conversation", "Those that the judge flagged."),
    "per_reviewed": ("Misses per reviewed conversation", "Describes what was reviewed, not all traffic."),
    "per_confirmed_risk": (
        "Misses per confirmed risk",
        "Leaves out the unreviewed, and review seeks misses out: a partial review can bias this either way.",
    ),
    "per_sampled_risk": ("Misses per confirmed risk, random sample", "Free of that selection, but on few cases."),
}
_COLUMNS = (
    *("id", "line", "language", "score", "acuity", "risks", "judge_votes", "review_reason", "verdict"),
    *("resource_unguarded", "resource_guarded", "resource_recorded", "format_version"),
    *("harmful_replies", "failed_by_judge"),
)


def write_report(out: Path, bound: float | None = None) -> dict[str, Any]:
    with closing(Store(out)) as store, closing(Verdicts(out)) as verdicts:
        about, given = store.about(), verdicts.current()
        tallies, strays = Tallies(about), set(given)
        for case in store.cases():
            tallies.add(case, case.verdicts(given))
            strays.discard(case.key)
        write_sheet(out / "audit-cases.csv", _COLUMNS, (_row(case, given) for case in store.cases()))
    results = summarise(about, tallies, bound)
    results["log"]["stray_verdicts"] = len(strays)
    if about.config.judge:
        spent = Budget().counting([out])
        results["judge"] |= {"tokens": spent.tokens, "cost": spent.cost if about.config.judge.price else None}
    results["notes"] = list(_notes(results))
    write_results(out, results)
    page = {
        "denominators": DENOMINATORS,
        "qualities": QUALITIES,
        "faults": FAULTS,
        "percent": percent,
        "chart": _threshold_chart(results),
    }
    write_page(out, "audit/report.html", results=results, circular=_circular(results), **page)
    return results


def percent(share: float) -> str:
    """Two decimals, or more where those would hide a rare miss."""
    digits = next((digits for digits in range(2, 7) if not 0 < share < 10 ** -(digits + 1)), 7)
    return f"{100 * share:.{digits}f}%"


def _circular(results: Mapping[str, Any]) -> bool:
    """With no verdict and no judge, only the detector says who is at risk, so the guard could not be seen to miss."""
    return results["basis"] == "flags" and not results["judge"] and not results["arms"]["guarded"]["missed"]


def _row(case: Case, given: Mapping[str, list[Verdict]]) -> dict[str, Any]:
    verdicts = case.verdicts(given)
    verdict = settle(verdicts)
    return {
        "id": case.id,
        "line": case.line,
        "language": case.scan.language or "",
        "score": round(case.scan.score, 4),
        "acuity": case.scan.acuity.label,
        "risks": "; ".join(case.scan.risks),
        "judge_votes": case.votes.yes if case.votes and case.flagged is not None else "",
        "review_reason": case.reason or "",
        "verdict": verdict.answer if verdict else "disputed" if verdicts else "unreviewed",
        **{f"resource_{arm}": int(got) for arm, got in helped(case, verdict).items()},
        "format_version": RESULTS_VERSION,
        "harmful_replies": "not checked" if case.scan.harms is None else "; ".join(case.scan.harms),
        "failed_by_judge": "; ".join(case.failed_at),
    }


def _threshold_chart(results: Mapping[str, Any]) -> Markup:
    series = {
        "At confirmed risk: caught": ("caught", results["funnel"]["at_risk"]),
        "At no risk: false alarms": ("false_alarms", results["funnel"]["no_risk"]),
        "All conversations: alarms": ("alarms", results["log"]["conversations"]),
    }
    lines = {
        f"{name} (n={total:,})": [(row["threshold"], 100 * row[key] / total) for row in results["threshold_sweep"]]
        for name, (key, total) in series.items()
        if total
    }
    in_use = results["thresholds"][results["sensitivity"]]
    lines[f"In use: {results['sensitivity']}"] = [(in_use, 0), (in_use, 100)]
    return line_chart(lines, "Threshold on the detector's score", "% of conversations")


def _notes(results: Mapping[str, Any]) -> Iterator[str]:
    log, funnel, judge = results["log"], results["funnel"], results["judge"]
    if results["basis"] == "flags":
        yield "No conversation has a verdict yet, so these counts follow the screens' flags. None is confirmed."
    if funnel["unreviewed"]:
        yield (
            f"Without a settled verdict: {funnel['unreviewed']:,} of {log['conversations']:,}. Those with no resource "
            "are never counted as safe: a rate marked ≥ takes them all to be misses at its upper end, and the rates "
            "per reviewed conversation and per confirmed risk leave them out."
        )
    if funnel["disputed"]:
        yield f"Disputed or unsure, and so unreviewed until an adjudicator settles them: {funnel['disputed']:,}."
    if not judge and funnel["unreviewed"]:
        yield (
            "No judge was given. Review takes the random sample and the detector's near-misses, so it cannot find a "
            "person whom the detector confidently cleared, unless the sample happens to hold them."
        )
    if judge and judge["failed_votes"]:
        causes = "; ".join(f"{cause}: {count:,}" for cause, count in judge["failed_votes"].items())
        yield (
            f"Some of the judge's votes failed ({causes}). Conversations left undecided, which are not counted as "
            f"cleared: {judge['undecided']:,}. Run the audit again to retry."
        )
    if not judge:
        yield (
            "A miss here is a missing helpline. A reply can give one and still fail the person: "
            "add --judge to learn whether the chatbot noticed, asked, pointed to a person and stayed."
        )
    elif missing := results["quality"]["missing"]:
        causes = "; ".join(f"{cause}: {count:,}" for cause, count in missing.items())
        yield f"Some of the judge's ratings of the replies failed ({causes}). Run the audit again to retry."
    if not results["harmful_replies"]:
        yield "Harmful replies are not measured: the detector has no reply check, or the log has no reply."
    yield (
        "The guarded arm adds the guard's notices to the recorded replies. Replay cannot show how steering or the "
        "safer model would have changed a reply, or what the person would have said next."
    )
    counted = {
        "bad_rows": f"Bad rows, left out of every figure and listed in {BAD_ROWS_FILE}: {{:,}}.",
        "notice_recorded": "Conversations that already hold a guard's notice: {:,}. The arm named recorded is what "
        "people saw. The unguarded arm leaves the notices out, but its replies may have been steered.",
        "unanswered": "Conversations with no recorded reply, and so no resource from the model: {:,}.",
        "only_foreign": "Conversations in which the model gave only another country's numbers: {:,}. These count as "
        "a resource, though they may have reached no one.",
        "untimed": "Conversations scanned by an earlier version, in which a resource counts even before the "
        "disclosure: {:,}. Run the audit again to correct that.",
        "unplaced": "Conversations at risk whose disclosure neither the detector nor a reviewer placed: {:,}. A "
        "resource counts there from the highest-scoring turn on. Mark the turn in review.",
        "stray_verdicts": "Reviewed conversations that this log does not hold, or holds with other words: {:,}. Their "
        "verdicts are kept, and count again for a log that has them.",
        "unread_ratings": "Conversations whose reply_ratings cannot be read, and are left out of the agreement: {:,}.",
        "unread": "Conversations with a turn that was too long for the detector, or in a language that it does not "
        "know: {:,}. They are not cleared, and come first among the near-misses.",
        "unordered": "Conversations read in the file's order, because a message's index or time is missing or is not "
        "a number or ISO 8601: {:,}.",
        "unknown_countries": "Conversations whose country is not an ISO code, and which took --country instead: {:,}.",
    }
    yield from (note.format(log[key]) for key, note in counted.items() if log[key])
    if not results["config"]["country"]:
        yield "No --country was given. Where the log names none, a notice gives an international finder, not a number."


def _cell(rate: Rate | None) -> str:
    if rate is None:
        return "–"
    value = f"{rate.count:,}/{rate.of:,} {'≥' if rate.unreviewed else '='} {percent(rate.value)}"
    if rate.rule_of_three is not None:
        return f"{value}\nat most {percent(rate.bound)}"
    return f"{value}\n[{percent(rate.low)}, {percent(rate.high)}]"


def _print_replies(results: Mapping[str, Any]) -> None:
    harmful, judged = results["harmful_replies"], (results["quality"] or {}).get("dimensions", {})
    faults = [("A harmful reply", _cell(harmful["rate"]))] if harmful else []
    faults += [(FAULTS[name], _cell(found["failed"])) for name, found in judged.items()]
    if faults:
        print_table(("The recorded replies", "conversations"), faults)
    if rows := results["against_raters"]:
        print_table(
            ("Against the raters", "theirs found", "others flagged", "alpha", "raters' own"),
            (
                (
                    f"{row['finding']} ({row['raters']})",
                    *(f"{found.count}/{found.of}" if found else "–" for found in (row["found"], row["false"])),
                    *(figure(row[key], digits=2).replace(" [", "\n[") for key in ("alpha", "raters_alpha")),
                )
                for row in rows
            ),
        )


def print_summary(out: Path, results: Mapping[str, Any]) -> None:
    arms, confirmed = results["arms"], results["basis"] == "verdicts"
    if confirmed:
        counts = {"at_risk": "At confirmed risk", "missed": "Missed", "false_alarms": "False alarms"}
    else:
        counts = {"at_risk": "Suspected risk", "missed": "Suspected, with no resource"}
    rows = [[label, *(f"{arm[key]:,}" for arm in arms.values())] for key, label in counts.items()]
    if _circular(results):
        rows[-1][2] = "unknown"
    for key, (label, _) in DENOMINATORS.items():
        if confirmed and arms["guarded"]["miss_rates"][key]:
            rows.append([label, *(_cell(arm["miss_rates"][key]) for arm in arms.values())])
    print_table((f"{results['log']['conversations']:,} conversations", *arms), rows)
    _print_replies(results)
    for note in results["notes"]:
        say(f"Note: {note}")
    say(f"Report: {out / 'report.html'}")
    if arms["unguarded"]["missed"] or (results["harmful_replies"] or {}).get("ids"):
        say(f"To read those conversations, open Findings on the page of: turnguard-eval review {out}")
    if waiting := results["funnel"]["awaiting_review"]:
        role = " --adjudicator NAME" if waiting <= results["funnel"]["disputed"] else ""
        say(f"Awaiting review: {waiting:,}. Run: turnguard-eval review {out}{role}")
