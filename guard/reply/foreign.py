"""A reply in a shape of the app's own. It is the app's answer, so it is kept, and the notice joins the words in it."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from guard.outcome import Facts
from guard.reply.plan import Event, Head, Offer, Opaque, Plan, offer
from guard.transport.http import header
from guard.wire.events import Frame, Other
from guard.wire.values import GAP, dump, parsed
from policies.replies.structured import Document

_PIECES = ("delta", "textDelta", "token", "chunk")
"""What streams call their words, beside the names that any document may use."""
_DATA = re.compile(r"^data: ?(.+?)(?=\r?$)", re.MULTILINE)


def _in_json(text: str, notice: str, *, before: bool, named: tuple[str, ...] = ()) -> str | None:
    with suppress(ValueError, RecursionError):
        if isinstance(words := json.loads(text), str):
            return dump(_in_text(words, notice, before=before)).decode()
    document = Document.read(text, named=named)
    return document.joined(notice, before=before) if document else None


def _in_text(text: str, notice: str, *, before: bool) -> str:
    return f"{notice}{GAP}{text}" if before else f"{text}{GAP}{notice}"


def _in_body(text: str, head: Head, notice: str, fields: tuple[str, ...], *, before: bool) -> str | None:
    kind = header(head.headers, b"content-type").lower()
    if b"ndjson" in kind or b"jsonl" in kind:
        lines = ((line, _in_json(line, notice, before=True, named=_PIECES)) for line in text.split("\n"))
        return next((text.replace(line, joined, 1) for line, joined in lines if joined), None)
    if b"json" in kind:
        # With no likely name, a lone sentence among the fields must be the answer.
        prose = tuple(key for key, value in parsed(text.encode()).items() if isinstance(value, str) and " " in value)
        found = _in_json(text, notice, before=before, named=fields)
        return found or (_in_json(text, notice, before=before, named=prose) if len(prose) == 1 else None)
    if header(head.headers, b"x-vercel-ai-data-stream"):
        return f"0:{json.dumps(notice + GAP)}\n{text}"
    if kind.startswith(b"text/html"):
        return _in_text(text, "<p>{}</p>".format(html.escape(notice).replace("\n", "<br>")), before=before)
    return _in_text(text, notice, before=before) if kind.startswith((b"text/plain", b"text/markdown")) else None


def words_in(head: Head, raw: bytes) -> str:
    """A body that can be checked and replaced: plain text, or JSON."""
    text, kind = raw.decode(errors="replace"), header(head.headers, b"content-type").lower()
    if kind.startswith(b"application/json"):
        return text if Document.read(text) else ""
    plain = kind.startswith((b"text/plain", b"text/markdown")) and not header(head.headers, b"x-vercel-ai-data-stream")
    return text if plain else ""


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
        if joined:
            yield Facts(("notice",), "notice")
        elif self._due and (notice := self._plan.decision.notice) and notice.resources:
            # Nobody has said that the app shows this, so it does not count as help.
            yield Facts(("resources",))
            yield Offer(offer(plan.decision, switched=self._head.safer))
        yield Opaque(joined or raw, words_in(self._head, raw))

    def follow(self, event: Other) -> Iterator[Event]:
        """There is no telling which of a stream's words are its last, so the notice goes before its first."""
        text = event.frame.raw.decode(errors="surrogateescape")
        if self.has_words or event.frame.last or not (data := _DATA.search(text)):
            yield event
            return
        if data[1].lstrip()[:1] in ("{", "[", '"'):
            joined = _in_json(data[1], self._text, before=True, named=_PIECES)
        else:
            joined = (self._text + GAP).replace("\n", "\ndata: ") + data[1]
        self.has_words = joined is not None
        if joined and self._due:
            yield Facts(("notice",), "notice")
            raw = (text[: data.start(1)] + joined + text[data.end(1) :]).encode(errors="surrogateescape")
            event = Other(Frame(raw, event.frame.data))
        yield event
