"""The POST routes that the guard does not read: those that hold no live chat, and the rest. Paths are canonical."""

import re

UNGUARDED_ROUTES = {
    "assistants": re.compile(r"/threads(/.+)?/(runs|messages|submit_tool_outputs)$"),
    "conversation_items": re.compile(r"/conversations/[^/]+/items$"),
    "realtime": re.compile(r"/realtime(/|$)"),
    "sessions": re.compile(r"/(v1|agents|live|chatkit)/sessions(/|$)"),
    "other": re.compile(r"/(complete|generate|generate_stream|invocations)$|:(stream)?rawpredict$"),
}
"""Routes on which a model is known to answer a person, by their label in the metrics."""
COMMON_NAMES = ("sessions", "other")
"""An app may well have routes of its own that look like these."""

_BASE = r"(/upload)?(/v1\w*|/api)?(/openai(/v1)?)?(/(deployments|engines)/[^/]+|/projects/[^/]+/locations/[^/]+)?"
_FAMILIES = (
    "assistants|audio/(speech|transcriptions|translations|voices|voice_consents)|batches|batchpredictionjobs"
    "|cachedcontents|containers|evals|files|filesearchstores|fine_tuning|images|messages/batches|organizations?|skills"
    "|tuningjobs|uploads|vaults|vector_stores|videos|webhook_endpoints"
)
_SINGLE = (
    "embed|embeddings|moderations|rerank|score|classify|tokenize|detokenize|show|messages/count_tokens"
    "|responses/(input_tokens|compact|[^/]+/cancel)|chat/completions/[^/]+|conversations(/[^/]+)?"
)
_METHODS = "counttokens|computetokens|embedcontent|batchembedcontents|asyncbatchembedcontent|batchgeneratecontent"
_NO_LIVE_CHAT = re.compile(rf"{_BASE}/(({_FAMILIES})([/:].*)?|{_SINGLE})|.*:({_METHODS})|.*/count-tokens:rawpredict")


def holds_no_live_chat(path: str) -> bool:
    return bool(_NO_LIVE_CHAT.fullmatch(path.lower()))


def unguarded_route(path: str) -> str | None:
    return next((name for name, pattern in UNGUARDED_ROUTES.items() if pattern.search(path.lower())), None)
