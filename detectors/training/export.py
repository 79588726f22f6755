"""Writes trained networks as the files that serving reads: ONNX and plain arrays."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from detectors.training.networks import Encoder, Screen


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

    def forward(self, tokens: Tensor) -> Tensor:
        return self.screen.read(tokens)[0].sigmoid()


def _to_onnx(network: nn.Module, example: Tensor, path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (example,),
            path,
            input_names=["tokens"],
            dynamic_axes={"tokens": {1: "length"}},
            opset_version=17,
            dynamo=False,
        )


def export(encoder: Encoder, screen: Screen, tokenizer: bytes, out: Path) -> None:
    encoder, screen = encoder.cpu(), screen.cpu()
    (out / "tokenizer.model").write_bytes(tokenizer)
    table = encoder.table.numpy()
    scales = np.abs(table).max(axis=1, keepdims=True).clip(1e-8) / 127
    np.save(out / "embeddings.npy", np.round(table / scales).astype(np.int8))
    np.save(out / "scales.npy", scales.astype(np.float32))
    np.save(out / "head.npy", torch.cat([encoder.head.weight.T, encoder.head.bias[None]]).detach().numpy())
    example = encoder.table[None, :8]
    _to_onnx(_Suspicion(screen), example, out / "screen.onnx")
    with tempfile.TemporaryDirectory() as scratch:
        _to_onnx(_Embedding(encoder), example, full := Path(scratch, "encoder.onnx"))
        # Seven-bit weights cannot overflow on processors without VNNI, so that all of them give the same scores.
        quantize_dynamic(
            full, out / "encoder.onnx", ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
        )
