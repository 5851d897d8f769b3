"""A bounded, weighted sample of everything that training has looked at, rich in what is still hard."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Samples = NDArray[np.uint8]

_LEAST_IMPORTANCE = 1e-4


def sigmoid(values: NDArray[np.floating]) -> Floats:
    return (1 / (1 + np.exp(np.clip(-values, -40, 40)))).astype(np.float32, copy=False)


class Pool:
    """Priority sampling (Duffield, Lund and Thorup) by the size of the logistic gradient, one class in each half.

    The weights undo the choice, so a fit to the pool is a fit to all that was offered.
    """

    def __init__(self, each: int, width: int, random: np.random.Generator) -> None:
        self.samples: Samples = np.zeros((2 * each, width), np.uint8)
        self.signs = np.repeat(np.array([-1, 1], np.float32), each)
        self.base = np.zeros(2 * each, np.float32)
        """The score that each sample had from earlier stages."""
        self.scores = np.zeros(2 * each, np.float32)
        self._halves = slice(0, each), slice(each, 2 * each)
        self._weights, self._importance, self._priority = np.zeros((3, 2 * each))
        self._bars, self._random = [0.0, 0.0], random

    def offer(self, positive: bool, samples: Samples, base: Floats, scores: Floats) -> None:
        half = self._halves[positive]
        importance = sigmoid(-scores if positive else scores) + _LEAST_IMPORTANCE
        priority = np.concatenate([self._priority[half], importance / (1 - self._random.random(len(scores)))])
        each = len(priority) - len(scores)
        order = np.argsort(priority, kind="stable")
        dropped, kept = order[: len(scores)], order[len(scores) :]
        self._bars[positive] = max(self._bars[positive], priority[dropped].max(initial=0))
        places, new = half.start + dropped[dropped < each], kept[kept >= each] - each
        self.samples[places], self.base[places], self.scores[places] = samples[new], base[new], scores[new]
        self._weights[places], self._importance[places], self._priority[places] = 1, importance[new], priority[new + each]

    def weights(self, negative_share: float) -> Floats:
        """Positives sum to 1 and negatives to `negative_share`. Empty places have 0."""
        weights = self._settled()
        for half, total in zip(self._halves, (negative_share, 1), strict=True):
            weights[half] *= total / max(weights[half].sum(), 1e-9)
        return weights.astype(np.float32)

    def age(self, factor: float) -> None:
        """Make room for new samples, by the present `scores`; the old ones count for less."""
        self._weights, self._bars = factor * self._settled(), [0.0, 0.0]
        self._importance = self._weights * (sigmoid(-self.signs * self.scores) + _LEAST_IMPORTANCE)
        self._priority = self._importance / (1 - self._random.random(len(self.signs)))

    def _settled(self) -> NDArray[np.float64]:
        bars = np.repeat(self._bars, len(self.signs) // 2)
        return self._weights * np.maximum(1, bars / np.maximum(self._importance, 1e-30))
