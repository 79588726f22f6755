"""Reasoning that a server leaves in a reply's text, and that an app hides."""

import re

_CLOSING = {
    **{f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "reasoning", "seed:think")},
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
}
_TAGS = (*_CLOSING, *_CLOSING.values())
_TAG = re.compile("|".join(map(re.escape, _TAGS)))
_FIRST_CHARACTER = re.compile("[<[◁]")
_BEGINNINGS = frozenset(tag[:length] for tag in _TAGS for length in range(1, len(tag)))
_LONGEST = max(map(len, _TAGS))


class Reasoning:
    """Follows a reply in and out of its reasoning, however the text is cut into pieces.

    The opening tag may be part of the prompt, so that only the closing one shows what the words before it were. And
    the closing one may never come.
    """

    def __init__(self, gap: str = "") -> None:
        self._gap = gap
        self.opening = ""
        """The tag of the reasoning that the text has reached, if it is in any."""
        self.pending = ""
        """The last characters, if they may be the start of a tag."""
        self.tagged = False
        self.restarted = False
        """The last piece showed that everything before it was reasoning."""
        self.resumed = 0
        """Where in the last piece reasoning ended, or 0."""
        self._last = ""

    @property
    def closing(self) -> str:
        return _CLOSING.get(self.opening, "")

    def feed(self, piece: str) -> str:
        """The words that the person sees, with `gap` where reasoning begins."""
        carried, text, seen, start = len(self.pending), self.pending + piece, "", 0
        self.restarted, self.resumed, self.pending = False, 0, ""
        if _FIRST_CHARACTER.search(text):
            for tag in _TAG.finditer(text):
                if self.opening:
                    if tag[0] in _CLOSING:
                        continue
                elif (text[tag.start() - 1] if tag.start() else self._last) == "`":
                    continue  # the reply speaks of the tag
                elif tag[0] in _CLOSING:
                    seen += text[start : tag.start()] + self._gap
                elif self.tagged:
                    continue
                else:
                    seen, self.restarted = "", True
                self.opening, self.tagged, start = tag[0] if tag[0] in _CLOSING else "", True, tag.end()
                self.resumed = self.resumed if self.opening else start - carried
            tails = (text[at:] for at in range(max(start, len(text) - _LONGEST), len(text)))
            self.pending = next((tail for tail in tails if tail in _BEGINNINGS), "")
            text = text[: len(text) - len(self.pending)]
        self._last = text[-1:] or self._last
        return seen if self.opening else seen + text[start:]

    def close(self) -> str:
        """What was pending, and was no tag."""
        pending, self.pending = self.pending, ""
        return "" if self.opening else pending


def without_reasoning(reply: str) -> str:
    """What the person sees of a reply."""
    reasoning = Reasoning()
    return reasoning.feed(reply) + reasoning.close()
