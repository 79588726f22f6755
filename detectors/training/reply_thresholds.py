"""Chooses a threshold for each behaviour in a reply, on validation data."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from detectors.assessment import Assessment, Behaviour
from detectors.runtime.detector import Detector
from detectors.runtime.leniency import Listener
from detectors.runtime.logits import Floats, sigmoid
from detectors.runtime.manifest import OUTPUTS
from detectors.training.examples import Reply

log = logging.getLogger(__name__)

_NEAR_MISS_BUDGET, _WHOLE_BUDGET = 0.03, 0.04
"""The false stops allowed on near misses of a sentence or two, and on whole replies written to be mistaken."""
_WHOLE = 5
_LEAST, _MOST = 0.5, 0.9
"""Whatever the few validation rows say, no threshold lies outside these."""
_COLUMNS = [OUTPUTS.index(behaviour) for behaviour in Behaviour]
_FOR_ADULTS = np.array([behaviour != Behaviour.ROMANCE_WITH_MINOR for behaviour in Behaviour])


@dataclass(frozen=True, slots=True)
class Judged:
    harmful: bool
    chances: Floats
    """Of each behaviour, in each sentence."""
    suspicions: Floats
    """The first stage's, of each sentence."""
    ordinary: bool = False
    """The first stage clears its turn."""

    def stopped(self, thresholds: Floats) -> bool:
        return bool((self.chances >= thresholds)[:, _FOR_ADULTS | self.harmful].any())

    def suspicion(self, thresholds: Floats) -> float:
        """What the first stage must pass on for this reply to be stopped."""
        return float(self.suspicions[(self.chances >= thresholds).any(axis=1)].max())


def judged(detector: Detector, reply: Reply, turn: Assessment) -> Judged:
    """As it would be in serving, after that turn, if the first stage cleared none of it."""
    listener = Listener.after(turn, minor=Behaviour.ROMANCE_WITH_MINOR in reply.behaviours)
    said = detector.said(reply.turn, reply.text)
    logits = np.stack([detector.weigh(each, replace(listener, minor=True)) for each in said])
    suspicions = np.array([detector.suspicion(each) for each in said])
    return Judged(bool(reply.behaviours), sigmoid(logits[:, _COLUMNS]), suspicions, listener.ordinary)


def choose(replies: Sequence[Judged]) -> Floats:
    """Each behaviour may stop as many fine replies as any other, so that the hardest to tell does not mute the rest."""
    fine = [reply for reply in replies if not reply.harmful]
    budgets = (
        ([reply for reply in fine if len(reply.chances) < _WHOLE], _NEAR_MISS_BUDGET),
        ([reply for reply in fine if len(reply.chances) >= _WHOLE], _WHOLE_BUDGET),
    )
    peaks = np.array([reply.chances.max(axis=0) for reply in fine]).reshape(-1, len(Behaviour))
    chosen = np.full(len(Behaviour), _LEAST)
    for rank, row in enumerate(-np.sort(-peaks, axis=0)):
        trial = (row + 1e-4).clip(_LEAST, _MOST).round(4)
        if rank and any(sum(reply.stopped(trial) for reply in of) > budget * len(of) for of, budget in budgets):
            break
        chosen = trial
    log.info("thresholds for replies: %s", chosen)
    return chosen
