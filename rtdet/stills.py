"""Reading a picture file."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from rtdet.errors import RtdetError


def read_picture(path: Path, *, colour: bool = False) -> NDArray[np.uint8]:
    """The upright picture, grey or BGR."""
    try:
        data = np.fromfile(path, np.uint8)
    except OSError as error:
        raise RtdetError(f"cannot read {path}: {error.strerror}") from None
    image = cv2.imdecode(data, cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE) if data.size else None
    if image is None:
        raise RtdetError(f"{path} is damaged or is not a picture; replace or remove it")
    return np.asarray(image, np.uint8)
