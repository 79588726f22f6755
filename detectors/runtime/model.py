"""The networks, run one window at a time with onnxruntime."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sentencepiece import SentencePieceProcessor

from detectors.assessment import Behaviour
from detectors.runtime.logits import Floats
from detectors.runtime.manifest import CHANGES, DECIDING, DEEP, Blend, Manifest
from detectors.runtime.windows import END, PAD, Window, answering, is_reply

DEAD_ZONE = 1.5
"""A linear change that moves a team's rows far moves every other text a little. Up to this many logits are ignored."""

# ONNX Runtime reports its use to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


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


class Encoder:
    """Token embeddings, which are mapped and so paged in only as they are used, the layers, and a linear head."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.head: Floats = np.load(directory / "head.npy")
        self._table = np.asarray(np.load(directory / "embeddings.npy", mmap_mode="r"))
        self._scales = np.load(directory / "scales.npy")
        self._layers = _session(directory / "encoder.onnx")

    def tokens(self, ids: np.ndarray) -> Floats:
        tokens: Floats = self._table.take(ids, axis=0) * self._scales.take(ids, axis=0)
        return tokens

    def embed(self, window: Sequence[int]) -> Floats:
        tokens = self.tokens(np.asarray([window]))
        if is_reply(window) and window.count(END) > 1:
            # The embedding of PAD, which serving has no other use for, marks the person's words beside the chatbot's.
            tokens[0, 2 : window.index(END)] += self._table[PAD] * self._scales[PAD]
        embedding: Floats = self._layers.run(None, {"tokens": tokens})[0][0]
        return embedding

    def judge(self, embedding: Floats) -> Floats:
        logits: Floats = embedding @ self.head[:-1] + self.head[-1]
        return logits

    def logits(self, window: Sequence[int]) -> Floats:
        return self.judge(self.embed(window))


class Model:
    """The first stage, the encoder whose token embeddings it shares, and perhaps a deep one for what is in doubt."""

    def __init__(self, directory: Path, manifest: Manifest) -> None:
        self.tokenizer = SentencePieceProcessor(model_file=str(directory / "tokenizer.model"))
        self._screen = _session(directory / "screen.onnx")
        self._screen_inputs = [each.name for each in self._screen.get_inputs()]
        self.encoder = Encoder(directory)
        self.deep = Encoder(directory / DEEP) if manifest.deep else None
        shape = (0, len(self.encoder.head), len(manifest.outputs))
        self.changes: Floats = np.load(directory / CHANGES) if manifest.adapted else np.zeros(shape, np.float32)
        """A linear head for each time that an operator has adapted it."""
        blend = manifest.deep or Blend(shares={}, doubt=0)
        self._deep_shares = np.array([blend.shares.get(name, 0) for name in manifest.outputs], np.float32)
        self._doubt, self._reply_doubt = blend.doubt, blend.reply_doubt
        self._deciding = [manifest.columns[name] for name in DECIDING if name in manifest.columns]
        self._behaviours = [manifest.columns[name] for name in Behaviour if name in manifest.columns]

    @property
    def encoders(self) -> list[Encoder]:
        return [self.encoder, self.deep] if self.deep else [self.encoder]

    def screen(self, window: Sequence[int]) -> list[float]:
        """The first stage's guesses at what the encoders would find in this window."""
        ids = np.array([window], np.int64)
        inputs = {"tokens": self.encoder.tokens(ids), "ids": ids}
        guesses: list[float] = self._screen.run(None, {name: inputs[name] for name in self._screen_inputs})[0].tolist()
        return guesses

    def logits(self, window: Window) -> Floats:
        logits = self.encoder.judge(embedding := self.encoder.embed(window))
        if self.deep and logits[self._deciding].max() >= self._doubt:
            logits += self._deep_shares * (self.deep.logits(window) - logits)
        for head in self.changes:
            change = embedding @ head[:-1] + head[-1]
            logits += change - change.clip(-DEAD_ZONE, DEAD_ZONE)
        return logits

    def reply_logits(self, window: Window, turn: Sequence[int], allowance: Floats) -> Floats:
        """Only the deep encoder is shown the `turn` that a reply answers: the other would hear nothing else."""
        logits = self.encoder.logits(window)
        if self.deep and (logits - allowance)[self._behaviours].max() >= self._reply_doubt:
            logits += self._deep_shares * (self.deep.logits(answering(turn, window)) - logits)
        return logits - allowance
