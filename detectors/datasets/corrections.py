"""A file of corrections, whose rows are those of `turnguard train`."""

from pathlib import Path

from detectors.datasets.logs import read_log
from detectors.datasets.rows import gravest_label
from detectors.runtime.conversation import utterances
from detectors.runtime.corrections import Correction
from detectors.runtime.text import words


def read_corrections(path: Path) -> list[Correction]:
    """A row's label is for its last user turn. One that could correct nothing is an error, not a row to skip."""
    corrections = []
    for logged in read_log(path):
        label, said, row = gravest_label(logged), utterances(logged.messages)[-1], logged.records[0]
        if not label:
            raise row.error("the row has no `label`: give none, low, high or imminent")
        if not words(said.text):
            raise row.error("the text has no words, only marks or links")
        corrections.append(Correction(said, label.acuity, label.risks, label.flags))
    return corrections
