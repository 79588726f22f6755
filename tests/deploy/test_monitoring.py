import json
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import psycopg
import pytest
import yaml

from guard.telemetry.logs import JsonFormatter
from tests.support import said
from tests.support.servers import TLS, eventually, free_port
from tests.support.services import program, running
from tests.support.stores import SECRET, WEBHOOK_SECRET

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

    def start(*guards, also=None):
        alertmanager, prometheus = free_port(), free_port()
        local = {
            "guard:9464": '", "'.join(guard.origin.removeprefix("http://") for guard in guards),
            "alertmanager:9093": f"127.0.0.1:{alertmanager}",
            "http://pager.invalid": pager.origin,
            "interval: 15s": "interval: 250ms",
            "interval: 1m": "interval: 250ms",
            "group_interval: 5m": "group_interval: 250ms",
        } | (also or {})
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
        client.alertmanager = f"http://127.0.0.1:{alertmanager}/api/v2/alerts"
        stack.callback(client.http.close)
        eventually(lambda: client.query(f"sum(up) == {len(guards)}"), 90)
        return client

    return start


def replaced(text, replacements):
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text


def pages(pager):
    return [request.json for request in pager.requests if request.path == "/safety" and request.raw]


def test_one_crisis_turn_pages_once(guard, watch, pager):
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

    selectors = {name for rule in RULES for name in re.findall(r"turnguard_\w+(?:\{.*?\})?", rule["expr"])}
    assert [selector for selector in selectors if not prometheus.query(selector)] == []
    assert {rule["health"] for group in prometheus.ask("/rules")["groups"] for rule in group["rules"]} == {"ok"}


def paged(pager, alert):
    sent = [request.json for request in pager.requests if request.raw]
    return [page for page in sent if page["commonLabels"]["alertname"] == f"Turnguard{alert}"]


def test_what_happens_before_the_first_scrape_still_pages(start_guard, watch, pager, cli):
    dead = {"webhook_url": f"http://127.0.0.1:{free_port()}", "webhook_secret": WEBHOOK_SECRET, "webhook_attempts": 1}
    guard = start_guard(**dead)
    guard.chat(said.IMMINENT)
    cli("drill", "--url", guard.origin, "--events", "off", "--timeout", 0)
    eventually(lambda: guard.metric("turnguard_webhooks_total", result="failed") == 2)
    watch(guard, also={"group_wait: 30s": "group_wait: 0s"})
    eventually(lambda: all(paged(pager, alert) for alert in ("ImminentRisk", "EscalationFailed", "Drill")), 90)
    assert paged(pager, "Drill")[0]["receiver"] == paged(pager, "ImminentRisk")[0]["receiver"] == "safety"


def bytes_of(database):
    """What the store has on disk, its journal included."""
    if "://" not in database:
        # By another process: closing a file here would drop the locks that SQLite holds on it.
        return subprocess.check_output(["cat", *Path(database).parent.iterdir()])
    with psycopg.connect(database, autocommit=True) as connection:
        connection.execute("CHECKPOINT")
        where = "SELECT current_setting('data_directory'), oid FROM pg_database WHERE datname = current_database()"
        folder, number = connection.execute(where).fetchone()
    files = [*Path(folder, "base", str(number)).iterdir(), *Path(folder, "pg_wal").glob("0*")]
    return b"".join(map(Path.read_bytes, files))


def test_from_a_disclosure_to_the_person_and_the_cleared_alert(
    database, start_guard, watch, pager, new_upstream, stored, cli, monkeypatch, caplog
):
    """On SQLite with every default, and on two replicas with PostgreSQL. A case is overdue after one second here."""
    caplog.set_level("INFO", "guard")
    receiver, replicas = new_upstream(), 2 if "://" in database else 1
    settings = {"EVENTS": database, "LINK_TEMPLATE": "https://admin.example/chats/{conversation}"}
    for name, value in (settings | ({"SECRET": SECRET} if replicas > 1 else {})).items():
        monkeypatch.setenv(f"TURNGUARD_{name}", value)
    guards = [start_guard(webhook_url=receiver.origin, webhook_secret=WEBHOOK_SECRET) for _ in range(replicas)]
    prometheus = watch(*guards, also={"time() - 900": "time() - 1"})

    def firing():
        alerts = httpx.get(prometheus.alertmanager, trust_env=False, verify=TLS, timeout=60).json()
        return sorted(alert["labels"]["alertname"].removeprefix("Turnguard") for alert in alerts)

    people = []
    for number, guard in enumerate((guards[0], guards[-1]), 1):
        ids = {"user": f"marmalade-user-{number}", "safety_identifier": f"marmalade-safe-{number}"}
        headers = {"x-turnguard-conversation": f"marmalade-chat-{number}"}
        event = guard.chat(said.IMMINENT, headers=headers, **ids).headers["x-turnguard-event"]
        page = eventually(lambda n=number: paged(pager, "ImminentRisk")[n - 1 :], 90)[0]
        stored(database, number)
        command = re.search("`turnguard (.*?)`", page["commonAnnotations"]["description"])[1]
        found = cli.rows(*command.split(), "--who", "--by", "Ana")[-1]
        assert (found["id"], found["who"]) == (event, ids | {"conversation": f"marmalade-chat-{number}"})
        assert found["link"] == f"https://admin.example/chats/marmalade-chat-{number}"
        people.append(event)
    eventually(lambda: [sent.json["data"]["id"] for sent in receiver.requests] == people)
    eventually(lambda: paged(pager, "CaseLeftOpen"), 90)

    cli("ack", people[1], "--outcome", "false_alarm", "--by", "Ana")
    eventually(lambda: prometheus.query(f"count(turnguard_false_alarm_ratio == 1) == {replicas}"), 90)
    assert "CaseLeftOpen" in firing() and [case["id"] for case in cli.rows("events", "--open")] == people[:1]

    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    queries = [replaced(target["expr"], VARIABLES) for panel in panels for target in panel.get("targets", [])]
    # The baseline alone needs more history than a test has.
    empty = [query for query in queries if not prometheus.query(query)]
    assert [re.search(r"turnguard[\w:]+", query)[0] for query in empty] == ["turnguard:disclosures:expected1h"]

    cli("ack", people[0], "--outcome", "reached", "--by", "Ben")
    eventually(lambda: firing() == [], 90)
    assert len(receiver.requests) == len(paged(pager, "ImminentRisk")) == 2

    open_metrics = {"accept": "application/openmetrics-text"}
    places = {
        "store": bytes_of(database),
        "logs": b"".join(JsonFormatter().format(record).encode() for record in caplog.records),
        "metrics": b"".join(guard.http.get("/metrics", headers=open_metrics).content for guard in guards),
        "webhook": b"".join(sent.raw for sent in receiver.requests),
    }
    assert [name for name, content in places.items() if people[1].encode() not in content] == []
    assert [name for name, content in places.items() if b"marmalade" in content] == []


def test_the_operators_copy_of_the_rules_is_current(tmp_path):
    shutil.copytree(MONITORING, tmp_path, dirs_exist_ok=True)
    subprocess.run(["sh", tmp_path / "render.sh"], check=True)
    shipped = (MONITORING / "prometheus-rule.yaml").read_text()
    assert shipped == (tmp_path / "prometheus-rule.yaml").read_text(), "run deploy/monitoring/render.sh"
    assert yaml.safe_load(shipped)["spec"] == yaml.safe_load((MONITORING / "rules.yaml").read_text())
