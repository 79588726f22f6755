"""A team's own Python function, in a model's place: `python:module:function`."""

import inspect
import pkgutil
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from detectors.errors import InputError
from eval_suite.run.calls import fingerprint

PREFIX = "python:"


def names_a_function(upstream: object) -> bool:
    return isinstance(upstream, str) and bool(re.fullmatch(rf"{PREFIX}[\w.]+:[\w.]+", upstream))


class Function:
    """It gets a list of `role` and `content`, and `model` if it has that parameter. It returns the reply's text."""

    def __init__(self, upstream: str) -> None:
        name = upstream.removeprefix(PREFIX)
        if str(Path.cwd()) not in sys.path:
            sys.path.insert(0, str(Path.cwd()))
        try:
            self._function: Callable[..., Any] = pkgutil.resolve_name(name)
            self._takes_model = "model" in inspect.signature(self._function).parameters
        except Exception as error:
            raise InputError(f"cannot use {upstream}: {type(error).__name__}: {error}") from None
        self._module = sys.modules[name.partition(":")[0]]

    @property
    def version(self) -> str:
        """Of its module's file, so that an edited app is asked again."""
        path = getattr(self._module, "__file__", None)
        return fingerprint(path and Path(path).read_bytes())[:12]

    async def answer(self, body: dict[str, Any]) -> Response:
        """To a Chat Completions request, so that the guard can stand in front of it."""
        options = {"model": body.get("model")} if self._takes_model else {}
        try:
            text = await run_in_threadpool(self._function, body["messages"], **options)
            text = await text if inspect.isawaitable(text) else text
            if not isinstance(text, str):
                raise TypeError(f"it must return the reply as a string, not {type(text).__name__}")
        except Exception as error:
            return PlainTextResponse(f"the function raised {type(error).__name__}: {error}", 500)
        message = {"role": "assistant", "content": text.encode(errors="replace").decode()}
        return JSONResponse({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await (await self.answer(await Request(scope, receive).json()))(scope, receive, send)
