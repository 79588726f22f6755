"""Reads a detector's files back into an encoder, so that training can go on from where it left off."""

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array
from sentencepiece import SentencePieceProcessor

from detectors.errors import InputError
from detectors.runtime import model
from detectors.runtime.detector import Detector
from detectors.training.networks import Encoder


@torch.no_grad()  # type: ignore[untyped-decorator]
def load(detector: Detector, served: model.Encoder, encoder: Encoder, tokenizer: SentencePieceProcessor) -> None:
    """`served` is one of the detector's encoders. Pieces and outputs that it lacks keep the values that they have."""
    graph = onnx.load(served.directory / "encoder.onnx").graph
    stored = {tensor.name: torch.from_numpy(to_array(tensor).astype(np.float32)) for tensor in graph.initializer}
    # A product's weights lose their name in the export, but keep their order.
    products = [node.input[1].removesuffix("_quantized") for node in graph.node if node.op_type == "MatMulInteger"]
    linears = [name for name, module in encoder.layers.named_modules() if isinstance(module, torch.nn.Linear)]
    if len(products) != len(linears) or len(served.head) - 1 != encoder.table.shape[1]:
        raise InputError(f"{served.directory} was not trained from this base: name its own with --base or --deep-base")
    for name, product in zip(linears, sorted(products, key=lambda name: int(name.rpartition("_")[2])), strict=True):
        levelling = stored.get(f"encoder.layers.{name}.0.factors", 1)
        weight = (stored[f"{product}_quantized"] * stored[f"{product}_scale"]).T * levelling
        stored[f"encoder.layers.{name}.weight"] = weight
    stored |= {name.replace("dense.1.", "dense."): values for name, values in stored.items()}
    for name, weights in encoder.named_parameters():
        weights.copy_(stored.get(f"encoder.{name}", weights))

    head = torch.from_numpy(served.head)
    encoder.head.weight[: head.shape[1]], encoder.head.bias[: head.shape[1]] = head[:-1].T, head[-1]
    table = np.load(served.directory / "embeddings.npy") * np.load(served.directory / "scales.npy")
    for row, values in enumerate(torch.from_numpy(table)):
        if not tokenizer.is_unknown(index := tokenizer.piece_to_id(detector.model.tokenizer.id_to_piece(row))):
            encoder.pieces.weight[index] = values
