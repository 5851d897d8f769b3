import numpy as np
import pytest

import rtdet


def every_pair(score, ax, ay):
    y, x = np.indices(score.shape).reshape(2, -1)
    return score.ravel() - ax * np.subtract.outer(x, x) ** 2 - ay * np.subtract.outer(y, y) ** 2


@pytest.mark.parametrize("seed", range(60))
def test_equals_brute_force(seed):
    random = np.random.default_rng(seed)
    score = random.normal(0, 5, (5, 5) if seed % 2 else random.integers(1, 24, 2)).astype(np.float32)
    score[random.random(score.shape) < random.choice([0, 0, 0.5, 0.95])] = -np.inf
    ax, ay = random.choice([0, 0.01, 0.5, 3, 100], 2)
    out, source = rtdet.distance_transform(score, ax, ay)
    pairs = every_pair(score, ax, ay)
    np.testing.assert_allclose(out.ravel(), pairs.max(1), rtol=1e-5, atol=1e-4)
    np.testing.assert_allclose(pairs[np.arange(score.size), source.ravel()], pairs.max(1), rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize(
    ("score", "spring", "cause"),
    [([1, 2], 1, "2-D"), (np.empty((0, 3)), 1, "empty"), ([[np.nan]], 1, "NaN"), ([[1]], -1, "at least 0")],
)
def test_bad_input_names_its_cause(score, spring, cause):
    with pytest.raises(rtdet.RtdetError, match=cause):
        rtdet.distance_transform(score, spring)
