"""Labelled pictures, whatever format they came in."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Picture:
    """One picture. Sizes and boxes (N x 4: left, top, right, bottom) are in pixels of the upright picture."""

    path: Path
    width: int
    height: int
    boxes: NDArray[np.float32]
    ignore: NDArray[np.float32]
    """Regions that count neither as object nor as background."""
    partial: bool = False
    """Whether objects outside the boxes may be unlabelled."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """The pictures of one class of object."""

    label: str
    pictures: list[Picture]
    notes: list[str] = field(default_factory=list)
    """What was mended or left out while reading, a line each."""
