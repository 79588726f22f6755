"""The whole recipe: prune the vocabulary, fit the teachers, the encoder and the first stage, export, calibrate."""

import hashlib
import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from sentencepiece import SentencePieceProcessor
from transformers.utils import cached_file

from detectors.errors import InputError
from detectors.training import data
from detectors.training.augment import Augmenter
from detectors.training.calibrate import calibrate
from detectors.training.export import export
from detectors.training.fit import Trainer, encoder_loss, screen_loss
from detectors.training.networks import Encoder, Screen
from detectors.training.vocabulary import prune

log = logging.getLogger(__name__)

_TOKENIZER_FILE = "sentencepiece.bpe.model"
_TYPICAL_EXAMPLES = 500


@dataclass(frozen=True)
class Recipe:
    """Every encoder must be a BERT or RoBERTa with XLM-R's vocabulary."""

    base: str = "ibm-granite/granite-embedding-107m-multilingual"
    teachers: tuple[str, ...] = ()
    public: Path | None = None
    epochs: int = 3
    teacher_epochs: int = 3
    screen_epochs: int = 4
    batch_size: int = 64
    vocabulary: int = 100_000
    seed: int = 0

    def run(self, out: Path, work: Path, device: str = "cpu") -> None:
        fit, validation = data.split(self.public)
        if self.public and all(example.source == "corpus" for example in fit):
            raise InputError(f"{self.public} holds none of the public sets, such as rmhd_27subs.jsonl")
        self.train(fit, validation, out, work, device)

    def train(
        self, fit: Sequence[data.Example], validation: Sequence[data.Example], out: Path, work: Path, device: str
    ) -> None:
        log.info("%d examples to fit on, %d to validate on", len(fit), len(validation))
        self._claim(work, fit)
        try:
            source = Path(cached_file(self.base, _TOKENIZER_FILE))
        except OSError:
            raise InputError(
                f"cannot get {_TOKENIZER_FILE} of {self.base}: name a model with XLM-R's vocabulary"
            ) from None
        tokenizer, rows = prune(source, (example.utterance.text for example in fit), self.vocabulary)
        trainer = Trainer(fit, SentencePieceProcessor(model_proto=tokenizer), self.seed, device, self.batch_size)
        encoder, screen = self.fit(trainer, rows, work)
        out.mkdir(parents=True, exist_ok=True)
        few = replace(trainer, examples=random.Random(self.seed).sample(fit, min(len(fit), _TYPICAL_EXAMPLES)))
        export(encoder, screen, tokenizer, [batch.ids for batch in few.plan(0)], out)
        sources = [self.base, *self.teachers, *sorted({example.source for example in fit})]
        calibrate(out, validation, "turnguard", sources, self.seed).seal(out)

    def fit(self, trainer: Trainer, rows: list[int], work: Path) -> tuple[Encoder, Screen]:
        teachers = [self.teacher(trainer, rows, work, index) for index in range(len(self.teachers))]
        torch.manual_seed(self.seed)
        encoder = Encoder(self.base, rows)
        taught = replace(trainer, extra=Augmenter.improvised if teachers else None)
        taught.fit(encoder, encoder_loss(teachers), work / "encoder.pt", self.epochs, rate=2e-4)
        # A short, gentle pass teaches it where a disclosure ends, once it knows what one is.
        some = random.Random(self.seed).sample(trainer.examples, len(trainer.examples) // 4)
        replace(trainer, examples=some, extra=Augmenter.after_disclosures).fit(
            encoder, encoder_loss([]), work / "follow-ups.pt", 1, rate=4e-5
        )
        torch.manual_seed(self.seed)
        screen = Screen(encoder.table)
        replace(trainer, extra=Augmenter.everyday).fit(
            screen, screen_loss, work / "screen.pt", self.screen_epochs, rate=3e-3
        )
        return encoder, screen

    def teacher(self, trainer: Trainer, rows: list[int], work: Path, index: int) -> Encoder:
        torch.manual_seed(self.seed + index)
        teacher = Encoder(self.teachers[index], rows)
        rate = 5e-5 * (768 / teacher.table.shape[1]) ** 3  # wider networks diverge sooner
        trainer.fit(teacher, encoder_loss([]), work / f"teacher-{index}.pt", self.teacher_epochs, rate)
        return teacher

    def _claim(self, work: Path, fit: Sequence[data.Example]) -> None:
        """Resume only a run of the same recipe on the same data."""
        work.mkdir(parents=True, exist_ok=True)
        stamp, mark = work / "recipe.sha256", hashlib.sha256(repr((self, fit)).encode()).hexdigest()
        if stamp.exists() and stamp.read_text() != mark:
            raise InputError(f"{work} holds checkpoints of another recipe or other data: choose another --work")
        stamp.write_text(mark)
