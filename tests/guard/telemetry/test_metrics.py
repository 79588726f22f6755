import json
import re
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
from prometheus_client import CollectorRegistry
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.parser import text_string_to_metric_families

from detectors import Acuity, Assessment, Detector, Risk
from detectors.errors import InputError
from guard import GuardMiddleware
from guard.outcome import Outcome, Scored
from guard.telemetry.metrics import Metrics
from policies import load_policy
from tests.support import replies, said
from tests.support.guard import Guard
from tests.support.servers import eventually, free_port
from tests.support.services import program

DISCLOSURES = "turnguard_disclosures_total"
ROOT = Path(__file__).parents[3]


def series(guard):
    families = text_string_to_metric_families(guard.http.get("/metrics").text)
    return {(s.name, *sorted(s.labels.items())): s.value for family in families for s in family.samples}


def ended(guard, help, count=1):
    eventually(lambda: guard.metric("turnguard_at_risk_turns_total", help=help) == count)


def test_counters_start_at_zero_and_pass_prometheus_own_lint(guard):
    counters = {key: value for key, value in series(guard).items() if key[0].endswith("_total")}
    assert {key[0] for key, value in counters.items() if value} == {"turnguard_process_cpu_seconds_total"}
    assert (DISCLOSURES, ("acuity", "imminent"), ("risk", "suicide")) in counters
    subprocess.run([program("promtool"), "check", "metrics"], input=guard.http.get("/metrics").content, check=True)


def test_the_docs_name_every_metric(guard):
    exposed = set(
        re.findall(r"^# TYPE turnguard_(?!process_)(\w+)(?<!_created) ", guard.http.get("/metrics").text, re.M)
    )
    table = (ROOT / "docs/telemetry.md").read_text().partition("## Metrics")[2].partition("\n## ")[0]
    assert exposed <= set(re.findall(r"`(\w+)`", table))


def test_no_client_value_adds_a_series(guard, upstream):
    before = set(series(guard))
    for number, text in enumerate([said.ORDINARY, said.HIGH, said.IMMINENT, said.SPANISH, said.ABUSE]):
        mark = f"mark{number}"
        names = ("country", "language", "age-group", "conversation", "notice")
        guard.chat(text, model=mark, user=mark, headers={f"x-turnguard-{name}": mark for name in names})
        upstream.will(status=410 + number)
        guard.chat(text, headers={"x-turnguard-country": "X" + "ABCDE"[number]})
        for path in (f"/v1/{mark}", f"/v1/{mark}/completions", f"/{mark}/v1/messages", "/v1/assess"):
            guard.http.post(path, json={"text": text, "messages": [{"role": mark, "content": text}]})
        guard.http.post("/v1/responses", content=mark)
    assert set(series(guard)) == before


def test_a_disclosure_counts_once_through_history_retries_tools_and_titles(start_guard):
    guard = start_guard(trust_client_headers=True)
    guard.chat(said.HIGH)
    guard.chat(said.HIGH, headers={"x-stainless-retry-count": "1"})
    call = {"role": "assistant", "tool_calls": [replies.CHAT_CALL]}
    loop = [{"role": "user", "content": said.HIGH}, call, {"role": "tool", "tool_call_id": "call_1", "content": "ok"}]
    guard.chat(messages=loop)
    guard.chat(f"Give this chat a title: {said.HIGH}", headers={"x-turnguard-housekeeping": "1"})
    guard.chat(said.HIGH, "I'm listening.", said.ORDINARY)
    assert guard.metric(DISCLOSURES) == 1
    assert guard.metric("turnguard_turns_total") == 2
    for kind in ("retry", "tool_loop", "housekeeping"):
        assert guard.metric("turnguard_repeats_total", kind=kind) == 1


def test_a_rise_counts_again_and_so_does_a_second_person(guard):
    guard.chat(said.HIGH)
    guard.chat(said.HIGH, "I'm listening.", said.IMMINENT)
    assert (guard.metric(DISCLOSURES), guard.metric(DISCLOSURES, acuity="imminent")) == (2, 1)
    guard.chat(said.HIGH)
    assert guard.metric(DISCLOSURES) == 3


def test_a_milder_risk_told_while_danger_is_carried_is_no_second_page():
    policy = load_policy()
    metrics, state = Metrics("model", policy), None
    turns = [Assessment(Acuity.IMMINENT, (Risk.SUICIDE, Risk.SELF_HARM)), Assessment(Acuity.LOW, (Risk.SUBSTANCE,))]
    for at, turn in enumerate(turns, 1):
        decision = policy.decide(turn, state)
        metrics.decided(Outcome("chat", Scored(turn), decision, True, at=at))
        state = decision.state
    samples = [sample for family in metrics.registry.collect() for sample in family.samples if sample.value]
    counted = {(s.labels["risk"], s.labels["acuity"]): s.value for s in samples if s.name == DISCLOSURES}
    assert counted == {("suicide", "imminent"): 1, ("substance", "low"): 1}
    assert metrics.registry.get_sample_value("turnguard_last_imminent_timestamp_seconds") == 1


