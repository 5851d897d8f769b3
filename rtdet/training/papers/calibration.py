"""From scores to the log odds of an object."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression


def log_odds_weights(scores: NDArray, is_object: NDArray[np.bool_]) -> NDArray[np.float32]:
    """A slope and an intercept. The slope is positive, so that confidence keeps the scores' order."""
    centre, unit = scores.mean(), scores.std() + 1e-6
    fitted = LogisticRegression().fit((scores[:, None] - centre) / unit, is_object)
    slope = max(fitted.coef_[0, 0], 0.01) / unit
    return np.array([slope, fitted.intercept_[0] - slope * centre], np.float32)
