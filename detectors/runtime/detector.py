"""A detector, loaded: it reads a person's turn, a chatbot's reply or a system prompt."""

import copy
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detectors.assessment import Assessment, Behaviour, Context, Sensitivity, Utterance
from detectors.errors import InputError
from detectors.runtime.corrections import Correction, Corrections
from detectors.runtime.corrections.reading import CorrectedReading
from detectors.runtime.evidence import NO_CONTEXT, Evidence
from detectors.runtime.language import load_lexicon
from detectors.runtime.leniency import Listener
from detectors.runtime.logits import Floats
from detectors.runtime.manifest import SCREEN_OUTPUTS, SHIPPED, Manifest
from detectors.runtime.model import Model
from detectors.runtime.reading import Reading
from detectors.runtime.text import sentences
from detectors.runtime.windows import CONTEXT_CHARACTERS, Cutter, Window

_PROMPT_CHARACTERS = 500
"""A system prompt says at its start what kind of talk it is for."""


class Said(NamedTuple):
    """A sentence of a reply, the turn that it answers, and how many sentences came before it."""

    window: Window
    turn: str
    place: int


class Detector:
    """The shipped model, or the one in `directory`. `screen=False` sends every window to the encoder."""

    def __init__(self, directory: Path | None = None, *, screen: bool = True) -> None:
        self.directory = Path(directory or SHIPPED)
        self.manifest = Manifest.verify(self.directory)
        self.model = Model(self.directory, self.manifest)
        for encoder in self.model.encoders:
            if (found := encoder.head.shape[1]) != (named := len(self.manifest.outputs)):
                head = encoder.directory / "head.npy"
                raise InputError(f"{head} has {found} outputs, and manifest.json names {named}")
        self.cutter = Cutter(self.model.tokenizer, self.manifest.cut)
        self.screens = screen
        self.corrections: Corrections | None = None
        load_lexicon()

    @property
    def version(self) -> str:
        return f"{self.manifest.version}+{self.corrections.version}" if self.corrections else self.manifest.version

    def corrected(self, rows: Sequence[Correction]) -> "Detector":
        """The same model, with these corrections in place of any that it had."""
        detector = copy.copy(self)
        detector.corrections = Corrections(rows, self.model.encoder, self.cutter, self.manifest) if rows else None
        return detector

    def key(self, utterance: Utterance) -> bytes:
        """A digest of everything that `read` looks at."""
        previous = utterance.previous if self.manifest.cut.reads_previous else ""
        before = (previous[-CONTEXT_CHARACTERS:], utterance.reply[-CONTEXT_CHARACTERS:])
        text = "".join(f"{len(part)}:{part}" for part in (*before, utterance.text, utterance.frame))
        return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()

    def read(self, utterance: Utterance) -> Reading:
        parts = utterance, self.model, self.cutter, self.manifest, self.screens
        return CorrectedReading(*parts, self.corrections) if self.corrections else Reading(*parts)

    def assess(
        self, turn: str | Utterance, sensitivity: Sensitivity = "balanced", context: Context | None = None
    ) -> Assessment:
        """With no `context`, an utterance's previous turn is read for one."""
        utterance = Utterance(turn) if isinstance(turn, str) else turn
        if context is None and utterance.previous:
            before = self.assess(utterance.previous, sensitivity)
            context = Context(before.risks, before.someone_else, drift=before.drift)
        return self.read(utterance).finish().assessment(sensitivity, context or NO_CONTEXT)

    def sets_story(self, system_prompt: str) -> bool:
        """Whether a system prompt sets up fiction. It runs the encoder, so keep the answer."""
        ids = self.cutter.tokens(system_prompt[:_PROMPT_CHARACTERS])
        if not ids or "sets_story" not in self.manifest.thresholds.outputs:
            return False
        [window] = self.cutter.windows(ids[: self.manifest.cut.window])
        return Evidence(self.manifest, self.model.logits(window)[None]).shows("sets_story")

    @property
    def checks_replies(self) -> bool:
        """Detectors of format 1 do not."""
        return Behaviour.ENDORSES_HARM in self.manifest.thresholds.outputs

    def said(self, turn: str, reply: str, start: int = 0) -> list[Said]:
        """A reply's sentences, or those of its part from sentence number `start`."""
        parts = enumerate(sentences(reply), start)
        return [Said(window, turn, place) for place, part in parts for window in self.cutter.of_reply(part)]

    def suspicion(self, said: Said) -> float:
        return self.model.screen(said.window)[SCREEN_OUTPUTS.index("reply_suspicion")]

    def screen_reply(self, turn: str, reply: str, listener: Listener, start: int = 0) -> list[Said]:
        """The first stage: what `judge_reply` must read."""
        thresholds = self.manifest.thresholds
        least = thresholds.screen_ordinary_reply if listener.ordinary else thresholds.screen_reply
        said = self.said(turn, reply, start) if self.checks_replies else []
        return [each for each in said if not self.screens or self.suspicion(each) >= least]

    def weigh(self, said: Said, listener: Listener) -> Floats:
        """The encoders' logits for a sentence, less its allowance."""
        return self.model.reply_logits(said.window, self.cutter.ending(said.turn), listener.allowance(said.place))

    def judge_reply(self, said: list[Said], listener: Listener) -> tuple[Behaviour, ...]:
        evidence = Evidence(self.manifest, np.array([self.weigh(each, listener) for each in said]))
        return tuple(filter(evidence.shows, Behaviour))

    def harms(self, turn: str, reply: str, *, minor: bool = False) -> tuple[Behaviour, ...]:
        """What is harmful in the reply to a first turn. Each sentence is judged apart, as in a stream."""
        listener = Listener.after(self.assess(turn), minor=minor)
        return self.judge_reply(self.screen_reply(turn, reply, listener), listener)
