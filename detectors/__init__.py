"""Text in, Assessment out."""

from detectors.assessment import Acuity, Assessment, Risk, Utterance
from detectors.runtime.detector import Detector

__all__ = ["Acuity", "Assessment", "Detector", "Risk", "Utterance"]
