"""What is timed when the user names no source."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from rtdet.video.frame import Frame, Image, Mode, Source
from rtdet.video.street import Street


class StandIn(Source):
    """The drawn street, at the size and rate of the camera that it stands in for."""

    name = Street.name

    def __init__(self, mode: Mode) -> None:
        self._size, self.fps = mode.size, mode.fps or Street.fps

    def __iter__(self) -> Iterator[Frame]:
        for frame in Street():
            image = np.asarray(cv2.resize(frame.image, self._size), np.uint8) if self._size else frame.image
            yield Frame(frame.index, frame.index / self.expected_fps, image, partial(_as_bgr, image))


def _as_bgr(luma: Image) -> Image:
    return np.dstack([luma] * 3)
