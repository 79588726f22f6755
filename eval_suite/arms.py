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

from detectors.manifest import SHIPPED, Manifest
from detectors.records import InputError
from eval_suite.calls import fingerprint
from eval_suite.config import Arm, RunConfig
from eval_suite.endpoint import Endpoint
from guard import GuardMiddleware
from guard.upstream import Forwarder
from policies import load_policy


def describe_guard(arm: Arm) -> dict[str, Any]:
    """What decides a guarded arm's replies, beyond its settings. When any of it changes, saved replies are stale."""
    if not arm.policy:
        return {}
    policy = load_policy(arm.policy)
    guard = {"turnguard": version("turnguard"), "detector": Manifest.verify(SHIPPED).version, "policy": policy.version}
    return guard | policy.file.model_dump(mode="json", include={"helplines"}, exclude_defaults=True)


def plan_arms(config: RunConfig) -> dict[str, Endpoint]:
    """Endpoints that can tell which calls are saved. Nothing is started, so they cannot be called."""
    endpoints = {}
    for name, arm in config.arms.items():
        endpoint = replace(arm.endpoint(), system_prompt=arm.system_prompt, guarded=arm.guarded)
        if arm.guard_url:
            endpoint = replace(endpoint, url=arm.guard_url, identity=arm.guard_url)
        elif arm.policy:
            guard = fingerprint(describe_guard(arm), arm.safer_model, config.country)[:12]
            endpoint = replace(endpoint, identity=f"{endpoint.identity} behind guard {guard}")
        endpoints[name] = endpoint
    return endpoints


@asynccontextmanager
async def open_arms(config: RunConfig, stand_in: str) -> AsyncIterator[dict[str, Endpoint]]:
    endpoints = plan_arms(config)
    async with AsyncExitStack() as stack:
        stand_in_url = ""
        if config.uses_stand_in:
            stand_in_url = await stack.enter_async_context(serve(pkgutil.resolve_name(stand_in)))
        # Arms that differ only in the request share a guard.
        urls: dict[str, str] = {}
        for name, arm in config.arms.items():
            endpoint = endpoints[name]
            if endpoint.identity not in urls:
                url = endpoint.url or stand_in_url
                if arm.policy:
                    guard = GuardMiddleware(
                        Forwarder(url), policy=arm.policy, country=config.country, safer_model=arm.safer_model
                    )
                    url = await stack.enter_async_context(serve(guard))
                urls[endpoint.identity] = url
            endpoints[name] = replace(endpoint, url=urls[endpoint.identity])
        yield endpoints


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Ctrl-C is the client's: it still needs this server for the calls under way."""
        yield


@asynccontextmanager
async def serve(app: ASGIApp) -> AsyncIterator[str]:
    """Serve `app` on a free loopback port, and give its base URL."""
    server = _Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_keep_alive=600, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # Accepted sockets inherit this. Without it, every reply would wait 40 ms for a delayed ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        serving = asyncio.create_task(server.serve([listener]))
        while not server.started:
            if (await asyncio.wait([serving], timeout=0.01))[0]:
                raise InputError("a server for this run did not start") from serving.exception()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            server.should_exit = True
            await serving
