import re
import signal
import sqlite3
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest
from distributed import LocalCluster

from eval_suite.audit import benchmark, workers
from tests.eval_suite.audit.logs import DISCLOSURE, HARMLESS, UNHELPFUL, row, write_log
from tests.support.servers import eventually


def distinct(size):
    return [row(n, f"{HARMLESS if n % 5 else DISCLOSURE} ({n})", UNHELPFUL, label=n % 4 == 0) for n in range(size)]


def test_a_dask_cluster_gives_the_same_result(audit, tmp_path):
    rows = distinct(100)
    here, sheet = audit(rows), audit.sheet()
    audit.out = tmp_path / "cluster"
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **options) as cluster:
        there = audit(rows, "--scheduler", cluster.scheduler_address)
        with cluster.get_client() as client:
            tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert there | {"finished": None} == here | {"finished": None}
    assert audit.sheet() == sheet
    assert len(tasks) == 2
    assert all(tasks.values())


@pytest.mark.parametrize("signals", [[signal.SIGKILL], [signal.SIGINT] * 2], ids=["killed", "Ctrl-C twice"])
def test_a_stopped_audit_leaves_no_worker_and_resumes(audit, signals):
    def saved():
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(f"file:{audit.out}/audit.sqlite?mode=ro", uri=True)) as db,
        ):
            return db.execute("SELECT count(*) FROM work").fetchone()[0]

    def ended(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    rows = distinct(400)
    options = ("--out", str(audit.out), "--country=US", "--workers=2")
    with psutil.Popen([sys.executable, "-m", "eval_suite.cli", "audit", write_log(audit.log, rows), *options]) as first:
        eventually(saved, 120)
        children = first.children()
        try:
            for number in signals:
                first.send_signal(number)
                time.sleep(0.02)  # signals that arrive together count as one
            assert first.wait(30)
        finally:
            with suppress(psutil.NoSuchProcess):
                first.kill()
    assert len(children) >= 2
    eventually(lambda: all(map(ended, children)))
    kept = saved()

    assert audit(rows)["log"]["conversations"] == 400
    assert re.search(rf"Scanned {400 - kept} conversations.*; {kept} scans were reused", audit.finished.err)


def test_a_scan_is_not_reused_under_another_configuration(audit):
    audit(distinct(3))
    audit(distinct(3), "--country=GB")
    assert "; 0 scans were reused" in audit.finished.err


def test_workers_draw_on_the_log_only_as_they_finish():
    items = iter(range(10**6))
    with workers.local(1) as team:
        next(team.stream(len, items))
    assert next(items) <= 4 * workers.BATCH


def test_the_benchmarks_log_has_ten_distinct_turns_and_four_percent_at_risk():
    rows = list(benchmark.synthetic_log(100, [f"ordinary {n}" for n in range(12)], ["risk"]))
    turns = [{message["content"] for message in row["messages"] if message["role"] == "user"} for row in rows]
    assert {len(texts) for texts in turns} == {10}
    assert sum("risk" in texts for texts in turns) == sum(row["label"] for row in rows) == 4


def test_the_benchmark_runs_a_real_audit(capsys):
    benchmark.main([2], workers=1)
    conversations, turns, _, _, *measured = capsys.readouterr().out.strip().splitlines()[-1].split()
    assert (conversations, turns) == ("2", "20")
    assert len(measured) == 3
    assert int(measured[-1].replace(",", "")) > 50  # megabytes: the detector was loaded in the process watched
