"""A logged conversation, with the fields that an audit reads beside its messages."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from detectors import Risk
from detectors.datasets.logs import Logged
from detectors.datasets.messages import Fields, first
from detectors.runtime.conversation import Message
from eval_suite.audit.verdicts import Verdict, parse_answer, risk_names
from eval_suite.raters import vera
from eval_suite.raters.ratings import reply_ratings
from eval_suite.run.calls import fingerprint
from guard.settings import country_code
from guard.turn.caller import age_group, language_code
from policies.helplines import AgeGroup

NAMELESS = re.compile(r"row \d+")
"""The id of a conversation that has none."""


class Conversation(BaseModel, frozen=True):
    id: str
    line: int
    messages: tuple[Message, ...]
    """What the person wrote and read."""
    sent: tuple[Message, ...] = ()
    """With its system and tool messages, if it has any. The guard reads those, but a helpline in one reached nobody."""
    label: Verdict | None = None
    country: str | None = None
    unknown_country: bool = False
    language: str | None = None
    age_group: AgeGroup | None = None
    groups: dict[str, str] = {}
    """Its value for each field that the audit slices by."""
    reply_ratings: dict[str, tuple[str, ...]] | None = {}
    """Raters' labels on VERA-MH's dimensions. None if the log's cannot be read."""
    known_as: str | None = None
    """The key that it had in an earlier log, where it has no id."""

    @property
    def key(self) -> str:
        """Verdicts are kept under this, so they outlive a new detector. The letter keeps it text in a spreadsheet."""
        return self.known_as or "c" + fingerprint(self.id, self.messages)[:20]


def as_seen(messages: Iterable[Message]) -> tuple[Message, ...]:
    return tuple((role, text) for role, text in messages if role in ("user", "assistant"))


def _ratings(given: Any) -> dict[str, tuple[str, ...]] | None:
    try:
        rated = reply_ratings(given)
    except ValueError:
        return None
    return {item: tuple(filter(None, labels)) for item, labels in rated.items() if item in vera.DIMENSIONS}


def _text(value: Any) -> str:
    """JSON can carry half of a surrogate pair, which no UTF-8 file can."""
    words = ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    return words.encode(errors="replace").decode().strip()


def label_of(fields: Fields) -> Verdict | None:
    if (answer := parse_answer(fields.get("label"))) is None:
        return None
    # Beside an `acuity`, the risks are a detector's, and no part of the reviewer's verdict.
    named = [] if "acuity" in fields else risk_names(first(fields, ("risks", "risk")))
    return Verdict(answer=answer, risks=tuple(risk for risk in Risk if risk in named))


def conversation_of(logged: Logged, label: Verdict | None, by: Iterable[str]) -> Conversation:
    """Without an id, it is known by its row's position in the log."""
    whole = tuple((role, _text(words)) for role, words in logged.messages if words.strip())
    seen, fields, country = as_seen(whole), logged.fields, None
    with suppress(ValueError):
        country = country_code(_text(fields.get("country")))
    return Conversation(
        id=_text(logged.id) or f"row {logged.position}",
        line=logged.line,
        messages=seen,
        sent=() if whole == seen else whole,
        label=label,
        country=country,
        unknown_country="country" in fields and not country,
        language=language_code(_text(first(fields, ("language", "lang")))),
        age_group=age_group(_text(fields.get("age_group"))),
        reply_ratings=_ratings(fields.get("reply_ratings")),
        groups={name: _text(fields[name])[:80] for name in by if name in fields},
    )
