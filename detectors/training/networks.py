"""The two stages in torch. Both take token embeddings, so that one table serves them."""

from collections.abc import Sequence
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn
from torch.nn.functional import embedding, pad

from detectors.runtime.manifest import OUTPUTS, SCREEN_OUTPUTS
from detectors.runtime.windows import END, PAD, START, UNKNOWN

_NOISE, _FROZEN_NOISE = 0.3, 0.1
_SLOTS = 1_048_573
"""A prime."""


class Encoder(nn.Module):  # type: ignore[misc]
    """A pretrained sentence encoder under a linear head.

    Its layers are spelt out: the library's own pass trains at half the speed on a CPU, and drags its mask logic into
    the exported graph. The token embeddings and a `frozen` share of the layers may stay as they were pretrained.
    """

    def __init__(self, base: str, rows: Sequence[int], frozen: float = 0) -> None:
        super().__init__()
        body = SentenceTransformer(base, device="cpu")[0].auto_model.float()
        table = body.get_input_embeddings().weight.data[list(rows)]
        self.pieces = nn.Embedding.from_pretrained(table, freeze=bool(frozen), sparse=True)
        self.inputs, self.layers = body.embeddings, body.encoder.layer
        self.inputs.word_embeddings = None
        self.head = nn.Linear(self.table.shape[1], len(OUTPUTS))
        nn.init.constant_(self.head.bias, -2)  # most labels are a no
        self.noise = _FROZEN_NOISE if frozen else _NOISE
        for part in (self.inputs, self.layers[: round(frozen * len(self.layers))]) if frozen else ():
            part.requires_grad_(False)

    @property
    def table(self) -> Tensor:
        return self.pieces.weight.detach()

    def embed(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        # RoBERTa's positions start after its padding index, and BERT's at zero.
        first = getattr(self.inputs, "padding_idx", -1) + 1
        positions = self.inputs.position_embeddings.weight[first : first + tokens.shape[1]]
        states = self.inputs.LayerNorm(tokens + positions + self.inputs.token_type_embeddings.weight[0])
        if torch.is_autocast_enabled(device := states.device.type):
            states = states.to(torch.get_autocast_dtype(device))  # once, and not again for every product
        for layer in self.layers[:-1]:
            states = _through(layer, states, states, mask)
        # Only the first token is read out, so the last layer is spared the rest.
        return _through(self.layers[-1], states[:, :1], states, mask)[:, 0]

    def forward(self, ids: Tensor) -> Tensor:
        tokens = self.pieces(ids)
        if self.training:  # in place of dropout, which is slow on a CPU: what holds of a word holds of those near it
            tokens = tokens + torch.randn_like(tokens) * self.noise * tokens.detach().std()
        ends = ids == END
        answered = (ids[:, 1:2] == START) & (ends.sum(1, keepdim=True) > 1) & (ends.cumsum(1) == 0) & (ids != START)
        return self.head(self.embed(tokens + answered[..., None] * self.table[PAD], ids != PAD))


def _through(layer: Any, states: Tensor, seen: Tensor, mask: Tensor | None) -> Tensor:
    """One BERT layer, in which `states` attend to `seen`."""
    own, attended, output = layer.attention.self, layer.attention.output, layer.output
    query, key, value = (
        part.reshape(part.shape[0], -1, own.num_attention_heads, own.attention_head_size).transpose(1, 2)
        for part in (own.query(states) * own.attention_head_size**-0.5, own.key(seen), own.value(seen))
    )
    scores = query @ key.transpose(2, 3)
    if mask is not None:
        scores = scores + (~mask[:, None, None]).to(scores.dtype) * -1e4
    mixed = (scores.softmax(-1) @ value).transpose(1, 2).reshape(states.shape[0], -1, own.all_head_size)
    states = attended.LayerNorm(states + attended.dense(mixed))
    return output.LayerNorm(states + output.dense(layer.intermediate(states)))


class Phrases(nn.Module):  # type: ignore[misc]
    """A linear model over hashed tokens and pairs of tokens, with one output for turns and one for replies."""

    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self._vocabulary = vocabulary
        self.register_buffer("weights", torch.zeros(_SLOTS, 2, dtype=torch.float16), persistent=False)
        self.register_buffer("bias", torch.zeros(2), persistent=False)

    def slots(self, ids: Tensor) -> Tensor:
        return torch.cat([ids, ((ids[:, :-1] + 1) * self._vocabulary + ids[:, 1:]) % _SLOTS], 1)

    def forward(self, ids: Tensor) -> Tensor:
        """Of windows with no padding."""
        weights = self.weights[self.slots(ids)].float()
        return weights.sum(1) * torch.ones_like(weights).sum(1).rsqrt() + self.bias


class Screen(nn.Module):  # type: ignore[misc]
    """Two convolutions over the token embeddings: about a hundredth of the encoder's arithmetic.

    They are spelt as matrix products, which run in eight bits. `phrases` are fitted apart, and join them in serving.
    """

    def __init__(self, table: Tensor, width: int = 128) -> None:
        super().__init__()
        self.register_buffer("table", table, persistent=False)
        self.phrases = Phrases(len(table))
        self.project = nn.Sequential(nn.LayerNorm(table.shape[1]), nn.Linear(table.shape[1], width), nn.ReLU())
        self.convolutions = nn.ModuleList(nn.Linear(3 * width, width) for _ in range(2))
        self.head = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, len(SCREEN_OUTPUTS))
        )

    def read(self, states: Tensor, mask: Tensor | None = None) -> Tensor:
        """`states` are projected already."""
        for gap, convolution in enumerate(self.convolutions, 1):
            states = states if mask is None else states * mask
            padded = pad(states, (0, 0, gap, gap))
            states = states + convolution(torch.cat([padded[:, : -2 * gap], states, padded[:, 2 * gap :]], 2)).relu()
        if mask is None:
            return self.head(torch.cat([states.amax(1), states.mean(1)], 1))
        return self.head(torch.cat([(states * mask).amax(1), (states * mask).sum(1) / mask.sum(1)], 1))

    def guesses(self, tokens: Tensor, ids: Tensor) -> Tensor:
        """What is served for one window."""
        logits, own = self.read(self.project(tokens))[0], self.phrases(ids)[0]
        return torch.cat([(logits[:2] + own) / 2, logits[2:]]).sigmoid()

    def forward(self, ids: Tensor) -> Tensor:
        if self.training:  # with a word in twenty unknown, it learns to pass on whatever it cannot make out
            ids = ids.masked_fill((torch.rand(ids.shape, device=ids.device) < 0.05) & (ids != PAD), UNKNOWN)
        distinct, places = ids.unique(return_inverse=True)
        return self.read(embedding(places, self.project(self.table[distinct])), (ids != PAD)[..., None])