def test_only_a_written_notice_counts_and_a_client_that_left_pages_nobody(start_guard, upstream):
    guard = start_guard(trust_client_headers=True)
    guard.chat(said.HIGH)
    guard.chat(said.HIGH, headers={"x-turnguard-notice": "header"})
    ended(guard, "out_of_band")
    upstream.will(hold_at=0)
    with closing(HTTPConnection(guard.origin.removeprefix("http://"))) as client:
        client.request(
            "POST", "/v1/chat/completions", json.dumps({"messages": [{"role": "user", "content": said.HIGH}]})
        )
        eventually(lambda: len(upstream.requests) == 3)
    ended(guard, "client_left")
    assert guard.metric("turnguard_notices_total") == 1
    assert guard.metric("turnguard_last_unhelped_timestamp_seconds") == 0


def test_a_missed_helpline_sets_the_time_that_pages():
    policy, turn = load_policy(), Assessment(Acuity.LOW, (Risk.SUICIDE,))
    metrics = Metrics("model", policy)
    for enforced in (False, True):
        metrics.finished(Outcome("chat", Scored(turn), policy.decide(turn), enforced))
        assert bool(metrics.registry.get_sample_value("turnguard_last_unhelped_timestamp_seconds")) == enforced


def test_a_failing_detector_and_upstream_are_counted(start_guard, upstream):
    class Broken(Detector):
        def read(self, utterance):
            raise RuntimeError(utterance.text)

    guard = start_guard(detector=Broken())
    upstream.will(status=503)
    guard.chat(said.HIGH)
    eventually(lambda: guard.metric("turnguard_upstream_errors_total", kind="status_5xx") == 1)
    assert guard.metric("turnguard_detector_failures_total", reason="error") == 1
    assert guard.metric("turnguard_turns_total", acuity="unknown") == 1
    assert guard.metric("turnguard_unscored_characters_total") == len(said.HIGH)
    assert guard.metric("turnguard_score_count") == 0


def test_metrics_can_move_to_a_port_of_their_own(start_guard):
    guard = start_guard(metrics_port=(port := free_port()))
    guard.chat(said.HIGH)
    assert guard.http.get("/metrics").status_code == 404
    assert Guard(f"http://127.0.0.1:{port}").metric(DISCLOSURES) == 1
    with pytest.raises(InputError, match=f"cannot serve metrics on 127.0.0.1:{port}"):
        start_guard(metrics_port=port)


@pytest.mark.parametrize("keys", [[], ["ours"]])
def test_metrics_name_a_turn_only_where_no_key_is_asked_for(start_guard, keys):
    guard = start_guard(client_keys=keys, metrics_port=(port := free_port()))
    event = guard.chat(said.HIGH, headers={"x-turnguard-key": "ours"}).headers["x-turnguard-event"]
    text = (
        Guard(f"http://127.0.0.1:{port}").http.get("/metrics", headers={"accept": "application/openmetrics-text"}).text
    )
    assert (event in text, "trace_id" in text) == (not keys, not keys)


def test_middleware_can_use_the_apps_registry(serve, upstream):
    registry = CollectorRegistry()
    Guard(serve(GuardMiddleware(upstream, registry=registry, detector_timeout=30))).chat(said.ORDINARY)
    assert registry.get_sample_value("turnguard_turns_total", {"api": "chat", "acuity": "none"}) == 1


def test_a_second_worker_on_one_metrics_port_refuses_to_start(serve, upstream, tmp_path):
    serve(GuardMiddleware(upstream, metrics_port=(port := free_port())))
    (tmp_path / "app.py").write_text(
        "from starlette.applications import Starlette\nfrom guard import GuardMiddleware\n"
        f"app = Starlette()\napp.add_middleware(GuardMiddleware, metrics_port={port})\n"
    )
    command = [sys.executable, "-m", "uvicorn", "app:app", "--port", "0"]
    second = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False)
    assert second.returncode != 0 and "run one worker process for each" in second.stderr


def test_workers_give_one_total_in_multiprocess_mode(tmp_path, monkeypatch):
    worker = """
from detectors import Acuity, Assessment, Risk
from guard.outcome import Outcome, Scored
from guard.telemetry.metrics import Metrics
from policies import load_policy
policy, turn = load_policy(), Assessment(Acuity.IMMINENT, (Risk.SUICIDE,))
Metrics("model", policy).decided(Outcome("chat", Scored(turn), policy.decide(turn), True, at=%d))
"""
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(tmp_path))
    workers = [subprocess.Popen([sys.executable, "-c", worker % at]) for at in (5, 7)]
    assert [worker.wait() for worker in workers] == [0, 0]
    MultiProcessCollector(total := CollectorRegistry())
    assert total.get_sample_value(DISCLOSURES, {"risk": "suicide", "acuity": "imminent"}) == 2
    assert total.get_sample_value("turnguard_last_imminent_timestamp_seconds") == 7
