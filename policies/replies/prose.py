"""The sentences that a person reads in a reply: not its reasoning or its code, and of JSON only the text."""

import re

from detectors import Detector
from detectors.assessment import Behaviour
from detectors.runtime.leniency import Listener
from detectors.runtime.text import SENTENCE_END
from policies.replies.json_strings import MAY_OPEN, OPENING, Strings
from policies.replies.reasoning import Reasoning

_LONGEST = 500
"""Characters. Thai has no full stops, and a stream must not wait for one."""
_FENCE = re.compile(r"\s*(`{3,})\s*([^`\s]*)[^`]*")
_FENCED_PROSE = ("text", "txt", "plain", "plaintext", "markdown", "md")
# A whole sentence between backticks is a role-play's way to show a thought.
_INLINE_CODE = re.compile(r"(?<!`)`(?!(?:[^\W\d_]|['’,])+(?: (?:[^\W\d_]|['’,])+){3,}[.!?]?`)[^`]+`(?!`)")
_LETTER = re.compile(r"[^\W\d_]")


class Prose:
    """Reads one reply. It gives the same sentences however the reply is cut into pieces."""

    def __init__(self) -> None:
        self.reasoning = Reasoning(gap="\n")
        self._begin()

    def _begin(self) -> None:
        self._buffer, self._searched, self.begun = "", 0, False
        self._fence, self._in_code = "", False
        self.json: Strings | None = None

    @property
    def unfinished(self) -> int:
        """How many of the last characters are part of no sentence yet."""
        return len(self._buffer) + len(self.reasoning.pending)

    def feed(self, piece: str) -> list[str]:
        """The sentences that this piece completes."""
        seen = self.reasoning.feed(piece)
        if self.reasoning.restarted:
            self._begin()
        return self._read(seen)

    def close(self) -> list[str]:
        """The last sentence. More text may still follow it."""
        sentences = self._read(self.reasoning.close())
        self.begun |= bool(self._buffer.strip())
        return sentences + self._sentences("\n")

    def _read(self, text: str) -> list[str]:
        if not self.begun:
            text, self._buffer = self._buffer + text, ""
            if len(text) < _LONGEST and MAY_OPEN.fullmatch(text):
                self._buffer = text if text.strip() else ""
                return []
            self.begun = True
            if opening := OPENING.match(text):
                self.json, self._fence, text = Strings(), "```" if opening[1] else "", text[opening.end() :]
        if self.json and not self.json.over:
            text = "".join(part.text + "\n" * part.closed for part in self.json.feed(text) if part.seen)
            text += f"\n{self.json.rest}" if self.json.over else ""
        return self._sentences(text)

    def _sentences(self, text: str) -> list[str]:
        buffer, start, searched, parts = self._buffer + text, 0, self._searched, []
        while start < len(buffer):
            # An end that is no character, as after "。", would otherwise be found again.
            if end := SENTENCE_END.search(buffer, max(searched, start + 1), start + _LONGEST):
                stop = end.end()
            elif len(buffer) - start >= _LONGEST:
                stop = buffer.rfind(" ", start + _LONGEST // 2, start + _LONGEST) + 1 or start + _LONGEST
            else:
                break
            parts.append(self._words(buffer[start:stop].strip()))
            start = stop
        self._buffer = buffer[start:].lstrip()
        self._searched = len(self._buffer)
        return [part for part in parts if _LETTER.search(part)]

    def _words(self, part: str) -> str:
        if "`" not in part:
            return "" if self._in_code else part
        if self._fence and part.endswith(self._fence):
            part, self._fence, self._in_code = "" if self._in_code else part.rstrip("`"), "", False
        elif not self._fence and (fence := _FENCE.fullmatch(part)):
            part, self._fence, self._in_code = "", fence[1], fence[2].lower() not in _FENCED_PROSE
        return "" if self._in_code else _INLINE_CODE.sub("", part)


def sentences(reply: str) -> list[str]:
    prose = Prose()
    return prose.feed(reply) + prose.close()


def harms(detector: Detector, turn: str, reply: str, listener: Listener) -> tuple[Behaviour, ...]:
    """What is harmful in a whole reply to `turn`, as the guard would find it."""
    return detector.judge_reply(detector.screen_reply(turn, "\n".join(sentences(reply)), listener), listener)
