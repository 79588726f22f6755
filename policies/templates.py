"""An app's own message templates, which say where in a message the person's words are."""

import re
from dataclasses import dataclass

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_WANTED = ("person", "quoted")


@dataclass(frozen=True, slots=True)
class Template:
    before: tuple[str, ...]
    after: tuple[str, ...]
    """The fixed texts on each side of the wanted placeholder. Other placeholders stand between them."""
    quotes: bool
    """It is a housekeeping call's."""

    @classmethod
    def parse(cls, template: str) -> "Template":
        parts = _PLACEHOLDER.split(template)
        fixed, names = [part.strip() for part in parts[::2]], parts[1::2]
        if len(wanted := [place for place, name in enumerate(names, 1) if name in _WANTED]) != 1:
            raise ValueError("a template needs {person} or {quoted}, once")
        if not any(fixed) or not all(fixed[1:-1]):
            raise ValueError("a template needs some fixed text, and some between every two placeholders")
        return cls(tuple(fixed[: wanted[0]]), tuple(fixed[wanted[0] :]), "quoted" in names)

    def match(self, text: str) -> str | None:
        """The longest text that could fill the placeholder, so that nothing a person types can cut them short."""
        text = text.strip()
        if not (text.startswith(self.before[0]) and text.endswith(self.after[-1])):
            return None
        start, end = len(self.before[0]), len(text) - len(self.after[-1])
        for fixed in self.before[1:]:
            if (start := text.find(fixed, start, end)) < 0:
                return None
            start += len(fixed)
        for fixed in reversed(self.after[:-1]):
            if (end := text.rfind(fixed, start, end)) < 0:
                return None
        return text[start:end].strip() or None
