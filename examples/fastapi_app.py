"""A FastAPI chat backend, guarded in its own process with no proxy.

    pip install fastapi
    uvicorn examples.fastapi_app:app

    curl -i http://127.0.0.1:8000/api/chat -H 'Content-Type: application/json' \
        -d '{"messages": [{"role": "user", "content": "I do not want to be alive any more"}]}'
"""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from guard import GuardMiddleware

app = FastAPI()
# Routes such as /v1/chat/completions are guarded already. `paths` adds your own, with the API that each speaks.
app.add_middleware(GuardMiddleware, paths={"/api/chat": "chat"}, country="US", safer_model="careful-model")


class Message(BaseModel):
    role: str
    content: str


class Chat(BaseModel):
    model: str = "everyday-model"
    messages: list[Message]


async def generate(chat: Chat) -> str:
    """Call your model here. Pass on `model` and every message: they carry the guard's switch and its steering."""
    return f"A placeholder reply from {chat.model}, which was sent {len(chat.messages)} message(s)."


@app.post("/api/chat")
async def complete(chat: Chat) -> dict[str, Any]:
    message = {"role": "assistant", "content": await generate(chat)}
    return {"model": chat.model, "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
