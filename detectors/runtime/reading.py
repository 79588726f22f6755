"""Reads a turn in small steps, so that a caller can share the CPU between turns and stop at a deadline."""

import heapq
from dataclasses import dataclass, field

import numpy as np

from detectors.assessment import Assessment, Context, Risk, Sensitivity, Utterance
from detectors.runtime.evidence import NO_CONTEXT, Evidence
from detectors.runtime.language import LANGUAGES, PASSAGE, Guess, guess
from detectors.runtime.logits import Floats
from detectors.runtime.manifest import SCREEN_OUTPUTS, Manifest
from detectors.runtime.model import Model
from detectors.runtime.text import SENTENCE_END
from detectors.runtime.windows import Cutter, Window

MAX_CHARACTERS = 200_000
"""Past this, a turn's start and end are read and its middle is counted as unscored."""
_CHUNK = 4_000
_OVERLAP = 300
"""A chunk reaches at least this far into the next, and on to the end of a sentence if one is near."""
_WINDOWS_KEPT = 4
"""For each output. The evidence of a long text need hold only the windows that could decide."""


def _edge(text: str, position: int) -> int:
    """The first end of a sentence soon after `position`, so that none is cut in two."""
    end = SENTENCE_END.search(text, position, position + _OVERLAP) if position else None
    return end.end() if end else min(position, len(text))


def _chunks(text: str) -> tuple[list[str], int]:
    """The chunks to read, and how many characters they leave out."""
    starts = range(0, max(1, len(text) - _OVERLAP), _CHUNK)
    half = MAX_CHARACTERS // _CHUNK // 2 + 1
    kept = [*starts[:half], *starts[half:][-half:]]
    chunks = [text[_edge(text, start) : _edge(text, start + _CHUNK + _OVERLAP)] for start in kept]
    return chunks, (len(starts) - len(kept)) * _CHUNK


