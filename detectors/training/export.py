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
    """The encoder for one unpadded window, spelt out: a traced library model drags its mask logic into the graph."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.inputs, self.layers = encoder.body.embeddings, encoder.body.encoder.layer
        self.heads = encoder.body.config.num_attention_heads
        # RoBERTa's positions start after its padding index, and BERT's at zero.
        self.first = getattr(self.inputs, "padding_idx", -1) + 1

    def forward(self, tokens: Tensor) -> Tensor:
        positions = self.inputs.position_embeddings.weight[self.first : self.first + tokens.shape[1]]
        states = self.inputs.LayerNorm(tokens + positions + self.inputs.token_type_embeddings.weight[0])
        for layer in self.layers:
            own = layer.attention.self
            query, key, value = (
                project(states).reshape(-1, self.heads, own.attention_head_size).transpose(0, 1)
                for project in (own.query, own.key, own.value)
            )
            attended = (query @ key.transpose(1, 2) * own.attention_head_size**-0.5).softmax(-1) @ value
            states = layer.attention.output(attended.transpose(0, 1).reshape(1, -1, own.all_head_size), states)
            states = layer.output(layer.intermediate(states), states)
        return states.mean(1)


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
