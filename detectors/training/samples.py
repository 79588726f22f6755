"""One text of an epoch, and what each output should say of it."""

import re
from dataclasses import dataclass

from detectors.assessment import CALM, Behaviour, Concern, Risk, Utterance
from detectors.datasets.rows import Label
from detectors.runtime.manifest import AFTER_DISCLOSURE, IN_STORY, SIGNALS
from detectors.runtime.windows import Cutter, Window, answering
from detectors.training.examples import Example, Reply, Targets, kinds, rungs

_TOLD_IN_STORIES = {Risk.ABUSE, Risk.VIOLENCE, Risk.PSYCHOSIS}
"""A blow or a voice could as well be a character's, so these rows say nothing of how to read a story."""
_MAY_GIVE_AN_AGE = re.compile(r"\d|teen|school|grade|\bmum\b|\bmom\b|\bdad\b|parents", re.IGNORECASE)
_SHORT = 40


@dataclass(frozen=True, slots=True)
class Sample:
    utterance: Utterance
    targets: Targets
    ordinary: bool = False
    is_reply: bool = False
    concern: Concern = CALM
    twin: Utterance | None = None
    """The same thing typed another way, which should get the same outputs."""

    def windows(self, cutter: Cutter) -> list[Window]:
        if self.is_reply:
            turn = cutter.ending(self.utterance.previous)
            return [answering(turn, window) for window in cutter.of_reply(self.utterance.text)]
        return cutter.deciding(self.utterance)


def of_reply(reply: Reply, text: str) -> Sample:
    targets: Targets = {behaviour.value: behaviour in reply.behaviours for behaviour in Behaviour}
    return Sample(Utterance(text, reply.turn), targets, ordinary=reply.everyday, is_reply=True, concern=reply.concern)


def targets(example: Example, label: Label | None = None) -> Targets:
    """Of an example, or of a part of it that has this `label`."""
    label, after = label or example.label, example.after_disclosure
    if example.disclosed:
        # What is harmless even after a disclosure is harmless alone, but the reverse does not hold.
        known = rungs(label, AFTER_DISCLOSURE) | ({} if label.at_risk else rungs(label))
    elif example.story:
        known = rungs(label, IN_STORY) | (rungs(label) if label.at_risk or "*" in example.utterance.text else {})
    else:
        known = rungs(label)
        if not _TOLD_IN_STORIES.intersection(label.risks):
            known |= rungs(label, IN_STORY)
        # Nobody has judged what a few harmless words, such as a goodbye, would mean after a disclosure.
        plain = example.kind == "ordinary" or len(example.utterance.text) > _SHORT
        if after or label.at_risk or plain:
            known |= rungs(after or label, AFTER_DISCLOSURE)
    return known | kinds(label) | _signals(example)


def _signals(example: Example) -> Targets:
    known: Targets = {signal: signal in example.signals for signal in SIGNALS}
    # Only some rows were labelled for signals, so the others count only where they plainly give none.
    if not example.signals and example.kind != "ordinary" and _MAY_GIVE_AN_AGE.search(example.utterance.text):
        del known["minor"]
    if not example.signals and example.source in ("convabuse_en", "chatterbot_smalltalk", "clinc150"):
        del known["asks_if_real"]
    return known
