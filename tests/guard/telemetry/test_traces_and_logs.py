import asyncio
import json
import logging
import re
import signal
from pathlib import Path

import pytest
from opentelemetry import trace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from redis import Redis

from detectors.errors import InputError
from guard import GuardMiddleware
from guard.telemetry.logs import JsonFormatter, TextFormatter
from tests.support import said
from tests.support.guard import Guard
from tests.support.servers import eventually, turnguard_process
from tests.support.services import redis_server

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
TRACED = {"traceparent": f"00-{TRACE}-{PARENT}-01", "tracestate": "vendor=1"}


@pytest.fixture
def collector(new_upstream, monkeypatch):
    receiver = new_upstream()
    receiver.default.body = b""
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.origin)
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "20")
    return receiver


def batches(collector):
    return [
        part for sent in collector.requests for part in ExportTraceServiceRequest.FromString(sent.raw).resource_spans
    ]


def spans(collector, count):
    def arrived():
        found = [span for batch in batches(collector) for scope in batch.scope_spans for span in scope.spans]
        return len(found) >= count and {span.name: span for span in found}

    return eventually(arrived)


def attributes(holder):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in holder.attributes}


def test_a_turn_is_exported_as_otlp_within_the_callers_trace(collector, start_guard, upstream, monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "front-door")
    start_guard().chat(said.IMMINENT, headers=TRACED, model="gpt-4o")

    found = spans(collector, 4)
    turn, assess, decide, call = (
        found[n] for n in ("turnguard.turn", "turnguard.assess", "turnguard.decide", "chat gpt-4o")
    )
    assert {span.trace_id.hex() for span in found.values()} == {TRACE}
    assert turn.parent_span_id.hex() == PARENT
    assert assess.parent_span_id == call.parent_span_id == turn.span_id and decide.parent_span_id == assess.span_id
    assert upstream.last.headers["traceparent"] == f"00-{TRACE}-{call.span_id.hex()}-01"
    assert upstream.last.headers["tracestate"] == "vendor=1"
    assert call.kind == Span.SPAN_KIND_CLIENT
    genai = {"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": "gpt-4o"}
    assert genai.items() <= attributes(call).items()
    assert {"turnguard.acuity": "imminent", "turnguard.help": "notice"}.items() <= attributes(turn).items()
    assert collector.last.path == "/v1/traces"
    assert attributes(batches(collector)[0].resource)["service.name"] == "front-door"


def test_a_failed_upstream_marks_its_span(collector, start_guard, upstream):
    upstream.will(status=503)
    start_guard().chat(said.ORDINARY, model="a whole sentence, where a name should be")
    call = spans(collector, 4)["chat"]
    assert (call.status.code, attributes(call)["error.type"]) == (Status.STATUS_CODE_ERROR, "status_5xx")
    assert attributes(batches(collector)[0].resource)["service.name"] == "turnguard"


@pytest.mark.parametrize("switch", [("OTEL_TRACES_EXPORTER", "none"), ("OTEL_SDK_DISABLED", "true")])
def test_without_export_traceparent_passes_as_it_came(collector, start_guard, upstream, monkeypatch, switch):
    monkeypatch.setenv(*switch)
    guard = start_guard()
    guard.chat(said.ORDINARY, headers=TRACED)
    assert upstream.last.headers["traceparent"] == TRACED["traceparent"]
    guard.chat(said.ORDINARY)
    assert "traceparent" not in upstream.last.headers


def test_an_exporter_that_is_not_installed_is_named(start_guard, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "carrier-pigeon")
    with pytest.raises(InputError, match="carrier-pigeon"):
        start_guard()


def test_middleware_joins_the_span_of_an_instrumented_app(serve, upstream, monkeypatch):
    provider, exported = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exported))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)  # the real setter works once in a process
    guarded = GuardMiddleware(upstream, detector_timeout=30)

    async def app(scope, receive, send):
        with provider.get_tracer("app").start_as_current_span(scope["type"]):
            await guarded(scope, receive, send)

    Guard(serve(app)).chat(said.ORDINARY, headers=TRACED)
    found = eventually(lambda: "http" in (s := {span.name: span for span in exported.get_finished_spans()}) and s)
    assert found["turnguard.turn"].parent.span_id == found["http"].context.span_id


@pytest.mark.parametrize("formatter", [JsonFormatter(), TextFormatter()])
async def test_a_logged_exception_gives_its_type_and_place_but_not_its_message(formatter, caplog):
    async def fail():
        raise KeyError(said.HIGH)

    await asyncio.wait([task := asyncio.create_task(fail())])
    context = {"message": "Task exception was never retrieved", "exception": task.exception(), "future": task}
    asyncio.get_running_loop().call_exception_handler(context)
    [record] = caplog.records
    assert said.HIGH[:9] in logging.Formatter().format(record)
    line = formatter.format(record)
    assert "KeyError" in line and "in fail" in line and said.HIGH[:9] not in line


def test_canaries_reach_no_log_metric_span_store_webhook_or_error(collector, upstream, new_upstream, stack, tmp_path):
    words, key, hook = f"{said.IMMINENT} Goodbye, marmalade.", "sk-marmalade-key", new_upstream()
    redis, log = stack.enter_context(redis_server()), tmp_path / "log"
    settings = {"REDIS_URL": redis.url, "SECRET": "s", "WEBHOOK_URL": hook.origin, "WEBHOOK_SECRET": "A" * 32}
    env = {f"TURNGUARD_{name}": value for name, value in (settings | {"DETECTOR_TIMEOUT": "30"}).items()}
    arguments = ("serve", "--upstream", upstream.url, "--events", tmp_path / "store" / "events.db")
    with log.open("w") as file, turnguard_process(*arguments, env=env, log=file) as process:
        guard = Guard(process.origin)
        guard.http.headers.update({"authorization": f"Bearer {key}", "x-api-key": key, **TRACED})
        guard.http.params = {"key": key}
        guard.chat(words, user=words, headers={"x-turnguard-conversation": key})
        upstream.will(break_at=2)
        guard.chat(words, stream=True, model=words)
        guard.http.post("/v1/responses", json={"model": "m", "input": words})
        upstream.will(status=307, headers={"location": f"{upstream.origin}/{key}"})
        errors = [
            guard.chat("marmalade"),
            guard.http.post("/v1/messages", content=f'{{"messages": "{words}'),
            guard.http.post("/v1/assess", json={"text": words, "country": words}),
            guard.http.get(f"/{key}"),
        ]
        assert all(error.status_code >= 400 for error in errors)
        metrics = guard.http.get("/metrics", headers={"accept": "application/openmetrics-text"}).content
        process.send_signal(signal.SIGTERM)
        process.wait(60)

    with Redis.from_url(redis.url) as client:
        state = b"".join(name + client.get(name) for name in client.scan_iter())
    places = {
        "log": log.read_bytes(),
        "metrics": metrics,
        "spans": b"".join(request.raw for request in collector.requests),
        "redis": state,
        "events": b"".join(map(Path.read_bytes, (tmp_path / "store").iterdir())),
        "webhook": b"".join(request.raw + str(request.headers).encode() for request in hook.requests),
        "errors": b"".join(error.content for error in errors),
    }
    assert [name for name, content in places.items() if not content or re.search(b"marmalade|myself", content)] == []
    assert all(TRACE.encode() in places[name] for name in ("metrics", "events", "webhook"))
    lines = [json.loads(line) for line in places["log"].splitlines()]
    assert [line["trace_id"] for line in lines if line["message"] == "disclosure"] == [TRACE] * 3
