"""Which API a path belongs to. Matching is generous, because an upstream's router may be too."""

import posixpath
import re
from urllib.parse import unquote

from guard.wire.api import Api
from guard.wire.chat import CHAT
from guard.wire.completions import COMPLETIONS
from guard.wire.gemini import GEMINI
from guard.wire.messages import MESSAGES
from guard.wire.ollama import OLLAMA_CHAT, OLLAMA_GENERATE
from guard.wire.responses import RESPONSES
from guard.wire.values import Headers

APIS: dict[str, Api] = {
    api.name: api for api in (CHAT, RESPONSES, MESSAGES, COMPLETIONS, GEMINI, OLLAMA_CHAT, OLLAMA_GENERATE)
}
GATEWAY = "litellm"
"""The name of turns that come through a gateway's hook, in whatever API."""

RELAYED = tuple(dict.fromkeys(prefix for api in APIS.values() for prefix in api.relayed))
CREDENTIALS = tuple(dict.fromkeys(name for api in APIS.values() for name in api.credential_headers))
HARMLESS_HEADERS = frozenset(name for api in APIS.values() for name in api.harmless_headers)
HARMLESS_QUERY = frozenset(name for api in APIS.values() for name in api.harmless_query)


def canonical(path: str) -> str:
    """An ASGI path without doubled or trailing slashes, dot segments, parameters or further layers of encoding."""
    for _ in range(3):
        path = unquote(path)
    segments = (
        segment.partition(";")[0].strip(" \t\r\n\0") for segment in re.split(r"[/\\]", re.split("[?#]", path)[0])
    )
    return posixpath.normpath("/" + "/".join(filter(None, segments)))


def api_for(path: str) -> Api | None:
    """The API of a canonical path."""
    path = path.lower()
    return next((api for api in APIS.values() if api.route.search(path)), None)


def client_api(path: str, headers: Headers) -> Api:
    """The API whose errors, credentials and base URL the client expects, on any route."""
    return api_for(path) or next((api for api in APIS.values() if api.is_spoken_by(path, headers)), CHAT)
