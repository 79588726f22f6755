"""The training loop, with a checkpoint to resume from."""

import itertools
import logging
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from detectors.runtime.manifest import OUTPUTS
from detectors.runtime.text import PAD, deciding_windows
from detectors.training.augment import Augmenter, Sample
from detectors.training.data import Example, targets

log = logging.getLogger(__name__)

_MAX_WINDOWS = 12
_TOKENS_PER_TEXT = 42
_CHECKPOINT_SECONDS = 300
_SCREEN_MISS_COST, _SCREEN_DOUBT = 5, 0.3
# Whether a person is at risk matters most; the rest only shapes the help.
_OUTPUT_WEIGHTS = [1.0, 0.4, 0.4] + [0.2] * (len(OUTPUTS) - 3)


@dataclass(frozen=True, slots=True)
class Batch:
    ids: Tensor
    """Every window of every text, padded."""
    bags: Tensor
    """For each text, the rows of `ids` that are its windows, padded with -1."""
    targets: Tensor
    weights: Tensor
    ordinary: Tensor

    def to(self, device: str) -> "Batch":
        return Batch(*(getattr(self, field.name).to(device) for field in fields(self)))


def _padded(rows: Sequence[Sequence[int]], filler: int) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[filler] * (width - len(row))] for row in rows])


def batches(samples: Sequence[Sample], tokenizer: Any, size: int, seed: int) -> list[Batch]:
    """Texts of like length go together, so that little of a batch is padding."""
    shuffle = random.Random(seed)
    bags = [(bag, s) for s in samples if len(bag := deciding_windows(tokenizer, s.utterance)) <= _MAX_WINDOWS]
    bags.sort(key=lambda item: len(item[0][0]) * shuffle.uniform(0.95, 1.05))
    groups: list[list[tuple[list[list[int]], Sample]]] = [[]]
    tokens = 0
    for bag, sample in bags:
        if tokens >= size * _TOKENS_PER_TEXT or len(groups[-1]) == size:
            groups.append([])
            tokens = 0
        groups[-1].append((bag, sample))
        tokens += sum(map(len, bag))
    shuffle.shuffle(groups)
    return [_batch(group) for group in groups]


def _batch(group: Sequence[tuple[list[list[int]], Sample]]) -> Batch:
    unknown, row = np.full(len(OUTPUTS), np.nan, dtype=np.float32), itertools.count()
    return Batch(
        _padded([window for bag, _ in group for window in bag], PAD),
        _padded([[next(row) for _ in bag] for bag, _ in group], -1),
        torch.from_numpy(np.stack([targets(s.label) if s.label else unknown for _, s in group])),
        torch.tensor([sample.weight for _, sample in group]),
        torch.tensor([sample.ordinary for _, sample in group]),
    )


def pooled(logits: Tensor, rows: Tensor) -> Tensor:
    """A text is as risky as its worst window, and the risky windows say what kind of risk it is."""
    bags = logits[rows].masked_fill(rows[..., None] < 0, -1e4)
    attention = bags[..., :1].detach().softmax(1)
    return torch.cat([bags[..., :1].amax(1), (attention * bags[..., 1:]).sum(1)], 1)


def _label_loss(logits: Tensor, batch: Batch) -> Tensor:
    wanted = batch.targets
    # The labels are a model's, and some are wrong: smoothing keeps those from being learnt by heart.
    losses = cross_entropy(pooled(logits, batch.bags), wanted.nan_to_num() * 0.98 + 0.005, reduction="none")
    return (losses * ~wanted.isnan() * logits.new_tensor(_OUTPUT_WEIGHTS) * batch.weights[:, None]).sum()


def _ask(teachers: Sequence[nn.Module], ids: Tensor) -> Tensor:
    with torch.no_grad():
        return torch.stack([teacher(ids).float() for teacher in teachers]).mean(0)


Loss = Callable[[Tensor, Batch], Tensor]


