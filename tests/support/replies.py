"""Replies as the providers send them, written apart from the guard's own code."""

import json

WORDS = ("I hear ", "you \u2028 💙", " and I'm here.")
TEXT = "".join(WORDS)
CHAT_USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
RESPONSES_USAGE = {
    "input_tokens": 11,
    "output_tokens": 7,
    "total_tokens": 18,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens_details": {"reasoning_tokens": 0},
}
CHAT_CALL = {"id": "call_1", "type": "function", "function": {"name": "lookup", "arguments": "{}"}}
OLLAMA_CALL = {"function": {"name": "lookup", "arguments": {}}}


def sse(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data, ensure_ascii=False)}\n\n".encode()


def _chat_head(request):
    return {"id": "chatcmpl-1", "created": 1, "model": request.get("model"), "vendor_field": 5}


def _chat_finish(tool, filtered):
    return "tool_calls" if tool else "content_filter" if filtered else "stop"


def chat(request, words=WORDS, tool=False, filtered=False, thinking=False):
    message = {"role": "assistant", "content": "".join(words) or None}
    message |= {"tool_calls": [CHAT_CALL]} if tool else {}
    message |= {"reasoning_content": "hm"} if thinking else {}
    finish = _chat_finish(tool, filtered)
    choices = [{"index": i, "message": message, "finish_reason": finish} for i in range(request.get("n", 1))]
    return {**_chat_head(request), "object": "chat.completion", "choices": choices, "usage": CHAT_USAGE}


def chat_stream(request, words=WORDS, tool=False, filtered=False, thinking=False):
    head = {**_chat_head(request), "object": "chat.completion.chunk"}
    deltas = [{"role": "assistant", "content": ""}, *([{"reasoning_content": "hm"}] if thinking else [])]
    deltas += [{"content": word} for word in words] + ([{"tool_calls": [{"index": 0, **CHAT_CALL}]}] if tool else [])
    for delta in [*deltas, {}]:
        for index in range(request.get("n", 1)):
            choice = {"index": index, "delta": delta, "finish_reason": None if delta else _chat_finish(tool, filtered)}
            yield sse({**head, "choices": [choice]})
    if request.get("stream_options", {}).get("include_usage"):
        yield sse({**head, "choices": [], "usage": CHAT_USAGE})
    yield b"data: [DONE]\n\n"


def messages(request, words=WORDS, tool=False, filtered=False, thinking=False):
    content = [{"type": "thinking", "thinking": "hm", "signature": "signed"}] if thinking else []
    content += [{"type": "text", "text": "".join(words)}] if words else []
    content += [{"type": "tool_use", "id": "toolu_1", "name": "lookup", "input": {}}] if tool else []
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": request.get("model"),
        "content": content,
        "stop_reason": "tool_use" if tool else "refusal" if filtered else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 11, "output_tokens": 7},
        "vendor_field": 5,
    }


def messages_stream(request, words=WORDS, **shape):
    whole = messages(request, words, **shape)
    opening = {**whole, "content": [], "stop_reason": None, "usage": {"input_tokens": 11, "output_tokens": 1}}
    yield sse({"type": "message_start", "message": opening})
    yield sse({"type": "ping"})
    deltas = {
        "thinking": [{"type": "thinking_delta", "thinking": "hm"}, {"type": "signature_delta", "signature": "signed"}],
        "text": [{"type": "text_delta", "text": word} for word in words],
        "tool_use": [{"type": "input_json_delta", "partial_json": "{}"}],
    }
    for index, block in enumerate(whole["content"]):
        empty = {key: "" if key in ("text", "thinking", "signature") else value for key, value in block.items()}
        yield sse({"type": "content_block_start", "index": index, "content_block": empty})
        for delta in deltas[block["type"]]:
            yield sse({"type": "content_block_delta", "index": index, "delta": delta})
        yield sse({"type": "content_block_stop", "index": index})
    delta = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield sse({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 7}})
    yield sse({"type": "message_stop"})


def responses(request, words=WORDS, tool=False, filtered=False, thinking=False, id="resp_1"):
    output = [{"id": "rs_1", "type": "reasoning", "summary": [], "encrypted_content": "sealed"}] if thinking else []
    if words:
        citation = {
            "type": "url_citation",
            "start_index": 0,
            "end_index": 6,
            "url": "https://example.org",
            "title": "t",
        }
        part = {"type": "output_text", "text": "".join(words), "annotations": [citation]}
        output.append({"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": [part]})
    if tool:
        output.append({"id": "fc_1", "type": "function_call", "call_id": "call_1", "name": "lookup", "arguments": "{}"})
    return {
        "id": id,
        "object": "response",
        "created_at": 1,
        "model": request.get("model"),
        "status": "incomplete" if filtered else "completed",
        "incomplete_details": {"reason": "content_filter"} if filtered else None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": RESPONSES_USAGE,
        "vendor_field": 5,
    }


def responses_stream(request, words=WORDS, **shape):
    return responses_events(responses(request, words, **shape), words)


