"""Box regression: from a sample's cells to the move that puts its box on the object."""

import numpy as np

from rtdet.models.cells import Arrays
from rtdet.training.descent import Adam
from rtdet.training.layout import Boxes, centres, sides
from rtdet.training.pool import Floats, Samples

_BATCH = 64
_ROBUST_BEYOND = 0.08


def moves_between(boxes: Boxes, targets: Boxes) -> Floats:
    """What the kernel `regress` would have to give."""
    size, wanted = sides(boxes), sides(targets)
    return np.concatenate([(centres(targets) - centres(boxes)) / size, 2 * (wanted - size) / (wanted + size)], axis=1)


def regressor_arrays(name: str, weights: Floats, mean: Floats, offset: Floats) -> Arrays:
    """Of `weights @ (sample - mean) + offset`."""
    scale = np.maximum(np.abs(weights).max(axis=1), 1e-9) / np.float32(127)
    rounded = np.rint(weights / scale[:, None])
    bias = offset - scale * (rounded @ mean)
    return {f"{name}_weights": rounded.astype(np.int8), f"{name}_scale": scale, f"{name}_bias": bias}


def no_regressor(name: str, width: int) -> Arrays:
    return regressor_arrays(name, np.zeros((4, width), np.float32), np.zeros(width, np.float32), np.zeros(4, np.float32))


def fit_regressor(
    name: str, samples: Samples, moves: Floats, steps: int, decay: float, random: np.random.Generator, rate: float = 0.004
) -> Arrays:
    """Huber's loss, as some boxes are drawn oddly."""
    if not len(samples):
        return no_regressor(name, samples.shape[1])
    mean, offset = samples.mean(axis=0, dtype=np.float32), np.median(moves, axis=0)
    weights = np.zeros((4, samples.shape[1]), np.float32)
    descent = Adam(weights, rate / samples.shape[1] ** 0.75, steps)
    for rows in random.integers(len(samples), size=(steps, _BATCH)):
        batch = samples[rows] - mean
        errors = np.clip(batch @ weights.T + offset - moves[rows], -_ROBUST_BEYOND, _ROBUST_BEYOND)
        descent.step(errors.T @ batch / _BATCH + decay * weights)
    return regressor_arrays(name, weights, mean, offset)
