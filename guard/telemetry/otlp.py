"""Span export, as the standard `OTEL_*` variables ask for it. The SDK is loaded only if they do."""

import os
from importlib.metadata import entry_points, version
from typing import TYPE_CHECKING

from detectors.errors import InputError

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

_OTLP_EXPORTERS = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}


def _otlp(option: str) -> str | None:
    return os.getenv(f"OTEL_EXPORTER_OTLP_TRACES_{option}") or os.getenv(f"OTEL_EXPORTER_OTLP_{option}")


def _exporter_names() -> list[str]:
    asked = os.getenv("OTEL_TRACES_EXPORTER") or ("otlp" if _otlp("ENDPOINT") else "none")
    protocol = _otlp("PROTOCOL") or "http/protobuf"
    names = [name.strip().lower() for name in asked.split(",")]
    return [_OTLP_EXPORTERS.get(protocol, protocol) if name == "otlp" else name for name in names if name != "none"]


def provider_from_environment() -> "TracerProvider | None":
    if os.getenv("OTEL_SDK_DISABLED", "").lower() == "true" or not (names := _exporter_names()):
        return None
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    defaults = Resource.create({"service.name": "turnguard", "service.version": version("turnguard")})
    provider = TracerProvider(resource=defaults.merge(OTELResourceDetector().detect()))
    installed = entry_points(group="opentelemetry_traces_exporter")
    for name in names:
        if name not in installed.names:
            raise InputError(
                f"the OTEL_* variables ask for the span exporter {name!r}, which is not installed: "
                "set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, or install that exporter's package"
            )
        provider.add_span_processor(BatchSpanProcessor(installed[name].load()()))
    return provider
