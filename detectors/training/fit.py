"""The training loop, with a checkpoint to resume from."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from detectors.runtime.windows import Cutter
from detectors.training.augment import Augmenter
from detectors.training.batches import Batch, batches
from detectors.training.examples import Dataset
from detectors.training.losses import Loss
from detectors.training.networks import Encoder

log = logging.getLogger(__name__)

_CHECKPOINT_SECONDS = 300
_QUICKER = 8
"""How much faster than an encoder's layers its head learns, which is new, and each token, which is seldom seen."""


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
    data: Dataset
    shares: Mapping[str, float]
    cutter: Cutter
    seed: int
    device: str
    batch_size: int

    def plan(self, epoch: int) -> list[Batch]:
        seed = self.seed * 1000 + epoch
        plan = batches(Augmenter(self.data, seed, self.shares).epoch(), self.cutter, self.batch_size, seed)
        log.info("epoch %d: %d steps, %d tokens", epoch + 1, len(plan), sum(batch.ids.numel() for batch in plan))
        return plan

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
        quicker = [*network.pieces.parameters(), *network.head.parameters()] if isinstance(network, Encoder) else []
        dense = [own for own in network.parameters() if own.requires_grad and not any(own is q for q in quicker)]
        optimisers = {torch.optim.AdamW(dense, weight_decay=0.01, fused=True): rate}
        if quicker:
            pieces, *head = quicker
            optimisers[torch.optim.AdamW(head, weight_decay=0.01)] = _QUICKER * rate
            if pieces.requires_grad:
                optimisers[torch.optim.SparseAdam([pieces], eps=1e-6)] = _QUICKER * rate
        start, saved, recent = (0, 0), time.monotonic(), 0.0
        if checkpoint.exists():
            state = torch.load(checkpoint, map_location=self.device)
            network.load_state_dict(state["network"])
            if "optimisers" not in state:
                return network.eval()
            for optimiser, saved_state in zip(optimisers, state["optimisers"], strict=True):
                optimiser.load_state_dict(saved_state)
            start = state["next"]

        def save(**resume: Any) -> None:
            torch.save({"network": network.state_dict(), **resume}, partial := checkpoint.with_suffix(".partial"))
            partial.replace(checkpoint)

        for (epoch, step), progress, batch in self._steps(epochs, start):
            with torch.autocast(batch.ids.device.type, torch.bfloat16, enabled=_has_bfloat16(batch.ids.device)):
                value = loss(network(batch.ids).float(), batch) / self.batch_size
            value.backward()
            nn.utils.clip_grad_norm_(dense, 1.0)
            for optimiser, peak in optimisers.items():
                optimiser.param_groups[0]["lr"] = peak * min(progress / 0.04, (1 - progress) / 0.96)
                optimiser.step()
                optimiser.zero_grad()
            recent += 0.02 * (value.item() - recent)
            if step % 100 == 0:
                log.info("%s: %.0f%%, loss %.3f", checkpoint.stem, 100 * progress, recent)
            if time.monotonic() - saved > _CHECKPOINT_SECONDS:
                save(optimisers=[optimiser.state_dict() for optimiser in optimisers], next=(epoch, step + 1))
                saved = time.monotonic()
        save()
        return network.eval()
