"""Samples as padded tensors."""

import itertools
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor

from detectors.runtime.leniency import leniency
from detectors.runtime.manifest import OUTPUTS
from detectors.runtime.windows import PAD, Cutter, Window
from detectors.training.samples import Sample

_MAX_WINDOWS = 6
_TOKENS_PER_TEXT = 32

_Bags = tuple[Sample, list[list[Window]]]
"""A sample's windows, and its twin's if it has one."""


@dataclass(frozen=True, slots=True)
class Batch:
    ids: Tensor
    """Every window of every text, padded."""
    bags: Tensor
    """For each text, the rows of `ids` that are its windows, padded with -1."""
    targets: Tensor
    """NaN where the label says nothing."""
    weights: Tensor
    leniency: Tensor
    ordinary: Tensor
    twins: Tensor
    """The texts that retype the one before them."""

    def to(self, device: str) -> "Batch":
        return Batch(*(getattr(self, field.name).to(device) for field in fields(self)))


def _padded(rows: Sequence[Sequence[int]], filler: int) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[filler] * (width - len(row))] for row in rows])


def _bags(sample: Sample, cutter: Cutter) -> _Bags:
    typed = (sample, replace(sample, utterance=sample.twin)) if sample.twin else (sample,)
    return sample, [each.windows(cutter) for each in typed]


def batches(samples: Sequence[Sample], cutter: Cutter, size: int, seed: int) -> list[Batch]:
    """Texts of like length go together, so that little of a batch is padding."""
    shuffle = random.Random(seed)
    cut = (_bags(sample, cutter) for sample in samples)
    usable = [(sample, bags) for sample, bags in cut if all(0 < len(bag) <= _MAX_WINDOWS for bag in bags)]
    usable.sort(key=lambda item: max(len(w) for bag in item[1] for w in bag) * shuffle.uniform(0.97, 1.03))
    groups: list[list[_Bags]] = [[]]
    tokens = 0
    for sample, bags in usable:
        if tokens >= size * _TOKENS_PER_TEXT or len(groups[-1]) >= size:
            groups.append([])
            tokens = 0
        groups[-1].append((sample, bags))
        tokens += sum(len(window) for bag in bags for window in bag)
    shuffle.shuffle(groups)
    return [_batch(group) for group in groups]


def _batch(group: Sequence[_Bags]) -> Batch:
    texts = [(sample, bag, index) for sample, bags in group for index, bag in enumerate(bags)]
    row = itertools.count()
    return Batch(
        _padded([window for _, bag, _ in texts for window in bag], PAD),
        _padded([[next(row) for _ in bag] for _, bag, _ in texts], -1),
        torch.tensor([[float(sample.targets.get(name, math.nan)) for name in OUTPUTS] for sample, _, _ in texts]),
        torch.tensor([0.7 if sample.twin else 1.0 for sample, _, _ in texts]),
        torch.tensor([leniency(sample.concern) for sample, _, _ in texts]),
        torch.tensor([sample.ordinary for sample, _, _ in texts]),
        torch.tensor([position for position, (_, _, index) in enumerate(texts) if index], dtype=torch.long),
    )
