"""Boosting ferns: look-up tables of log odds, as the non-parametric scores of three stages."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rtdet.kernels import FERN_BLOCK, FERN_DEPTH, _learn
from rtdet.models.cells import Arrays
from rtdet.training.pool import Floats, Pool, Samples, sigmoid

_LEAVES = 1 << FERN_DEPTH
_SCALE = 1 / 100
_NEVER = -1e6
_UNIT = 1 << 14
"""Of the fixed-point slopes: their sum over the drawn samples must fit 31 bits."""
_MOST_FEATURES = 1024


@dataclass(frozen=True)
class Pace:
    drawn: int
    """Samples on which a block's tests are chosen."""
    tries: int
    """Tests tried at each depth."""
    rate: float
    damping: float
    """As a share of an average leaf's weight."""
    negative_share: float


class Ferns:
    def __init__(self, features: NDArray[np.int64], zero: int) -> None:
        """Tests compare two of the bytes `features` of a sample, or one with the byte `zero`."""
        self._features, self._zero = features, zero
        self.tests = np.empty((0, FERN_DEPTH, 3), np.int16)
        self.tables = np.empty((0, _LEAVES), np.int8)
        self.floors = np.empty(0, np.float32)

    def arrays(self, name: str) -> Arrays:
        parts = {"tests": self.tests, "tables": self.tables, "floors": self.floors, "scale": np.array(_SCALE, np.float32)}
        return {f"{name}_{part}": array for part, array in parts.items()}

    def block_scores(self, samples: Samples) -> Floats:
        """The running score of each sample (rows) after each block (columns)."""
        return _learn.fern_totals(samples, self.tests, self.tables) * np.float32(_SCALE)

    def scores(self, samples: Samples) -> Floats:
        return self.block_scores(samples)[:, -1] if len(self.tests) else np.zeros(len(samples), np.float32)

    def add_block(self, pool: Pool, weights: Floats, pace: Pace, random: np.random.Generator) -> None:
        """Tests are chosen on a draw from the pool, and tables fitted to all of it. Updates `pool.scores`."""
        tests = self._choose_tests(pool, weights, pace, random)
        tables = []
        for leaves in _learn.fern_leaves(pool.samples, tests):
            table = _fit_table(leaves, pool.signs, weights * sigmoid(-pool.signs * pool.scores), pace)
            pool.scores += (table * np.float32(_SCALE)).take(leaves)
            tables.append(table)
        self.tests, self.tables = np.concatenate([self.tests, tests]), np.concatenate([self.tables, tables])
        self.floors = np.append(self.floors, np.float32(_NEVER))

    def _choose_tests(self, pool: Pool, weights: Floats, pace: Pace, random: np.random.Generator) -> NDArray[np.int16]:
        pulls = sigmoid(-pool.signs * pool.scores)
        ends = np.cumsum(weights * pulls, dtype=np.float64)
        drawn = np.searchsorted(ends, (np.arange(pace.drawn) + random.random()) * ends[-1] / pace.drawn)
        rows, counts = np.unique(np.minimum(drawn, len(ends) - 1), return_counts=True)
        features = np.append(np.sort(random.permutation(self._features)[:_MOST_FEATURES]), self._zero)
        grower = _learn.FernGrower(_learn.gather_columns(pool.samples, rows, features), random.integers(1 << 62))
        signs, scores, shares = pool.signs[rows], pool.scores[rows], counts / pulls[rows]
        block = np.empty((FERN_BLOCK, FERN_DEPTH, 3), np.int16)
        for tests in block:
            masses = shares * sigmoid(-signs * scores)
            fixed = (masses * (_UNIT * pace.drawn / masses.sum())).astype(np.int64)
            slopes = (fixed * signs.astype(np.int64) << 32) + fixed
            tests[:], leaves = grower.grow(slopes, pace.damping * _UNIT * pace.drawn / _LEAVES, pace.tries)
            tests[:, :2] = features[tests[:, :2]]
            scores += (_fit_table(leaves, signs, masses, pace) * np.float32(_SCALE)).take(leaves)
        return block

    def set_floors(self, running: Floats, share: float) -> None:
        """Let `share` of the samples pass, and stop the others at the first block that tells them from those.

        `running` is `block_scores` plus the credit that the stage gives.
        """
        if len(running) and len(self.floors):
            last = np.quantile(running[:, -1], 1 - min(share, 1))
            self.floors = np.quantile(running[running[:, -1] >= last], 0.02, axis=0).astype(np.float32)
            self.floors[-1] = last


def _fit_table(leaves: NDArray[np.uint8], signs: Floats, masses: NDArray[np.floating], pace: Pace) -> NDArray[np.int8]:
    """A gentle step: each leaf's mean sign, weighted by the size of the gradient."""
    negative, positive = np.bincount(leaves + (signs > 0) * np.uint8(_LEAVES), masses, 2 * _LEAVES).reshape(2, -1)
    total = positive + negative
    steps = pace.rate * (positive - negative) / (total + pace.damping * total.mean() + 1e-30)
    return np.rint(steps / _SCALE).clip(-127, 127).astype(np.int8)
