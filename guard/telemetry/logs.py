"""Log lines that carry the turn's trace id, and never an exception's message, which could quote a user."""

import asyncio
import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

from guard.outcome import UNHELPED, Outcome
from guard.telemetry.stderr import StderrHandler
from guard.telemetry.tracing import trace_id

log = logging.getLogger("guard.turns")


class TurnLog:
    """Ordinary turns leave no line."""

    def decided(self, outcome: Outcome) -> None:
        if acuity := outcome.disclosure:
            log.info(
                "drill" if outcome.drill else "disclosure",
                extra={"fields": {"acuity": acuity.label, "event": outcome.id}},
            )

    def finished(self, outcome: Outcome) -> None:
        if outcome.behaviours:
            log.info(
                "harmful reply", extra={"fields": {"behaviours": [*map(str, outcome.behaviours)], "event": outcome.id}}
            )
        if outcome.decision.at_risk and outcome.ending in UNHELPED:
            fields = {"event": outcome.id, "upstream_failures": outcome.facts.upstream_failures}
            log.warning("an at-risk turn ended with no helpline", extra={"fields": fields})


def _entry(record: logging.LogRecord) -> dict[str, Any]:
    entry = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": record.getMessage().strip(),
        **getattr(record, "fields", {}),
    }
    if record.name == "asyncio":
        # Its further lines show the task that failed, with the exception's message.
        entry["message"] = entry["message"].partition("\n")[0]
    if current := trace_id.get():
        entry["trace_id"] = current
    if record.exc_info and record.exc_info[0]:
        entry["exception"] = record.exc_info[0].__name__
        entry["stack"] = [f"{f.filename}:{f.lineno} in {f.name}" for f in traceback.extract_tb(record.exc_info[2])]
    return entry


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_entry(record), default=str)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = _entry(record)
        time, level, _, message = (entry.pop(key) for key in ("time", "level", "logger", "message"))
        stack = entry.pop("stack", [])
        line = " ".join([time, f"{level}:", message, *(f"{key}={value}" for key, value in entry.items())])
        return "\n  ".join([line, *stack])


async def flush_logs() -> None:
    """uvicorn ends the process with the signal that stopped it, so nothing is flushed at exit."""
    for handler in logging.getLogger().handlers:
        if isinstance(handler, StderrHandler):
            await asyncio.to_thread(handler.flush)


def configure_logging(style: str = "auto", level: str = "info") -> None:
    """Log to standard error: as text on a terminal and as JSON elsewhere, unless `style` says which."""
    handler = StderrHandler()
    as_text = style == "text" or (style == "auto" and sys.stderr.isatty())
    handler.setFormatter(TextFormatter() if as_text else JsonFormatter())
    # `level` is for the guard alone: below `warning`, libraries log URLs and SQL parameters.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)  # they would be written straight to standard error
    for name in ("guard", "turnguard"):
        logging.getLogger(name).setLevel(level.upper())
