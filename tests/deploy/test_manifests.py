import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from guard.settings import ProxySettings
from tests.support.servers import free_port
from tests.support.services import program

DEPLOY = Path(__file__).parents[2] / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")
IMAGE_ENVIRONMENT = dict(pair.split("=") for pair in shlex.split(re.search("^ENV (.*)", DOCKERFILE, re.MULTILINE)[1]))
REQUIRED = {"TURNGUARD_UPSTREAM": "http://127.0.0.1:11434/v1", "TURNGUARD_SECRET": "secret"}


def settings_in_container(environment):
    """A misspelt variable, which the guard would pass over, fails here."""
    given = IMAGE_ENVIRONMENT | environment | REQUIRED
    ours = {name[10:].lower(): value or None for name, value in given.items() if name.startswith("TURNGUARD_")}
    return ProxySettings(**ours)


@pytest.fixture(scope="module")
def built():
    output = subprocess.check_output([program("kustomize"), "build", DEPLOY / "kubernetes"])
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(output)}


def test_the_manifests_fit_the_kubernetes_schemas(built):
    native = [item for item in built.values() if not item["apiVersion"].startswith("monitoring.coreos.com")]
    for item in native:
        kubernetes_validate.validate(item, kubernetes_validate.utils.latest_version(), strict=True)
    assert {"HorizontalPodAutoscaler", "PodDisruptionBudget", "PrometheusRule"} <= {kind for kind, _ in built}


def test_the_pod_agrees_with_the_guard_that_it_runs(built, guard):
    template = built["Deployment", "turnguard"]["spec"]["template"]
    pod, [container] = template["spec"], template["spec"]["containers"]
    settings = settings_in_container(built["ConfigMap", container["envFrom"][0]["configMapRef"]["name"]]["data"])
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}

    assert ports == {"http": settings.port, "metrics": settings.metrics_port}
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert guard.http.get(container[probe]["httpGet"]["path"]).status_code == 200
    pause = int(container["lifecycle"]["preStop"]["exec"]["command"][1])
    assert pod["terminationGracePeriodSeconds"] > pause + settings.shutdown_grace
    assert pod["enableServiceLinks"] is False
    assert f"USER {pod['securityContext']['runAsUser']}:" in DOCKERFILE
    for kind in ("PodMonitor", "PodDisruptionBudget"):
        assert built[kind, "turnguard"]["spec"]["selector"]["matchLabels"] == template["metadata"]["labels"]


def test_the_console_has_the_guards_store_and_is_not_taken_for_a_guard(built):
    guard, console = (built["Deployment", name]["spec"]["template"] for name in ("turnguard", "turnguard-console"))
    [container] = console["spec"]["containers"]
    settings = settings_in_container(built["ConfigMap", container["envFrom"][0]["configMapRef"]["name"]]["data"])
    assert container["envFrom"] == guard["spec"]["containers"][0]["envFrom"]
    assert (settings.console_host, settings.console_port) == ("0.0.0.0", container["ports"][0]["containerPort"])
    assert built["Service", "turnguard-console"]["spec"]["selector"] == console["metadata"]["labels"]
    assert console["metadata"]["labels"] != guard["metadata"]["labels"] and not console["spec"]["enableServiceLinks"]


def test_the_compose_file_is_valid_and_agrees_with_the_guard():
    command = [program("docker-compose"), "-f", DEPLOY / "compose.yaml", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, env=os.environ | REQUIRED))["services"]
    settings = settings_in_container(services["guard"]["environment"])

    assert services["guard"]["ports"][0]["target"] == settings.port
    console = services["console"]
    assert console["ports"][0]["target"] == settings_in_container(console["environment"]).console_port
    assert console["volumes"] == services["guard"]["volumes"]
    assert f'"guard:{settings.metrics_port}"' in (DEPLOY / "monitoring/prometheus.yaml").read_text()
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]
    assert all(Path(mount["source"]).is_file() for mount in mounts if mount["type"] == "bind")
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}


def test_the_images_build_context_holds_what_the_install_reads():
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {"pyproject.toml", project["project"]["readme"], *packages, *re.findall(r"/source/(\S+)", DOCKERFILE)}
    assert needed <= set(re.findall("^!(.+)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE))


def test_the_images_health_check_tells_a_live_guard_from_none(guard):
    command = json.loads(re.search(r"^HEALTHCHECK .*CMD (.*)", DOCKERFILE, re.MULTILINE)[1])

    def passes(port):
        return not subprocess.run(
            [sys.executable, *command[1:]], env={"TURNGUARD_PORT": str(port)}, check=False
        ).returncode

    assert passes(guard.origin.rpartition(":")[2]) and not passes(free_port())
