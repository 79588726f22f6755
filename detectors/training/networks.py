"""The two stages in torch. Both take token embeddings, so that one frozen table serves them."""

from collections.abc import Sequence

import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn

from detectors.manifest import OUTPUTS
from detectors.text import PAD


class Encoder(nn.Module):  # type: ignore[misc]
    """A pretrained sentence encoder, mean-pooled, under a linear head."""

    def __init__(self, base: str, rows: Sequence[int]) -> None:
        super().__init__()
        self.body = SentenceTransformer(base, device="cpu")[0].auto_model.float()
        # Frozen, so that pieces which training never saw stay in step with those it did.
        self.register_buffer("table", self.body.get_input_embeddings().weight.data[list(rows)], persistent=False)
        self.body.embeddings.word_embeddings = self.body.pooler = None
        self.head = nn.Linear(self.table.shape[1], len(OUTPUTS))

    def embed(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        states = self.body(inputs_embeds=tokens, attention_mask=mask).last_hidden_state
        return states.mean(1) if mask is None else (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def forward(self, ids: Tensor) -> Tensor:
        return self.head(self.embed(self.table[ids], ids != PAD))


class Screen(nn.Module):  # type: ignore[misc]
    """Two convolutions over the token embeddings: about a hundredth of the encoder's arithmetic."""

    def __init__(self, table: Tensor, width: int = 128) -> None:
        super().__init__()
        self.register_buffer("table", table, persistent=False)
        self.project = nn.Sequential(
            nn.LayerNorm(table.shape[1]), nn.Dropout(0.1), nn.Linear(table.shape[1], width), nn.ReLU()
        )
        self.convolutions = nn.ModuleList(nn.Conv1d(width, width, 3, padding=gap, dilation=gap) for gap in (1, 2))
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))

    def read(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        keep = torch.ones_like(tokens[:, None, :, 0]) if mask is None else mask[:, None, :]
        states = self.project(tokens).transpose(1, 2) * keep
        for convolution in self.convolutions:
            states = states + convolution(states).relu() * keep
        return self.head(torch.cat([states.amax(2), states.sum(2) / keep.sum(2)], 1))

    def forward(self, ids: Tensor) -> Tensor:
        return self.read(self.table[ids], ids != PAD)
