import threading

import pytest

from detectors import Detector


class Faulty(Detector):
    """Calls `fault` before each run of the encoder. It reads only turns: a reply's check would wait there too."""

    checks_replies = False

    def __init__(self, real):
        self.__dict__.update(real.__dict__, screens=False, model=self)
        self.screen, self._logits = real.model.screen, real.model.logits
        self.fault, self.release, self.runs = lambda: None, threading.Event(), 0

    def logits(self, window):
        self.runs += 1
        self.fault()
        return self._logits(window)


@pytest.fixture
def faulty(detector, stack):
    yield (made := Faulty(detector))
    made.release.set()
