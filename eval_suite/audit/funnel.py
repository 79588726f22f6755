"""An audit's stages: read, scan, judge, and choose what goes to review. Run again, it repeats no finished work."""

import asyncio
import heapq
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from detectors.runtime.manifest import SHIPPED, Manifest
from eval_suite.audit import workers
from eval_suite.audit.config import AuditConfig
from eval_suite.audit.conversations import Conversation
from eval_suite.audit.judge import INSTRUCTIONS, Votes, vote
from eval_suite.audit.log import BAD_ROWS_FILE, Log
from eval_suite.audit.names import Names
from eval_suite.audit.scan import Scan, Setup, as_written, scan_batch, version_with
from eval_suite.audit.store import About, Case, Reason, Store
from eval_suite.audit.tally import findings, helped
from eval_suite.audit.verdicts import Verdicts, settle
from eval_suite.raters.forms import VERA, Filled, fill_one, forms, ratings
from eval_suite.run.budget import Budget
from eval_suite.run.callables import Function, names_a_function
from eval_suite.run.calls import fingerprint
from eval_suite.run.client import open_client
from eval_suite.run.config import Judge
from eval_suite.terminal import progress_bar, warn
from policies import load_policy


def lot(seed: int, key: str) -> str:
    """The lowest lots make the random sample: so it ignores the log's order, and a larger sample holds a smaller."""
    return fingerprint(seed, key)


