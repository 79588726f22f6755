"""The first stage's weight for each token and pair of tokens. It errs on other texts than the convolutions do."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import csr_array, vstack
from sklearn.linear_model import LogisticRegression

from detectors.runtime.windows import PAD
from detectors.training.batches import Batch
from detectors.training.losses import worth_reading
from detectors.training.networks import Phrases

_HARD_NEGATIVE = 0.15
"""The weight of a harmless text that is not ordinary, which the first stage need not clear."""


def _counts(phrases: Phrases, batch: Batch) -> csr_array:
    """A row for each text: its windows' scaled counts, averaged."""
    present = batch.ids != PAD
    kept = torch.cat([present, present[:, 1:]], 1)
    windows = (batch.bags >= 0).sum(1)
    texts = torch.arange(len(windows)).repeat_interleave(windows)
    values = (kept.sum(1).rsqrt() / windows[texts])[:, None].expand_as(kept)
    places = texts[:, None].expand_as(kept)[kept].int().numpy(), phrases.slots(batch.ids)[kept].int().numpy()
    return csr_array((values[kept].numpy(), places), shape=(len(windows), len(phrases.weights)))


def fit_phrases(phrases: Phrases, plan: Sequence[Batch]) -> None:
    counts = vstack([_counts(phrases, batch) for batch in plan], format="csr")
    ordinary = torch.cat([batch.ordinary for batch in plan]).numpy()
    for output, (found, known) in enumerate(worth_reading(torch.cat([batch.targets for batch in plan]))):
        found, known = found.numpy() > 0, known.numpy()
        weights = np.where(found | ordinary, 1, _HARD_NEGATIVE)
        fitted = LogisticRegression(C=5, solver="liblinear", dual=True, tol=0.01, random_state=0)
        fitted.fit(counts[known], found[known], weights[known])
        phrases.weights[:, output] = torch.from_numpy(fitted.coef_[0])
        phrases.bias[output] = fitted.intercept_[0]
