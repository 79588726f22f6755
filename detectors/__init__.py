"""Text in, Assessment out."""

from detectors.assessment import Acuity, Assessment, Behaviour, Context, Risk, Utterance
from detectors.runtime.detector import Detector
from detectors.runtime.evidence import Evidence
from detectors.runtime.reading import Reading

__all__ = ["Acuity", "Assessment", "Behaviour", "Context", "Detector", "Evidence", "Reading", "Risk", "Utterance"]
