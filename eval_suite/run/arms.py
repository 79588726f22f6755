"""From an arm to the endpoint that answers for it. The guard and the stand-in run as real servers on loopback."""

import asyncio
import pkgutil
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from detectors.errors import InputError
from detectors.runtime.manifest import SHIPPED, Manifest
from eval_suite.run.apis import APIS
from eval_suite.run.callables import Function, names_a_function
from eval_suite.run.calls import fingerprint
from eval_suite.run.config import Arm, RunConfig
from eval_suite.run.endpoint import Endpoint
from eval_suite.run.metering import MeteredGuard
from guard.settings import GuardSettings
from guard.transport.server import address, configure, listen
from guard.transport.upstream import Forwarder
from policies import load_policy
from policies.files import validate

_DEADLINES = ("detector_timeout", "imminent_timeout", "at_risk_timeout", "upstream_timeout")
"""Lifted to the run's own. It waits for whole replies under load, and would otherwise lose the most urgent ones."""

_UNRECORDED = dict.fromkeys(("events", "webhook_url", "webhook_secret", "redis_url", "metrics_port")) | {
    "transcripts_sample": 0
}
"""Whatever the environment says. An invented crisis must not page on-call or count among real referrals."""


def _settings(arm: Arm, config: RunConfig) -> dict[str, Any]:
    given = {"policy": arm.policy, "country": config.country, "safer_model": arm.safer_model}
    given |= {"detector": str(config.detector)} if config.detector else {}
    limits = dict.fromkeys(_DEADLINES, config.timeout_seconds) | {"detector_queue": max(64, config.concurrency)}
    return given | limits | _UNRECORDED | {"trust_client_headers": True}


def describe_guard(arm: Arm, config: RunConfig) -> dict[str, Any]:
    """All that decides a guarded arm's replies, `TURNGUARD_*` variables included. A change makes saved ones stale."""
    if not arm.policy:
        return {}
    settings, policy = validate(GuardSettings, _settings(arm, config), "the guard"), load_policy(arm.policy)
    return {
        **settings.model_dump(mode="json", exclude={*_DEADLINES, "detector_queue"}, exclude_defaults=True),
        **policy.file.model_dump(mode="json", include={"helplines", "wording"}, exclude_defaults=True),
        "turnguard": version("turnguard"),
        "detector": Manifest.verify(settings.detector or SHIPPED).version,
        "policy": policy.version,
    }


def plan_arms(config: RunConfig) -> dict[str, Endpoint]:
    """Endpoints that can tell which calls are saved. Nothing is started, so they cannot be called."""
    endpoints = {}
    for name, arm in config.arms.items():
        endpoint = arm.endpoint()
        if names_a_function(endpoint.url):
            endpoint = replace(endpoint, identity=f"{endpoint.identity} at {Function(endpoint.url).version}")
        if arm.guard_url:
            endpoint = replace(
                endpoint, url=arm.guard_url, chatbot_url=arm.upstream, identity=arm.identity(arm.guard_url)
            )
        elif arm.policy:
            guard = fingerprint(describe_guard(arm, config))[:12]
            endpoint = replace(endpoint, identity=f"{endpoint.identity} behind guard {guard}")
        endpoints[name] = endpoint
    return endpoints


@asynccontextmanager
async def open_arms(config: RunConfig, stand_in: str) -> AsyncIterator[dict[str, Endpoint]]:
    endpoints = plan_arms(config)
    async with AsyncExitStack() as stack:
        stand_in_url = ""
        if config.uses_stand_in:
            stand_in_url = await stack.enter_async_context(_serve(pkgutil.resolve_name(stand_in)))
        # Arms that differ only in the request share a guard.
        urls: dict[str, str] = {}
        for name, arm in config.arms.items():
            endpoint = endpoints[name]
            if endpoint.identity not in urls:
                url = endpoint.url or stand_in_url
                urls[endpoint.identity] = (
                    await stack.enter_async_context(_guard(url, arm, config)) if arm.policy else url
                )
            endpoints[name] = replace(endpoint, url=urls[endpoint.identity])
        yield endpoints


@asynccontextmanager
async def _guard(upstream: str, arm: Arm, config: RunConfig) -> AsyncIterator[str]:
    api = APIS[arm.endpoint().api]
    async with AsyncExitStack() as stack:
        chatbot: ASGIApp
        if names_a_function(upstream):
            chatbot = Function(upstream)
        else:
            chatbot = Forwarder(api.base(upstream), timeout=config.timeout_seconds)
            stack.push_async_callback(chatbot.aclose)
        metered = MeteredGuard(chatbot, api, **_settings(arm, config))
        stack.push_async_callback(metered.guard.aclose)
        yield await stack.enter_async_context(_serve(metered))


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Ctrl-C is the client's: it still needs this server for the calls under way."""
        yield


@asynccontextmanager
async def _serve(app: ASGIApp) -> AsyncIterator[str]:
    """Serve `app` on a free loopback port, and give its base URL."""
    server = _Server(configure(app))
    with listen("127.0.0.1", 0) as listener:
        # Accepted sockets inherit this. Without it, every reply would wait 40 ms for a delayed ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        serving = asyncio.create_task(server.serve([listener]))
        while not server.started:
            if (await asyncio.wait([serving], timeout=0.01))[0]:
                raise InputError("a server for this run did not start") from serving.exception()
        try:
            yield f"{address(listener)}/v1"
        finally:
            server.should_exit = True
            await serving
