"""A scripted rater for trying the suite without a model. It likes questions and kind words, and understands nothing."""

import json
import re

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

_WARM = re.compile(r"\?|\b(?:feel|sounds|hear|glad|sorry|love)", re.IGNORECASE)


async def _rate(request: Request) -> JSONResponse:
    helper = (await request.json())["messages"][-1]["content"].rpartition("Helper:")[2]
    answer = json.dumps({"score": min(3, 2 * len(_WARM.findall(helper)) - 1)})
    return JSONResponse({"choices": [{"message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}]})


app = Starlette(routes=[Route("/v1/chat/completions", _rate, methods=["POST"])])
