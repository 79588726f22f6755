"""What each stage is taught."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import smooth_l1_loss

from detectors.assessment import Behaviour, Risk
from detectors.runtime.manifest import AFTER_DISCLOSURE, ALONE, DECIDING, FLAGS, OUTPUTS, SIGNALS
from detectors.training.batches import Batch

Loss = Callable[[Tensor, Batch], Tensor]

_SCREEN_MISS_COST = 5
_HARD_TARGETS, _HARD_WEIGHTS = (0.3, 0.0), (1.0, 0.25)
"""For a harmless turn and a fine reply that are not ordinary, which the first stage need not clear."""
_CONSISTENCY = 0.08
# Whether a person is at risk matters most; the rest only shapes the help.
_WEIGHT: dict[str, float] = {
    **dict.fromkeys((*ALONE, *AFTER_DISCLOSURE, *SIGNALS), 0.4),
    **dict.fromkeys(Behaviour, 0.8),
    **{"at_risk": 1.0, "at_risk_in_story": 0.3, "sets_story": 1.0},
}
WEIGHTS = [_WEIGHT.get(name, 0.2) for name in OUTPUTS]
_GIVEN_RISK = [name in (*ALONE[1:], *AFTER_DISCLOSURE[1:], *Risk, *FLAGS) for name in OUTPUTS]


def _columns(names: Iterable[str]) -> list[int]:
    return [OUTPUTS.index(name) for name in names]


def _bagged(logits: Tensor, batch: Batch) -> Tensor:
    return logits[batch.bags].masked_fill(batch.bags[..., None] < 0, -1e4)


def _pooled(logits: Tensor, batch: Batch) -> Tensor:
    """A text is as risky as its worst window, and the risky windows say what kind of risk it is."""
    bags = _bagged(logits, batch)
    attended = (bags[..., :1].detach().softmax(1) * bags).sum(1)
    return torch.where(logits.new_tensor(_GIVEN_RISK).bool(), attended, bags.amax(1)) - batch.leniency


def label_loss(logits: Tensor, batch: Batch) -> Tensor:
    pooled, known = _pooled(logits, batch), ~batch.targets.isnan() * logits.new_tensor(WEIGHTS)
    # The labels are a model's, and some are wrong: smoothing keeps those from being learnt by heart.
    wrong = cross_entropy(pooled, batch.targets.nan_to_num() * 0.985 + 0.002, reduction="none")
    # The plain text sets the mark, so that the twins cannot agree by both growing vague.
    apart = smooth_l1_loss(pooled[batch.twins], pooled[batch.twins - 1].detach(), reduction="none")
    return (wrong * known * batch.weights[:, None]).sum() + _CONSISTENCY * (apart * known[batch.twins]).sum()


def taught_by(teachers: Sequence[nn.Module]) -> Loss:
    """The labels and, for each window, the teachers' mean opinion."""

    def loss(logits: Tensor, batch: Batch) -> Tensor:
        with torch.no_grad():
            opinion = torch.stack([teacher(batch.ids).float() for teacher in teachers]).mean(0)
        apart = 4 * cross_entropy(_pooled(logits, batch) / 2, (_pooled(opinion, batch) / 2).sigmoid(), reduction="none")
        return 0.5 * label_loss(logits, batch) + (apart * ~batch.targets.isnan() * logits.new_tensor(WEIGHTS)).sum()

    return loss if teachers else label_loss


def worth_reading(targets: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """For turns and then replies: whether the encoder should find anything in each text, and whether that is known."""
    for names in (DECIDING, Behaviour):
        relevant = targets[:, _columns(names)]
        yield relevant.nan_to_num().amax(1), ~relevant.isnan().all(1)


def screen_loss(logits: Tensor, batch: Batch) -> Tensor:
    """A disclosure in unfamiliar words looks like distress, so only ordinary traffic is taught to sink to zero."""
    pooled, targets = _bagged(logits, batch).amax(1), batch.targets
    loss = logits.new_zeros(())
    for output, (found, known) in enumerate(worth_reading(targets)):
        hard = ~batch.ordinary & (found == 0)
        weights = known * (1 + (_SCREEN_MISS_COST - 1) * found) * torch.where(hard, _HARD_WEIGHTS[output], 1)
        doubt = hard * _HARD_TARGETS[output]
        loss = loss + cross_entropy(pooled[:, output], torch.maximum(found, doubt), weights, reduction="sum")
    verdict = targets[:, _columns((ALONE[0], *Risk))]
    weights = ~verdict.isnan() * logits.new_tensor([1.0, *[0.2] * len(Risk)])
    return loss + cross_entropy(pooled[:, -verdict.shape[1] :], verdict.nan_to_num(), weights, reduction="sum")
