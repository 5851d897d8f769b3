"""The pictures that training keeps apart, and a model's accuracy on them."""

import numpy as np

from rtdet.datasets import Picture
from rtdet.detector.detector import Detector
from rtdet.evaluation.trial import try_on
from rtdet.models.model import Model

_FEWEST_TO_HOLD_OUT_FROM = 20
_MOST_HELD_OUT = 150


def hold_out(pictures: list[Picture], share: float, random: np.random.Generator) -> list[Picture]:
    """That share of the pictures with objects, and of those without."""
    held_out = []
    for labelled in (True, False):
        group = [picture for picture in pictures if bool(len(picture.boxes)) == labelled]
        if len(group) >= _FEWEST_TO_HOLD_OUT_FROM:
            count = min(round(share * len(group)), _MOST_HELD_OUT)
            held_out += [group[index] for index in np.sort(random.permutation(len(group))[:count])]
    return held_out


def measure(model: Model, held_out: list[Picture]) -> dict[str, float]:
    if not any(len(picture.boxes) for picture in held_out):
        return {}
    curve = try_on(Detector(model, threshold=0), held_out).curve()
    return {"ap": round(float(curve.ap), 3), "objects": int(curve.objects), "pictures": int(curve.pictures)}
