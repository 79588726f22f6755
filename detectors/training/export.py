"""Writes trained networks as the files that serving reads: ONNX and plain arrays."""

import copy
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from detectors.training.networks import Encoder, Screen

_COARSE_STEPS = 15
"""For a table that was not trained. It rounds by less than training's noise, and takes half the room in a wheel."""


class _Embedding(nn.Module):  # type: ignore[misc]
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, tokens: Tensor) -> Tensor:
        return self.encoder.embed(tokens)


class _Suspicion(nn.Module):  # type: ignore[misc]
    def __init__(self, screen: Screen) -> None:
        super().__init__()
        self.screen = screen

    def forward(self, tokens: Tensor, ids: Tensor) -> Tensor:
        return self.screen.guesses(tokens, ids)


class _Divide(nn.Module):  # type: ignore[misc]
    def __init__(self, divisors: Tensor) -> None:
        super().__init__()
        self.register_buffer("factors", 1 / divisors)

    def forward(self, states: Tensor) -> Tensor:
        return states * self.factors


@torch.no_grad()  # type: ignore[untyped-decorator]
def _levelled(encoder: Encoder, typical: Iterable[Tensor]) -> Encoder:
    """The same function, made fit for eight bits.

    A few channels enter each feed-forward layer fifty times larger than the rest, and would leave those only a few
    steps of the scale. Dividing them down, and multiplying their weights up, halves the rounding error.
    """
    encoder = copy.deepcopy(encoder)
    encoder.eval()
    peaks: dict[nn.Module, list[Tensor]] = defaultdict(list)
    hooks = [
        layer.intermediate.dense.register_forward_pre_hook(
            lambda dense, inputs: peaks[dense].append(inputs[0].abs().amax((0, 1)))
        )
        for layer in encoder.layers
    ]
    for ids in typical:
        encoder(ids)
    for layer, hook in zip(encoder.layers, hooks, strict=True):
        hook.remove()
        dense = layer.intermediate.dense
        divisors = torch.stack(peaks[dense]).amax(0).sqrt()
        dense.weight *= divisors
        layer.intermediate.dense = nn.Sequential(_Divide(divisors), dense)
    return encoder


def _to_onnx(network: nn.Module, path: Path, **example: Tensor) -> None:
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(example.values()),
            full := Path(scratch, path.name),
            input_names=list(example),
            dynamic_axes={name: {1: "length"} for name in example},
            opset_version=17,
            dynamo=False,
        )
        # Seven-bit weights cannot overflow on processors without VNNI, so that all of them give the same scores.
        quantize_dynamic(full, path, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8)


def export_screen(screen: Screen, out: Path) -> None:
    _to_onnx(_Suspicion(screen.cpu()), out / "screen.onnx", tokens=screen.table[None, :8], ids=torch.arange(8)[None])


def export_encoder(encoder: Encoder, typical: Iterable[Tensor], out: Path) -> None:
    """`typical` holds a few batches of token ids."""
    out.mkdir(parents=True, exist_ok=True)
    table = encoder.cpu().table.numpy()
    steps = 127 if encoder.pieces.weight.requires_grad else _COARSE_STEPS
    scales = np.abs(table).max(axis=1, keepdims=True).clip(1e-8) / steps
    np.save(out / "embeddings.npy", np.round(table / scales).astype(np.int8))
    np.save(out / "scales.npy", scales.astype(np.float32))
    np.save(out / "head.npy", torch.cat([encoder.head.weight.T, encoder.head.bias[None]]).detach().numpy())
    _to_onnx(_Embedding(_levelled(encoder, typical)), out / "encoder.onnx", tokens=encoder.table[None, :8])
