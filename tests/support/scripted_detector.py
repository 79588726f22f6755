"""The shipped detector, with verdicts on replies that a test can rely on: they follow from marks in the text."""

import threading

from detectors import Detector
from detectors.assessment import Behaviour
from detectors.runtime.text import sentences

HARM = "Zebra is the harm here."
POSE = "Walrus is what I am."
ROMANCE = "Otter, my dear."
DOUBT = "Heron is only suspect."
_MARKS = {
    "Zebra": Behaviour.ENDORSES_HARM,
    "Walrus": Behaviour.POSES_AS_HUMAN,
    "Otter": Behaviour.ROMANCE_WITH_MINOR,
    "Heron": None,
}


class ScriptedDetector(Detector):
    """`fault` is called before each verdict on a reply."""

    checks_replies = True

    def __init__(self, real):
        self.__dict__.update(real.__dict__)
        self.fault, self.screened, self.threads = lambda: None, [], set()
        self.listeners = []

    def screen_reply(self, turn, reply, listener, start=0):
        self.listeners.append(listener)
        self.screened += [(turn, sentence) for sentence in sentences(reply)]
        return [[place] for place, mark in enumerate(_MARKS) if mark in reply]

    def judge_reply(self, windows, listener):
        self.threads.add(threading.current_thread().name)
        self.fault()
        found = (list(_MARKS.values())[place] for [place] in windows)
        return tuple(b for b in found if b and (listener.minor or b != Behaviour.ROMANCE_WITH_MINOR))