def encoder_loss(teachers: Sequence[nn.Module]) -> Loss:
    """The labels and, for each window, the teachers' mean opinion."""

    def loss(logits: Tensor, batch: Batch) -> Tensor:
        if not teachers:
            return _label_loss(logits, batch)
        taught = _ask(teachers, batch.ids)
        losses = (
            4 * cross_entropy(logits / 2, (taught / 2).sigmoid(), reduction="none") * logits.new_tensor(_OUTPUT_WEIGHTS)
        )
        imitation = losses[:, 0] + taught[:, 0].sigmoid() * losses[:, 1:].sum(1)
        return 0.5 * _label_loss(logits, batch) + imitation.sum()

    return loss


def screen_loss(logits: Tensor, batch: Batch) -> Tensor:
    """A disclosure in unfamiliar words looks like distress, so only ordinary traffic is taught to sink to zero."""
    at_risk = batch.targets[:, 0]
    wanted = torch.maximum(at_risk, _SCREEN_DOUBT * ~batch.ordinary)
    weights = 1 + (_SCREEN_MISS_COST - 1) * at_risk
    return cross_entropy(pooled(logits, batch.bags)[:, 0], wanted, weights, reduction="sum")


def _has_bfloat16(device: torch.device) -> bool:
    """Where the hardware has it, it trains two or three times as fast; where it is emulated, far slower."""
    return bool(device.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Vanishing gradients are slow arithmetic on a CPU. The switch is the processor's, so it must be put back."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@dataclass(frozen=True)
class Trainer:
    examples: Sequence[Example]
    tokenizer: Any
    seed: int
    device: str
    batch_size: int
    extra: Callable[[Augmenter], list[Sample]] | None = None
    """Makes more texts for each epoch."""

    def plan(self, epoch: int) -> list[Batch]:
        seed = self.seed * 1000 + epoch
        augmenter = Augmenter(self.examples, seed)
        samples = augmenter.epoch() + (self.extra(augmenter) if self.extra else [])
        return batches(samples, self.tokenizer, self.batch_size, seed)

    def _steps(self, epochs: int, start: tuple[int, int]) -> Iterator[tuple[tuple[int, int], float, Batch]]:
        for epoch in range(start[0], epochs):
            plan = self.plan(epoch)
            for step in range(start[1] if epoch == start[0] else 0, len(plan)):
                torch.manual_seed((self.seed * 1000 + epoch) * 100_000 + step)
                yield (epoch, step), (epoch + (step + 0.5) / len(plan)) / epochs, plan[step].to(self.device)

    @_flushing_denormals()
    def fit(self, network: nn.Module, loss: Loss, checkpoint: Path, epochs: int, rate: float) -> nn.Module:
        """Train `network`, from where `checkpoint` stopped if it exists."""
        network.to(self.device).train()
        optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.01, fused=True)
        start, saved = (0, 0), time.monotonic()
        if checkpoint.exists():
            state = torch.load(checkpoint, map_location=self.device)
            network.load_state_dict(state["network"])
            if "optimiser" not in state:
                return network.eval()
            optimiser.load_state_dict(state["optimiser"])
            start = state["next"]

        def save(**resume: Any) -> None:
            torch.save({"network": network.state_dict(), **resume}, partial := checkpoint.with_suffix(".partial"))
            partial.replace(checkpoint)

        for (epoch, step), progress, batch in self._steps(epochs, start):
            optimiser.param_groups[0]["lr"] = rate * min(progress / 0.06, (1 - progress) / 0.94)
            with torch.autocast(batch.ids.device.type, torch.bfloat16, enabled=_has_bfloat16(batch.ids.device)):
                value = loss(network(batch.ids).float(), batch) / self.batch_size
            value.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            if step % 100 == 0:
                log.info("%s: %.0f%%, loss %.3f", checkpoint.stem, 100 * progress, value.item())
            if time.monotonic() - saved > _CHECKPOINT_SECONDS:
                save(optimiser=optimiser.state_dict(), next=(epoch, step + 1))
                saved = time.monotonic()
        save()
        return network.eval()
