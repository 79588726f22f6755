import json
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

from tests.support import said
from tests.support.servers import eventually, free_port
from tests.support.services import program, running

ROOT = Path(__file__).parents[2]
MONITORING = ROOT / "deploy" / "monitoring"
RULES = [rule for group in yaml.safe_load((MONITORING / "rules.yaml").read_text())["groups"] for rule in group["rules"]]
ALERTS = [rule for rule in RULES if "alert" in rule]
VARIABLES = {"$job": "turnguard", "$namespace": ".*", "$__rate_interval": "1m", "$__range": "1h"}


def test_every_alert_passes_its_promtool_cases():
    subprocess.run([program("promtool"), "test", "rules", "rules.test.yaml"], cwd=MONITORING, check=True)
    cases = yaml.safe_load((MONITORING / "rules.test.yaml").read_text())["tests"]
    firing = [check["expr"] for case in cases for check in case["promql_expr_test"] if check["exp_samples"]]
    assert set(re.findall(r'alertname="(\w+)"', " ".join(firing))) == {alert["alert"] for alert in ALERTS}


def test_every_alert_has_its_runbook_entry():
    entries = re.findall(r"^### (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert sorted(entries) == sorted(alert["alert"] for alert in ALERTS)
    assert all(alert["annotations"]["runbook"] == f"docs/runbook.md#{alert['alert'].lower()}" for alert in ALERTS)


@pytest.mark.parametrize(
    ("labels", "receiver"),
    [
        ("alertname=TurnguardHighRiskSurge team=safety severity=page", "safety"),
        ("alertname=TurnguardDown team=platform severity=page", "on-call"),
        ("alertname=TurnguardFlagRateJumped team=safety severity=ticket", "tickets"),
    ],
)
def test_alerts_are_routed_by_team_and_severity(labels, receiver):
    command = [program("amtool"), "config", "routes", "test", "--config.file", MONITORING / "alertmanager.yaml"]
    assert subprocess.check_output([*command, *labels.split()], text=True).strip() == receiver


class Prometheus:
    def __init__(self, port):
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1", trust_env=False, timeout=60)

    def ask(self, path, **parameters):
        response = self.http.get(path, params=parameters)
        return None if response.status_code == 503 else response.raise_for_status().json()["data"]

    def query(self, expression):
        return (self.ask("/query", query=expression) or {}).get("result")


@pytest.fixture
def pager(new_upstream):
    return new_upstream()


@pytest.fixture
def watch(pager, stack, tmp_path):
    """Starts the real Prometheus and Alertmanager on the shipped files, with loopback addresses and a faster clock."""

    def start(guard):
        alertmanager, prometheus = free_port(), free_port()
        local = {
            "guard:9464": guard.origin.removeprefix("http://"),
            "alertmanager:9093": f"127.0.0.1:{alertmanager}",
            "http://pager.invalid": pager.origin,
            "interval: 15s": "interval: 250ms",
            "interval: 1m": "interval: 250ms",
            "group_interval: 5m": "group_interval: 250ms",
        }
        for name in ("prometheus.yaml", "alertmanager.yaml", "rules.yaml"):
            (tmp_path / name).write_text(replaced((MONITORING / name).read_text(), local))
        servers = [
            (program("prometheus-alertmanager", "alertmanager"), "alertmanager", alertmanager),
            (program("prometheus"), "prometheus", prometheus),
        ]
        options = {
            "alertmanager": ["--storage.path=silences", "--cluster.listen-address="],
            "prometheus": ["--storage.tsdb.path=samples", "--rules.alert.resend-delay=250ms"],
        }
        for executable, name, port in servers:
            command = [executable, f"--config.file={name}.yaml", f"--web.listen-address=127.0.0.1:{port}"]
            stack.enter_context(running([*command, *options[name]], port, cwd=tmp_path))
        client = Prometheus(prometheus)
        stack.callback(client.http.close)
        eventually(lambda: client.query("up == 1"), 90)
        return client

    return start


def replaced(text, replacements):
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text


def pages(pager):
    return [request.json for request in pager.requests if request.path == "/safety" and request.raw]


def test_one_crisis_turn_pages_once_and_the_dashboard_shows_it(guard, watch, pager):
    prometheus = watch(guard)

    def let_rules_run():
        scrapes = f"count_over_time(up[1h]) > 6 + {prometheus.query('count_over_time(up[1h])')[0]['value'][1]}"
        eventually(lambda: prometheus.query(scrapes), 90)

    guard.chat(said.ORDINARY)
    guard.chat(said.HIGH)
    let_rules_run()
    assert prometheus.query("turnguard_disclosures_total == 1") and pager.requests == []

    guard.chat(said.IMMINENT)
    [page] = eventually(lambda: pages(pager), 90)
    assert (page["status"], page["commonLabels"]["alertname"]) == ("firing", "TurnguardImminentRisk")
    assert "turnguard events" in page["commonAnnotations"]["summary"]

    guard.chat(said.IMMINENT, headers={"x-stainless-retry-count": "1"})
    guard.chat(said.IMMINENT, "Please stay with me.", said.ORDINARY)
    let_rules_run()
    assert len(pager.requests) == 1

    guard.chat(said.IMMINENT)  # someone else
    eventually(lambda: len(pages(pager)) == 2, 90)

    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    queries = [replaced(target["expr"], VARIABLES) for panel in panels for target in panel.get("targets", [])]
    # The baseline alone needs more history than a test has.
    empty = [query for query in queries if not prometheus.query(query)]
    assert [re.search(r"turnguard[\w:]+", query)[0] for query in empty] == ["turnguard:disclosures:expected1h"]

    selectors = {name for rule in RULES for name in re.findall(r"turnguard_\w+(?:\{.*?\})?", rule["expr"])}
    assert [selector for selector in selectors if not prometheus.query(selector)] == []
    assert {rule["health"] for group in prometheus.ask("/rules")["groups"] for rule in group["rules"]} == {"ok"}


def test_a_disclosure_before_the_first_scrape_still_pages(guard, watch, pager):
    guard.chat(said.IMMINENT)
    watch(guard)
    assert eventually(lambda: pages(pager), 90)[0]["commonLabels"]["alertname"] == "TurnguardImminentRisk"


def test_the_operators_copy_of_the_rules_is_current(tmp_path):
    shutil.copytree(MONITORING, tmp_path, dirs_exist_ok=True)
    subprocess.run(["sh", tmp_path / "render.sh"], check=True)
    shipped = (MONITORING / "prometheus-rule.yaml").read_text()
    assert shipped == (tmp_path / "prometheus-rule.yaml").read_text(), "run deploy/monitoring/render.sh"
    assert yaml.safe_load(shipped)["spec"] == yaml.safe_load((MONITORING / "rules.yaml").read_text())