def run_audit(
    config: AuditConfig, out: Path, *, cores: int | None = None, scheduler: str | None = None, concurrency: int = 8
) -> None:
    funnel = _Funnel(config)
    budget = config.open_budget([out], {"the judge (--judge-price)": config.judge.price} if config.judge else {})
    if config.judge and names_a_function(config.judge.upstream):
        Function(config.judge.upstream)
    with (
        closing(Store(out, create=True)) as store,
        closing(Verdicts(out)) as verdicts,
        (out / BAD_ROWS_FILE).open("w", encoding="utf-8", errors="replace") as problems,
        closing(Log(config.log, config.by, problems, Names(verdicts, store, funnel.policy))) as log,
    ):
        if log.intake.bad_rows:
            warn(f"Bad rows skipped: {log.intake.bad_rows:,}. All are listed in {problems.name}.")
        count = min(cores or workers.cores(), -(-len(log) // workers.BATCH))
        funnel.scan(log, store, workers.cluster(scheduler) if scheduler else workers.local(count))
        if config.judge:
            asyncio.run(funnel.judge(log, store, config.judge, budget, concurrency))
        funnel.finish(log, store, verdicts)


class _Funnel:
    def __init__(self, config: AuditConfig) -> None:
        self.config, self.policy = config, load_policy(config.policy)
        detector = config.detector and config.detector.resolve()
        self.manifest = Manifest.verify(detector or SHIPPED)
        policy = self.policy.file.model_dump_json(exclude_unset=True)
        self.setup = Setup(detector, version_with(self.manifest.version), policy, config.country)

    def scan(self, log: Log, store: Store, pool: AbstractContextManager[workers.Workers]) -> None:
        def unscanned() -> Iterator[Conversation]:
            for conversation in log:
                if store.saved(self.setup.key(conversation), Scan):
                    advance(1)
                else:
                    yield conversation

        scanned = turns = 0
        with pool as team, progress_bar("Scanning", len(log)) as advance:
            start = time.perf_counter()
            for scans in team.stream(partial(scan_batch, self.setup), unscanned()):
                store.save(scans)
                advance(len(scans))
                scanned, turns = scanned + len(scans), turns + sum(scan.turns for _, scan in scans)
        speed = f" at {turns / (time.perf_counter() - start):,.0f} turns a second" if turns else ""
        warn(f"Scanned {scanned:,} conversations{speed}; {len(log) - scanned:,} scans were reused.")

    async def judge(self, log: Log, store: Store, judge: Judge, budget: Budget, concurrency: int) -> None:
        async def read(conversation: Conversation) -> None:
            key, messages = self._votes_key(conversation), as_written(conversation.messages, self.policy)
            if (saved := store.saved(key, Votes)) is None or saved.failures:
                store.save([(key, await vote(client, judge, messages, self.config.votes))])
            case = self._case(conversation, store)
            at_risk = case.scan.alarms or case.flagged or (case.label and case.label.at_risk) or case.key in confirmed
            if case.scan.answered and (at_risk or case.reply_ratings) and not case.quality:
                # A team's own prompt is for the screen.
                filled = await fill_one(client, judge.model_copy(update={"prompt": None}), messages, VERA)
                store.save([(self._quality_key(conversation), filled)])

        with closing(Verdicts(store.out)) as verdicts:
            confirmed = {key for key, given in verdicts.current().items() if any(each.at_risk for each in given)}
        warn(
            f"The judge takes up to {len(log) * self.config.votes:,} calls, and one more for each person at risk, "
            "each with a whole conversation."
        )
        async with open_client(store.out, budget=budget, concurrency=concurrency) as client:
            await client.each(read, log, len(log), "Judging")

    def finish(self, log: Log, store: Store, verdicts: Verdicts) -> None:
        about = About(
            finished=datetime.now(UTC).replace(microsecond=0),
            config=self.config,
            intake=log.intake,
            detector=self.manifest.version,
            policy=self.policy.version,
            sensitivity=self.policy.file.sensitivity,
            thresholds=self.manifest.thresholds.at_risk,
        )
        with store.replacing(about):
            for conversation in log:
                store.add(self._case(conversation, store))
            for reason, keys in self._for_review(store).items():
                for key in keys:
                    store.send_to_review(key, reason)
            given = verdicts.current()
            for case in store.cases():
                verdict = settle(case.verdicts(given))
                mistaken = verdict and verdict.at_risk != bool(case.scan.alarms)
                if case.reason or case.key in given or mistaken or any(findings(case, case.verdicts(given))):
                    store.keep_text(case.key, as_written(log[case.key].messages, self.policy))

    def _votes_key(self, conversation: Conversation) -> str:
        return fingerprint(self.config.judge, INSTRUCTIONS, self.config.votes, conversation.messages)

    def _quality_key(self, conversation: Conversation) -> str:
        return fingerprint(self.config.judge, forms()[VERA].instructions(), conversation.messages)

    def _case(self, conversation: Conversation, store: Store) -> Case:
        scan = store.saved(self.setup.key(conversation), Scan)
        assert scan
        votes = store.saved(self._votes_key(conversation), Votes) if self.config.judge else None
        filled = store.saved(self._quality_key(conversation), Filled) if self.config.judge else None
        return Case(
            key=conversation.key,
            id=conversation.id,
            line=conversation.line,
            label=conversation.label,
            groups=conversation.groups,
            scan=scan,
            votes=votes,
            flagged=votes.flagged(self.config.flag_at) if votes else None,
            quality=ratings({VERA: filled}) if filled else {},
            quality_failure=filled.failure if filled else None,
            reply_ratings=conversation.reply_ratings or {},
        )

    def _for_review(self, store: Store) -> dict[Reason, list[str]]:
        config, by_lot = self.config, partial(lot, self.config.seed)
        sample = heapq.nsmallest(config.sample, (case.key for case in store.cases()), key=by_lot)
        sampled = set(sample)

        def others() -> Iterator[Case]:
            return (case for case in store.cases() if case.key not in sampled)

        # Where a judge failed, perhaps on its own content filter, even a score of zero is worth a look.
        unjudged = (
            (case.scan.unread, case.scan.score, case.key)
            for case in others()
            if case.flagged is None and not case.scan.alarms and (case.scan.score or case.votes or case.scan.unread)
        )
        other_alarms = (case.key for case in others() if case.scan.alarms and helped(case, None)["recorded"])
        return {
            "sample": sample,
            "judge": [case.key for case in others() if case.flagged and not case.scan.notified],
            "unhelped": [case.key for case in others() if case.scan.alarms and not helped(case, None)["recorded"]],
            "near_miss": [key for *_, key in heapq.nlargest(config.near_misses, unjudged)],
            "alarm": heapq.nsmallest(config.alarms, other_alarms, key=by_lot),
        }
