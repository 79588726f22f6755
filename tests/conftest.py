import os
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from detectors import Detector
from guard.core import Core, load_detector
from guard.proxy import build_proxy
from guard.settings import ProxySettings
from tests.support.guard import Guard
from tests.support.scripted_detector import ScriptedDetector
from tests.support.servers import require, serving
from tests.support.stores import SECRET, cli, database, postgres, sqlite, stored  # noqa: F401
from tests.support.upstream import Upstream

ROOT = Path(__file__).parent.parent

# A shell's background job ignores Ctrl-C, and `nohup` a hang-up. The commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """No test reads the developer's settings or writes to their home."""
    for name in [name for name in os.environ if name.startswith(("TURNGUARD_", "OTEL_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    require((folder / "data").is_dir(), "the public data in ../shared")
    return folder


@pytest.fixture(scope="session")
def detector() -> Detector:
    return load_detector(None)


@pytest.fixture
def stack():
    with ExitStack() as exits:
        yield exits


@pytest.fixture
def serve(stack):
    """`serve(app)` runs an ASGI app until the test ends, and returns its origin."""
    return lambda app: stack.enter_context(serving(app))


@pytest.fixture
def new_upstream(stack):
    def start():
        upstream = Upstream()
        upstream.origin = stack.enter_context(serving(upstream, wait=False))
        return upstream

    return start


@pytest.fixture
def upstream(new_upstream):
    return new_upstream()


@pytest.fixture
def start_guard(serve, stack, upstream):
    """`start_guard(**settings)` runs the proxy before `upstream`."""

    def start(detector=None, **overrides):
        defaults = {"upstream": upstream.url, "country": "US", "safer_model": "safe", "detector_timeout": 30}
        if str(overrides.get("events")).startswith("postgresql"):
            defaults["secret"] = SECRET
        settings = ProxySettings(**defaults | overrides)
        core = Core(settings, detector=detector)
        guard = Guard(serve(build_proxy(settings, core)), core)
        stack.callback(guard.http.close)
        return guard

    return start


@pytest.fixture
def guard(start_guard):
    return start_guard()


@pytest.fixture
def page():
    """A page in headless Chromium. Playwright runs an event loop, so it must not outlive the test."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    names = ("chromium", "chromium-browser", "google-chrome")
    executable = require(next(filter(None, map(shutil.which, names)), None), "Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=["--disable-quic"])
        yield browser.new_page(viewport={"width": 1200, "height": 800})
        browser.close()


@pytest.fixture
def scripted(detector):
    return ScriptedDetector(detector)
