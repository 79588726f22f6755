"""The networks, run one window at a time with onnxruntime."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

Floats = NDArray[np.floating[Any]]

# ONNX Runtime reports its use to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def sigmoid(logits: Any) -> Any:
    return 0.5 * (1 + np.tanh(0.5 * logits))


def _session(path: Path) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows has a channel of its own
    options = onnxruntime.SessionOptions()
    # One thread a window: the caller's own threads use more cores, with none of a pool's spinning.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    # Outside the arena, weights that have been repacked are given back.
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class Model:
    """Both stages read one table of token embeddings, which is mapped and so paged in only as it is used."""

    def __init__(self, directory: Path) -> None:
        self.tokenizer = SentencePieceProcessor(model_file=str(directory / "tokenizer.model"))
        self.head: Floats = np.load(directory / "head.npy")
        self._table = np.asarray(np.load(directory / "embeddings.npy", mmap_mode="r"))
        self._scales = np.load(directory / "scales.npy")
        self._screen = _session(directory / "screen.onnx")
        self._encoder = _session(directory / "encoder.onnx")

    def screen(self, window: Sequence[int]) -> list[float]:
        """The first stage's guesses at what the encoder would find in this window."""
        guesses: list[float] = self._screen.run(None, self._inputs(window))[0].tolist()
        return guesses

    def embed(self, window: Sequence[int]) -> Floats:
        embedding: Floats = self._encoder.run(None, self._inputs(window))[0][0]
        return embedding

    def logits(self, window: Sequence[int]) -> Floats:
        logits: Floats = self.embed(window) @ self.head[:-1] + self.head[-1]
        return logits

    def _inputs(self, window: Sequence[int]) -> dict[str, Floats]:
        ids = np.asarray([window])
        tokens = self._table.take(ids, axis=0).astype(np.float32)
        tokens *= self._scales.take(ids, axis=0)
        return {"tokens": tokens}
