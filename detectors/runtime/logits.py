"""The arrays that the networks give, and the way from a logit to a chance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def sigmoid(logits: Any) -> Any:
    return 0.5 * (1 + np.tanh(0.5 * logits))
