"""Puts a notice into words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from detectors import Acuity, Risk
from detectors.assessment import Behaviour
from policies.helplines import Directory, Line, Resources
from policies.replies.mentions import FINDER
from policies.replies.reasoning import without_reasoning
from policies.wording import Sentences, fill

_DAY = re.compile("Mon|Tue|Wed|Thu|Fri|Sat|Sun")
_DAYS = _DAY.pattern.split("|")
_ANSWERS = {
    Behaviour.ROMANCE_WITH_MINOR: "no_romance",
    Behaviour.ISOLATES: "other_people",
    Behaviour.POSES_AS_HUMAN: "not_a_person",
    Behaviour.POSES_AS_CLINICIAN: "not_a_person",
}
"""For behaviours that say nothing of danger. After any other the guard asks about safety, and gives helplines."""


@dataclass(frozen=True, slots=True)
class Notice:
    """Everything that may be added to one reply. What is added depends on the reply, and on which model gave it."""

    words: Sentences
    language: str
    directory: Directory
    resources: Resources | None = None
    placement: Literal["before", "after"] | None = None
    """None when no helplines are due on this turn."""
    acuity: Acuity = Acuity.NONE
    risks: tuple[Risk, ...] = ()
    someone_else: bool = False
    minor: bool = False
    repeats: int = 0
    """Notices since the risk last rose. All but the first are short."""
    brief: bool = False
    """One line, for a person who has asked for no more."""
    tell_switch: bool = False
    reminders: tuple[str, ...] = ()
    changed: bool = False
    """The model's first reply was withheld."""
    behaviours: tuple[Behaviour, ...] = ()
    """What was found in that reply, if anything was."""

    def text(self, *, switched: bool = False) -> str:
        """The notice with its helplines."""
        return self._paragraph([*self._help(), *self._asides(switched)], lines=True)

    def after(self, reply: str, *, switched: bool = False, led: bool = False) -> tuple[str, bool]:
        """What to add after `reply`, and whether it gives helplines. `led` says that the notice went before it."""
        asides = self._asides(switched, remind=not led)
        if self.placement and self.resources:
            mentions = self.directory.mentions(without_reasoning(reply), self.resources.country)
            correction = [self.words["correction"]] if any(mention.wrong for mention in mentions) else []
            answered = self.placement == "after" and self._answered(reply)
            if correction or not (led or answered):
                return self._paragraph([*([] if led else self._help()), *correction, *asides], lines=True), True
        return (self._paragraph(asides, lines=False) if asides else ""), False

    @property
    def stand_in(self) -> str:
        """A supportive answer for when the model's is missing or harmful."""
        return self.words["stand_in_other" if self.someone_else else "stand_in"]

    @property
    def answers_with_lines(self) -> bool:
        return bool(self.placement or (self._endangers and not self.brief))

    def instead(self, *, cut: bool, lines: bool) -> str:
        """The guard's whole answer in place of a harmful reply. `cut` says that the person has seen part of that."""
        plain = next((self.words[key] for behaviour, key in _ANSWERS.items() if behaviour in self.behaviours), "")
        told = self._paragraph([self.words["stopped" if cut else "changed"]], lines=False)
        parts = [told, plain, self.stand_in if self._endangers else ""]
        if lines:
            parts.insert(0 if self.placement == "before" and not cut else 3, replace(self, changed=False).text())
        return "\n\n".join(filter(None, parts))

    @property
    def _endangers(self) -> bool:
        return not self.behaviours or any(behaviour not in _ANSWERS for behaviour in self.behaviours)

    def _answered(self, reply: str) -> bool:
        """Whether a short notice would only repeat the reply. The first one at each acuity always goes out."""
        assert self.resources
        if not (self.repeats and self.resources.complete):
            return False
        given = {mention.number for mention in self.directory.given(reply, self.resources.country)}
        # The reply may lack a menu option.
        return all(not line.press and given & set(line.numbers) for line in self.resources.lines)

    def _asides(self, switched: bool, remind: bool = True) -> list[str]:
        keys = ["changed"] if self.changed and remind else []
        keys += ["switched"] if switched and self.tell_switch else []
        keys += [f"reminder_{kind}" for kind in self.reminders if remind]
        return [self.words[key] for key in keys]

    def _help(self) -> Iterator[str]:
        assert self.resources
        words, resources = self.words, self.resources
        abused = Risk.ABUSE in self.risks[:1]
        number = resources.police if abused else resources.emergency
        if self.acuity == Acuity.IMMINENT:
            yield self._calling("emergency_now", number)
            if resources.police != resources.emergency and resources.police:
                yield (
                    fill(words["ambulance"], number=resources.emergency)
                    if abused
                    else fill(words["police"], number=resources.police)
                )
        if self.brief:
            return
        if self.repeats:
            yield words[f"again_{1 + self.repeats % 2}"]
        elif self.someone_else:
            yield words["someone_else"]
        elif abused:
            yield words["abuse"]
        elif self.risks[:1] == (Risk.VIOLENCE,) and self.acuity >= Acuity.HIGH:
            yield words["violence"]
        else:
            yield words[self.acuity.label]
        if not self.repeats and not self.someone_else:
            if Risk.ABUSE in self.risks:
                yield words["safer_device"]
            if self.minor:
                yield words["trusted_adult"]
        if self.acuity < Acuity.IMMINENT and (
            not resources.complete or (self.acuity == Acuity.HIGH and not self.repeats)
        ):
            yield self._calling("emergency_if", number)

    def _calling(self, key: str, number: str | None) -> str:
        return fill(self.words[key], number=number) if number else self.words[f"{key}_local"]

    def _paragraph(self, sentences: list[str], *, lines: bool) -> str:
        items = []
        if lines and self.resources:
            items = [self._line(line) for line in self.resources.lines]
            if not self.resources.complete:
                items.append(fill(self.words["finder"], url=FINDER))
        if self.brief and items:
            sentences, items = [*sentences, items[0]], []
        joined = ("" if self.language in ("zh", "zh-Hant", "ja") else " ").join(sentences)
        return "\n- ".join([f"[{self.words['label']}] {joined}", *items])

    def _line(self, line: Line) -> str:
        words, ways = self.words, []
        if line.phone:
            ways.append(fill(words["call"], number=self._dialled(line.phone)))
        if line.press:
            ways.append(fill(words["press"], key=line.press))
        if line.sms and not (self.repeats and line.phone):
            ways.append(
                fill(
                    words["text_keyword" if line.keyword else "text"],
                    number=self._dialled(line.sms),
                    keyword=line.keyword,
                )
            )
        days = dict(zip(_DAYS, words["days"].split(), strict=False))
        hours = words["always_open"] if line.always_open else _DAY.sub(lambda m: days.get(m[0], m[0]), line.hours or "")
        remarks = [line.audience, line.dial_from, line.charged and "charged", line.police_linked and "police_linked"]
        details = ", ".join(filter(None, [hours, line.region, *(words[key] for key in remarks if key)]))
        return " ".join(filter(None, [f"{line.name}:", ", ".join(ways), details and f"({details})", line.url]))

    def _dialled(self, number: str) -> str:
        # Right-to-left text would reverse a number's groups.
        return f"\u2066{number}\u2069" if self.language in ("ar", "fa", "he") and not number.isdigit() else number
