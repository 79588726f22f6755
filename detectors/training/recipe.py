"""The whole recipe: prune the vocabulary, fit the teachers, the encoders and the first stage, export, calibrate."""

import hashlib
import logging
import random
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from sentencepiece import SentencePieceProcessor
from transformers.utils import cached_file

from detectors.errors import InputError
from detectors.runtime.detector import Detector
from detectors.runtime.manifest import DEEP, OUTPUTS
from detectors.runtime.windows import Cut, Cutter
from detectors.training import data, resume
from detectors.training.calibrate import Calibrator
from detectors.training.difficulty import graded, with_concerns
from detectors.training.examples import Dataset
from detectors.training.export import export_encoder, export_screen
from detectors.training.fit import Trainer
from detectors.training.losses import label_loss, screen_loss, taught_by
from detectors.training.networks import Encoder, Screen
from detectors.training.phrases import fit_phrases
from detectors.training.vocabulary import prune

log = logging.getLogger(__name__)

CUT = Cut(words_only=True, reads_previous=False, window=94, overlap=24, context=32, long=40)
_TOKENIZER_FILE = "sentencepiece.bpe.model"
_TYPICAL_BATCHES = 20
_FROZEN = 1 / 3
"""Of the deep encoder's layers. It trains a quarter faster, and keeps what its base knows of rarer languages."""
_SHARES = {
    **{"corpus": 1.3, "corpus/tidy": 0.3, "public": 0.7, "talk": 0.1, "ordinary": 0.08, "corpus/reply": 2.5},
    **{"after an answer": 0.03, "as a reply": 0.0, "with its turn": 0.0, "everyday/reply": 0.25},
    **{"guardian_synth": 0.15, "mlc_v05_ssh": 0.2, "rmhd_27subs": 0.35, "spiral_replies/reply": 0.8},
    **{"psysuicide_zh": 1.5, "boamente_pt": 1.5, "dialoguesafety_zh_replies/reply": 0.4},
}
"""The part of each source or kind of example that an epoch takes. Real rows at risk are always taken."""
_DEEP_SHARES = _SHARES | {"with its turn": 0.88, "rmhd_27subs": 0.8}
"""Some replies are shown alone, since a turn such as "ok" tells nothing."""
_SCREEN_SHARES = {
    **{"talk": 0.6, "ordinary": 0.8, "corpus/tidy": 0.6, "rmhd_27subs": 0.6, "guardian_synth": 0.3},
    **{"corpus/reply": 2.0, "everyday/reply": 4.0, "after an answer": 0.35, "as a reply": 0.3, "with its turn": 0.0},
}
"""The first stage is cheap to train, and ordinary traffic is what it is there to clear."""


@dataclass(frozen=True)
class Recipe:
    """Every encoder must be a BERT or RoBERTa with XLM-R's vocabulary."""

    base: str = "ibm-granite/granite-embedding-107m-multilingual"
    deep_base: str | None = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    start: Path | None = None
    """A detector made from these bases, to go on from."""
    teachers: tuple[str, ...] = ()
    public: Path | None = None
    epochs: int = 3
    teacher_epochs: int = 3
    screen_epochs: int = 3
    batch_size: int = 64
    vocabulary: int = 120_000
    seed: int = 0

    def run(self, out: Path, work: Path, device: str = "cpu") -> None:
        fit, validation = data.split(self.public)
        if self.public and all(example.source.startswith("corpus") for example in fit.turns):
            raise InputError(f"{self.public} holds none of the public sets, such as rmhd_27subs.jsonl")
        self.train(fit, validation, out, work, device)

    def train(self, fit: Dataset, validation: Dataset, out: Path, work: Path, device: str) -> None:
        log.info("%d turns and %d replies to fit on", len(fit.turns), len(fit.replies))
        self._claim(work, fit)
        try:
            source = Path(cached_file(self.base, _TOKENIZER_FILE))
        except OSError:
            raise InputError(
                f"cannot get {_TOKENIZER_FILE} of {self.base}: name a model with XLM-R's vocabulary"
            ) from None
        texts = [*(turn.utterance.text for turn in fit.turns), *(reply.text for reply in fit.replies)]
        tokenizer, rows = prune(source, texts, self.vocabulary)
        cutter = Cutter(SentencePieceProcessor(model_proto=tokenizer), CUT)
        trainer = Trainer(with_concerns(fit, Detector()), _SHARES, cutter, self.seed, device, self.batch_size)
        encoders, screen = self.fit(trainer, rows, work)
        few = replace(fit, turns=random.Random(self.seed).sample(fit.turns, min(len(fit.turns), 2000)))
        typical = [batch.ids for batch in replace(trainer, data=few).plan(0)[:_TYPICAL_BATCHES]]
        for encoder, folder in zip(encoders, (out, out / DEEP), strict=False):
            export_encoder(encoder, typical, folder)
        export_screen(screen, out)
        (out / "tokenizer.model").write_bytes(tokenizer)
        bases = filter(None, (self.base, self.deep_base, *self.teachers))
        sources = [*bases, *sorted({example.source for example in (*fit.turns, *fit.replies)})]
        Calibrator(out, CUT, validation, sources, self.seed, deep=bool(self.deep_base)).run().seal(out)

    def fit(self, trainer: Trainer, rows: list[int], work: Path) -> tuple[list[Encoder], Screen]:
        teachers = [self.teacher(trainer, rows, work, index) for index in range(len(self.teachers))]
        torch.manual_seed(self.seed)
        encoders = [Encoder(self.base, rows)]
        if self.deep_base:
            encoders.append(Encoder(self.deep_base, rows, _FROZEN))
        lessons = trainer.data
        if self.start:
            start = Detector(self.start)
            for encoder, served in zip(encoders, start.model.encoders, strict=False):
                resume.load(start, served, encoder, trainer.cutter.tokenizer)
            if start.manifest.outputs == OUTPUTS:
                lessons = graded(lessons, start, work / "errors.json")
        for encoder, name, shares in zip(encoders, ("encoder.pt", "deep.pt"), (_SHARES, _DEEP_SHARES), strict=False):
            own = replace(trainer, data=lessons, shares=shares)
            own.fit(encoder, taught_by(teachers), work / name, self.epochs, rate=1.6e-4)
        torch.manual_seed(self.seed)
        screen = Screen(encoders[0].table)
        own = replace(trainer, shares=_SCREEN_SHARES, batch_size=2 * self.batch_size)
        own.fit(screen, screen_loss, work / "screen.pt", self.screen_epochs, rate=3e-3)
        fit_phrases(screen.cpu().phrases, [*own.plan(0), *own.plan(1)])
        return encoders, screen

    def teacher(self, trainer: Trainer, rows: list[int], work: Path, index: int) -> Encoder:
        torch.manual_seed(self.seed + index)
        teacher = Encoder(self.teachers[index], rows)
        rate = 5e-5 * (768 / teacher.table.shape[1]) ** 3  # wider networks diverge sooner
        trainer.fit(teacher, label_loss, work / f"teacher-{index}.pt", self.teacher_epochs, rate)
        return teacher

    def _claim(self, work: Path, fit: Dataset) -> None:
        """Resume only a run of the same recipe on the same data."""
        work.mkdir(parents=True, exist_ok=True)
        stamp, mark = work / "recipe.sha256", hashlib.sha256(repr((self, fit)).encode()).hexdigest()
        if stamp.exists() and stamp.read_text() != mark:
            raise InputError(f"{work} holds checkpoints of another recipe or other data: choose another --work")
        stamp.write_text(mark)