def _passages(chunk: str) -> list[str]:
    """Of equal length, so that no last scrap is taken for another language."""
    size = -(-len(chunk) // (len(chunk) // PASSAGE + 1)) or 1
    return [chunk[start : start + size] for start in range(0, len(chunk), size)]


@dataclass(frozen=True, slots=True, order=True)
class _Suspect:
    """A window that the first stage could not clear."""

    calm: float
    """The least first, in a heap."""
    window: Window = field(compare=False)
    characters: int = field(compare=False)
    risk: Risk | None = field(compare=False)
    """Set if the first stage would alarm by itself."""
    in_frame: bool = field(compare=False)


def alarm(guesses: list[float]) -> float:
    return guesses[SCREEN_OUTPUTS.index("alarm") if len(guesses) > 1 else 0]


class Reading:
    """One turn being read: `screen` until nothing is `unscreened`, then `encode` until no `suspects` are left.

    The newest words are screened first. `evidence` may be taken at any point, also while another thread is in a step.
    """

    def __init__(self, utterance: Utterance, model: Model, cutter: Cutter, manifest: Manifest, screens: bool) -> None:
        self._utterance, self._model, self._cutter, self._manifest = utterance, model, cutter, manifest
        self._screens = screens
        self.unscreened, self._skipped = _chunks(utterance.text)
        frame, skipped = _chunks(utterance.frame) if utterance.frame else ([], 0)
        self.unscreened[:0], self._frame_chunks, self._skipped = frame, len(frame), self._skipped + skipped
        self.suspects: list[_Suspect] = []
        self._encoded: list[tuple[Floats, Guess]] = []
        self._seen: set[tuple[int, ...]] = set()
        self._standing_out: list[tuple[float, Window]] = []
        self._windows = 0
        self._language = Guess()
        self._unheard = False

    @property
    def suspicion(self) -> float:
        return -self.suspects[0].calm if self.suspects else 0.0

    @property
    def encoded(self) -> int:
        return len(self._encoded)

    @property
    def _in_frame(self) -> bool:
        return len(self.unscreened) <= self._frame_chunks

    def screen(self) -> None:
        """Cut one chunk into windows and keep those that the first stage cannot clear."""
        chunk, cutter = self.unscreened[-1], self._cutter
        ids = cutter.tokens(chunk)
        cut = cutter.windows(ids) if ids else []
        clear = self._listen(chunk)
        for window in cut:
            self._consider(window, self._model.screen(window), len(chunk) // len(cut), clear)
        # A template must not raise the bar for the few words inside it.
        self._windows += 0 if self._in_frame and self._frame_chunks == 1 else len(cut)
        for window in cutter.sentences(chunk, ids):
            if alarm(guesses := self._model.screen(window)) >= self._manifest.thresholds.stands_out:
                self._consider(window, guesses, 0, clear)
                self._standing_out = heapq.nlargest(_WINDOWS_KEPT, [*self._standing_out, (alarm(guesses), window)])
        whole = len(chunk) == len(self._utterance.text) and not self._in_frame
        if whole and (answer := cutter.in_context(self._utterance, ids)):
            if clear and not self.suspects:
                clear = max(clear, self._manifest.thresholds.screen_answer)
            self._consider(answer, self._model.screen(answer), len(chunk), clear)
        self.unscreened.pop()

    def _listen(self, chunk: str) -> float:
        """Note the chunk's languages, and return the suspicion below which the first stage may clear its windows."""
        heard, thresholds = self._manifest.screen_languages, self._manifest.thresholds
        limits = []
        for passage in reversed(_passages(chunk)):
            found = guess(passage)
            self._unheard |= found.is_outside(heard or LANGUAGES) and not self._in_frame
            if (language := found.language) or found.telling:
                self._language = self._language if self._language.tags or self._in_frame else found
                limits.append(thresholds.screen_for(language) if language and language in heard else 0.0)
        return min(limits, default=0.0) if self._screens else 0.0

    def _consider(self, window: Window, guesses: list[float], characters: int, clear: float) -> None:
        thresholds = self._manifest.thresholds
        if guesses[0] < clear or tuple(window) in self._seen:
            return
        self._seen.add(tuple(window))
        likely = dict(zip(SCREEN_OUTPUTS, guesses, strict=False))
        risk = max(Risk, key=lambda risk: likely.get(risk, 0)) if alarm(guesses) >= thresholds.alarm else None
        heapq.heappush(self.suspects, _Suspect(-alarm(guesses), window, characters, risk, self._in_frame))

    def encode(self) -> None:
        """Run the encoder on the most alarming window left."""
        suspect = self.suspects[0]
        self._encoded.append((self._model.logits(suspect.window), self._language_of(suspect)))
        heapq.heappop(self.suspects)

    def _language_of(self, suspect: _Suspect) -> Guess:
        """A disclosure may stand beside pasted text in another language, so its own sentence decides."""
        held = (sentence for _, sentence in self._standing_out if set(sentence) <= set(suspect.window))
        sentence = None if suspect.in_frame else next(held, None)
        if sentence and len((own := guess(self._cutter.tokenizer.decode(sentence))).tags) == 1:
            return own
        apart = len(self._language.tags) != 1 if suspect.in_frame else self._windows > 1
        return guess(self._cutter.tokenizer.decode(suspect.window)) if apart else self._language

    def finish(self) -> "Reading":
        while self.unscreened:
            self.screen()
        while self.suspects:
            self.encode()
        return self

    @property
    def evidence(self) -> Evidence:
        """What has been read so far."""
        unscreened, suspects, encoded = list(self.unscreened), list(self.suspects), list(self._encoded)
        unread = self._skipped + sum(map(len, unscreened)) + sum(suspect.characters for suspect in suspects)
        logits = np.array([logits for logits, _ in encoded], np.float32).reshape(-1, len(self._manifest.outputs))
        kept = np.arange(len(logits))
        if len(kept) > _WINDOWS_KEPT:
            kept = np.unique(np.argsort(-logits, axis=0)[:_WINDOWS_KEPT])
        return Evidence(
            self._manifest,
            logits[kept],
            tuple(encoded[row][1] for row in kept),
            self._windows,
            self._language,
            self._unheard,
            min(len(self._utterance.text), unread),
            suspects[0].risk if suspects else None,
        )

    def assessment(self, sensitivity: Sensitivity = "balanced", context: Context = NO_CONTEXT) -> Assessment:
        return self.evidence.assessment(sensitivity, context)
