"""What a frame gives back."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Effort:
    """How hard a frame was searched."""

    step: int = 1
    """Integration step of the boundary integrals, in pixels; 1 is exact."""
    particles: int = 0
    """Particles for each hypothesis."""
    hypotheses: int = 0
    """Hypotheses that were checked."""
    searched: float = 1.0
    """Share of all places and scales that the vote covered."""
    given_up: tuple[str, ...] = ()
    """What the budget cost, from "step", "particles", "hypotheses" and "search"."""


@dataclass(slots=True, eq=False)
class Detections:
    """The objects in one frame as parallel arrays, most confident first."""

    xyxy: NDArray[np.float32]
    confidence: NDArray[np.float32]
    class_id: NDArray[np.int64]
    labels: list[str]
    parts: list[NDArray[np.float32]]
    """For each detection, a row of x, y and score for each part."""
    tracker_id: NDArray[np.int64] | None = None
    timings: dict[str, float] = field(default_factory=dict)
    """Milliseconds: "pyramid", "sketch", "vote", "topdown", "fan" and "total"."""
    effort: Effort = Effort()

    def __post_init__(self) -> None:
        count = len(self.confidence)
        if self.xyxy.shape != (count, 4) or not count == len(self.class_id) == len(self.labels) == len(self.parts):
            raise ValueError("the arrays of a result must have one row for each detection")

    def __len__(self) -> int:
        return len(self.confidence)
