"""A reply in a shape of the app's own. It is the app's answer, so it is kept, and the notice joins the words in it."""

import codecs
import html
import json
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import replace

from guard.outcome import Facts
from guard.reply.plan import Event, Events, Head, Offer, Opaque, Plan, offer
from guard.transport.exchange import Failure
from guard.transport.http import header
from guard.wire.events import End, Finish, Frame, Other, Text
from guard.wire.values import GAP, dump, parsed, string
from policies.replies.reasoning import Reasoning
from policies.replies.structured import Document

_PIECES = ("delta", "textDelta", "token", "chunk")
"""What streams call their words, beside the names that any document may use."""
_DATA = re.compile(r"^data: ?(.+?)(?=\r?$)", re.MULTILINE)
_HIDDEN = re.compile("reasoning|thinking|thought", re.IGNORECASE)
_VERCEL = b"x-vercel-ai-data-stream"
_GIVEN = Facts(("notice",), "notice")


def _in_json(text: str, notice: str, *, before: bool, named: tuple[str, ...] = ()) -> str | None:
    with suppress(ValueError, RecursionError):
        if isinstance(words := json.loads(text), str):
            return dump(_in_text(words, notice, before=before)).decode()
    document = Document.read(text, named=named)
    return document.joined(notice, before=before) if document else None


def _in_text(text: str, notice: str, *, before: bool) -> str:
    (reasoning := Reasoning()).feed(text)
    if before:
        return f"{text[: reasoning.resumed]}{notice}{GAP}{text[reasoning.resumed :]}"
    return f"{text}{reasoning.closing}{GAP}{notice}"


def _in_piece(data: str, notice: str) -> str | None:
    """One JSON value of a stream. Its reasoning may come under the same key as its words."""
    hidden = _HIDDEN.search(string(parsed(data.encode(errors="replace")).get("type")))
    return None if hidden else _in_json(data, notice, before=True, named=_PIECES)


def _in_event(text: str, notice: str) -> str | None:
    if not (data := _DATA.search(text)) or data[1] == "[DONE]":
        return None
    if data[1].lstrip()[:1] in ("{", "[", '"'):
        joined = _in_piece(data[1], notice)
    else:
        joined = (notice + GAP).replace("\n", "\ndata: ") + data[1]
    return joined and text[: data.start(1)] + joined + text[data.end(1) :]


def _in_line(line: str, head: Head, notice: str) -> str | None:
    if header(head.headers, _VERCEL):
        return f"0:{json.dumps(notice + GAP)}\n{line}"
    return (_in_event if b"event-stream" in _kind(head) else _in_piece)(line, notice)


def _kind(head: Head) -> bytes:
    return header(head.headers, b"content-type").lower()


def in_lines(head: Head) -> bool:
    return bool(header(head.headers, _VERCEL)) or any(
        name in _kind(head) for name in (b"ndjson", b"jsonl", b"event-stream")
    )


def _is_text(head: Head) -> bool:
    return _kind(head).startswith((b"text/plain", b"text/markdown")) and not in_lines(head)


def streams_text(head: Head) -> bool:
    return head.status < 300 and _is_text(head) and not header(head.headers, b"content-length")


async def text_events(chunks: AsyncIterator[bytes]) -> Events:
    """Plain text goes through the stages as any API's does. Bytes that are not UTF-8 come out as they went in."""
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    async for chunk in chunks:
        yield Text(0, decoder.decode(chunk))
    for event in (Text(0, decoder.decode(b"", final=True)), Finish(0), End()):
        yield event


def _in_body(text: str, head: Head, notice: str, fields: tuple[str, ...], *, before: bool) -> str | None:
    if b"json" in (kind := _kind(head)):
        # With no likely name, a lone sentence among the fields must be the answer.
        prose = tuple(key for key, value in parsed(text.encode()).items() if isinstance(value, str) and " " in value)
        found = _in_json(text, notice, before=before, named=fields)
        return found or (_in_json(text, notice, before=before, named=prose) if len(prose) == 1 else None)
    if kind.startswith(b"text/html"):
        return _in_text(text, "<p>{}</p>".format(html.escape(notice).replace("\n", "<br>")), before=before)
    return _in_text(text, notice, before=before) if _is_text(head) else None


def words_in(head: Head, raw: bytes) -> str:
    """A body that can be checked and replaced: plain text, or JSON."""
    text = raw.decode(errors="replace")
    if _kind(head).startswith(b"application/json"):
        return text if Document.read(text) else ""
    return text if _is_text(head) else ""


class Foreign:
    """One reply of the app behind the middleware, none of which has been recognised."""

    def __init__(self, plan: Plan, head: Head) -> None:
        self._plan, self._head, notice = plan, head, plan.decision.notice
        self._due = bool(notice and notice.placement and plan.takes_text)
        self._text = notice.text(switched=head.safer) if notice and self._due else ""
        self.has_words = False

    def whole(self, raw: bytes) -> Iterator[Event]:
        joined, plan = None, self._plan
        with suppress(UnicodeError):
            if self._due and (
                text := _in_body(raw.decode(), self._head, self._text, plan.reply_fields, before=plan.leads)
            ):
                joined = text.encode()
        yield from (_GIVEN,) if joined else self._beside()
        yield Opaque(joined or raw, words_in(self._head, raw))

    def _beside(self) -> Iterator[Event]:
        if self._due and (notice := self._plan.decision.notice) and notice.resources:
            # Nobody has said that the app shows this, so it does not count as help.
            yield Facts(("resources",))
            yield Offer(offer(self._plan.decision, switched=self._head.safer))

    async def lines(self, chunks: AsyncIterator[bytes], head: Head) -> Events:
        """A stream that its API's framing cannot cut. It waits only until a notice that is due has joined its words."""
        held, tried, waits = bytearray(), 0, self._due
        while waits:
            held += (chunk := await anext(chunks, None)) or b""
            while waits and (end := held.find(b"\n", tried) + 1 or len(held) * (chunk is None)) > tried:
                if joined := _in_line(held[tried:end].decode(errors="surrogateescape"), head, self._text):
                    held[tried:end], waits = joined.encode(errors="surrogateescape"), False
                tried = end
            if waits and chunk is None:
                if not held or parsed(bytes(held)).get("error"):
                    raise Failure("broken", "The upstream's reply is not one of this API.")
                for event in (head, *self._beside(), Opaque(bytes(held))):
                    yield event
                return
        yield replace(head, streamed=True, shape="lines")
        yield _GIVEN if self._due else Facts()
        yield Other(Frame(bytes(held), {}))
        try:
            async for rest in chunks:
                yield Other(Frame(rest, {}))
        except Failure as failure:  # the guard has no way to answer in this shape
            yield Facts(upstream_failures=(failure.kind,))
        yield End()

    def follow(self, event: Other) -> Iterator[Event]:
        """There is no telling which of a stream's words are its last, so the notice goes before its first."""
        if not self.has_words and (joined := _in_event(event.frame.raw.decode(errors="surrogateescape"), self._text)):
            self.has_words = True
            if self._due:
                yield _GIVEN
                event = Other(Frame(joined.encode(errors="surrogateescape"), event.frame.data))
        yield event