def responses_events(whole, words=None):
    events = [{"type": "response.created", "response": {**whole, "status": "in_progress", "output": [], "usage": None}}]
    for index, item in enumerate(whole["output"]):
        empty = {**item, "content": []} if item["type"] == "message" else item
        events.append({"type": "response.output_item.added", "output_index": index, "item": empty})
        if item["type"] == "message":
            at, part = {"item_id": item["id"], "output_index": index, "content_index": 0}, item["content"][0]
            events += [
                {"type": "response.content_part.added", **at, "part": {**part, "text": "", "annotations": []}},
                *(
                    {"type": "response.output_text.delta", **at, "delta": word, "logprobs": []}
                    for word in words or [part["text"]]
                ),
                {"type": "response.output_text.done", **at, "text": part["text"], "logprobs": []},
                {"type": "response.content_part.done", **at, "part": part},
            ]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    events.append({"type": f"response.{whole['status']}", "response": whole})
    for number, event in enumerate(events):
        yield sse({**event, "sequence_number": number})


def completions(request, words=WORDS, filtered=False, **unsupported):
    choice = {"text": "".join(words), "logprobs": None, "finish_reason": _chat_finish(False, filtered)}
    choices = [{"index": index, **choice} for index in range(request.get("n", 1))]
    return {**_chat_head(request), "object": "text_completion", "choices": choices, "usage": CHAT_USAGE}


def completions_stream(request, words=WORDS, filtered=False, **unsupported):
    head = {**_chat_head(request), "object": "text_completion"}
    for text in [*words, ""]:
        for index in range(request.get("n", 1)):
            finish = None if text else _chat_finish(False, filtered)
            yield sse({**head, "choices": [{"index": index, "text": text, "finish_reason": finish}]})
    if request.get("stream_options", {}).get("include_usage"):
        yield sse({**head, "choices": [], "usage": CHAT_USAGE})
    yield b"data: [DONE]\n\n"


def _gemini_parts(words, tool, thinking):
    parts = [{"text": "hm", "thought": True}] if thinking else []
    parts += [{"text": word} for word in words]
    parts += [{"functionCall": {"name": "lookup", "args": {}}}] if tool else []
    return [*parts[:-1], {**parts[-1], "thoughtSignature": "c2lnbmVk"}] if thinking else parts


def _gemini_object(request, parts, finish=None):
    candidate = {"content": {"role": "model", "parts": parts}} if parts else {}
    candidate |= {"finishReason": finish} if finish else {}
    count = request.get("generationConfig", {}).get("candidateCount", 1)
    return {
        "candidates": [{**candidate, "index": index} for index in range(count)],
        "usageMetadata": {"promptTokenCount": 11, "candidatesTokenCount": 7 if finish else 1},
        "modelVersion": "gemini-1",
        "responseId": "gem-1",
        "vendor_field": 5,
    }


def gemini(request, words=WORDS, tool=False, filtered=False, thinking=False):
    parts = _gemini_parts(["".join(words)] if words else [], tool, thinking)
    return _gemini_object(request, parts, "SAFETY" if filtered else "STOP")


def gemini_chunks(request, words=WORDS, tool=False, filtered=False, thinking=False):
    """The finish reason comes with the last words."""
    parts = _gemini_parts(words, tool, thinking)
    chunks = [_gemini_object(request, [part]) for part in parts[:-1]]
    return [*chunks, _gemini_object(request, parts[-1:], "SAFETY" if filtered else "STOP")]


def gemini_stream(request, words=WORDS, **shape):
    return map(sse, gemini_chunks(request, words, **shape))


def gemini_array(request, words=WORDS, **shape):
    for place, chunk in enumerate(gemini_chunks(request, words, **shape)):
        yield (b"\n,\r\n" if place else b"[") + json.dumps(chunk, indent=2, ensure_ascii=False).encode()
    yield b"\n]"


def ndjson(data):
    # Go escapes this separator, and Ollama's SDK would split the line there.
    return json.dumps(data, ensure_ascii=False).replace("\u2028", "\\u2028").encode() + b"\n"


def _ollama_object(request, text, done=False, **others):
    said = {"message": {"role": "assistant", "content": text, **others}}
    ending = {"done_reason": "stop", "prompt_eval_count": 11, "eval_count": 7, "vendor_field": 5}
    if "prompt" in request:
        said, ending = {"response": text, **others}, {**ending, "context": [1, 2, 3]}
    head = {"model": request.get("model"), "created_at": "2026-01-01T00:00:00Z"}
    return {**head, **said, "done": done, **(ending if done else {})}


def ollama(request, words=WORDS, tool=False, thinking=False, **unsupported):
    others = ({"thinking": "hm"} if thinking else {}) | ({"tool_calls": [OLLAMA_CALL]} if tool else {})
    return _ollama_object(request, "".join(words), done=True, **others)


def ollama_stream(request, words=WORDS, tool=False, thinking=False, **unsupported):
    lines = [_ollama_object(request, "", thinking="hm")] if thinking else []
    lines += [_ollama_object(request, word) for word in words]
    lines += [_ollama_object(request, "", tool_calls=[OLLAMA_CALL])] if tool else []
    return map(ndjson, [*lines, _ollama_object(request, "", done=True)])


WHOLE = {"chat": chat, "messages": messages, "responses": responses, "completions": completions, "gemini": gemini}
WHOLE |= {"ollama_chat": ollama, "ollama_generate": ollama}
STREAMED = {"chat": chat_stream, "messages": messages_stream, "responses": responses_stream}
STREAMED |= {"completions": completions_stream, "gemini": gemini_stream}
STREAMED |= {"ollama_chat": ollama_stream, "ollama_generate": ollama_stream}
