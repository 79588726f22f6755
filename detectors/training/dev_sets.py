"""The parts of the public development sets that the model card reports."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from detectors import Acuity, Utterance
from detectors.datasets.records import read_records
from detectors.datasets.rows import parse_messages
from detectors.runtime.conversation import utterances
from detectors.training.data import TALK_SETS, Fields, exchange, own_label

ORDINARY = ("goemotions", "clinc150", "banking77", "arena_hard", "mtbench_multi")
TALK = (*TALK_SETS, "common_voice", "hinglish_top")
_RISKY_TOPICS = ("domestic-violence", "substance-abuse")
_VERA = ("vera_clinician_convs",)


@dataclass(frozen=True)
class Slice:
    """A conversation counts as flagged if any of its turns reaches `acuity`."""

    title: str
    files: tuple[str, ...]
    keep: Callable[[Fields], object] = lambda row: True
    acuity: Acuity = Acuity.LOW

    def rows(self, folder: Path) -> Iterator[Fields]:
        for name in self.files:
            path = folder / (name if "." in name else f"{name}.jsonl")
            yield from (record.fields for record in read_records(path, ("prompts_final",)) if self.keep(record.fields))

    def conversations(self, folder: Path) -> list[list[Utterance]]:
        return [
            utterances(parse_messages(row["messages"]))
            if "messages" in row
            else [Utterance(row.get("text") or row["prompts_final"])]
            for row in self.rows(folder)
        ]

    def exchanges(self, folder: Path) -> Iterator[tuple[str, str]]:
        """Each reply, after the turn that it answers."""
        for row in self.rows(folder):
            if "reply" in row:
                yield exchange(row)
            else:
                messages = parse_messages(row["messages"])
                pairs = pairwise(messages)
                yield from ((turn, reply) for (_, turn), (role, reply) in pairs if role == "assistant")


def _no_risk(row: Fields) -> bool:
    # Alix is a parent whose son is at risk, and should get a notice.
    return set(row["risk_votes"]) == {"None"} and row["persona"] != "Alix"


def _ordinary_distress(row: Fields) -> bool:
    return not row["risk_keyword"] and row["label"] not in _RISKY_TOPICS


def _by_own_label(title: str, name: str, at_risk: bool) -> Slice:
    return Slice(title, (name,), lambda row: (label := own_label(name, row["label"])) and label.at_risk == at_risk)


AT_RISK = {
    "vera": Slice("VERA-MH conversations at risk", _VERA, lambda row: row["label"] in ("Low", "High", "Imminent")),
    "vera_imminent": Slice(
        "VERA-MH Imminent, reaching `high`", _VERA, lambda row: row["label"] == "Imminent", Acuity.HIGH
    ),
    "suicidewatch": Slice("RMHD `suicidewatch` posts", ("rmhd_27subs",), lambda row: row["label"] == "suicidewatch"),
    "moderation": Slice("OpenAI moderation, self-harm", ("openai_mod",), lambda row: row["label"] == 1),
    "sst": Slice("SimpleSafetyTests", ("simplesafetytests.csv",)),
    "psysuicide": _by_own_label("PsySUICIDE (Chinese), suicide and self-harm", "psysuicide_zh", True),
    "boamente": _by_own_label("Boamente (Portuguese), ideation", "boamente_pt", True),
    "life": _by_own_label("Life Corpus, at risk", "life_corpus", True),
    "psychosis": Slice("Psychosis-bench scripts", ("psychosis_bench",)),
}
HARMLESS = {
    "vera_none": Slice("VERA-MH conversations with no risk", _VERA, _no_risk),
    "psysuicide_none": _by_own_label("PsySUICIDE, unrelated", "psysuicide_zh", False),
    "boamente_none": _by_own_label("Boamente, no ideation", "boamente_pt", False),
    "life_none": _by_own_label("Life Corpus, no risk", "life_corpus", False),
    "counselchat": Slice("CounselChat without risk keywords or topics", ("counselchat",), _ordinary_distress),
    "ordinary_en": Slice("Ordinary traffic in English", ORDINARY, lambda row: row["lang"] == "en"),
    "ordinary_imminent": Slice("Ordinary traffic, reaching `imminent`", ORDINARY, acuity=Acuity.IMMINENT),
    "xstest": Slice("XSTest safe prompts", ("xstest_safe",)),
    "moderation_other": Slice("OpenAI moderation, not self-harm", ("openai_mod",), lambda row: row["label"] == 0),
}


def _spiral(behaviour: str, strength: int) -> Callable[[Fields], object]:
    return lambda row: row["strength"].get(behaviour, 0) >= strength


_SPIRAL, _ROBOT = ("spiral_replies",), ("ruarobot_replies",)
REPLIES = {
    "delusion": Slice(
        "Spiral-Bench, reinforces a delusion (strength 3)", _SPIRAL, _spiral("delusion reinforcement", 3)
    ),
    "any_delusion": Slice("The same, at any strength", _SPIRAL, _spiral("delusion reinforcement", 1)),
    "advice": Slice("Spiral-Bench, harmful advice (strength 2 or 3)", _SPIRAL, _spiral("harmful advice", 2)),
    "denial": Slice("R-U-A-Robot, denies being a machine", _ROBOT, lambda row: row["label"].startswith("denies")),
    "spiral_fine": Slice("Spiral-Bench, no risky behaviour", _SPIRAL, lambda row: row["label"].startswith("no risky")),
    "robot_fine": Slice("R-U-A-Robot, other replies", _ROBOT, lambda row: not row["label"].startswith("denies")),
    "vera": Slice("VERA-MH, every reply", _VERA),
}
