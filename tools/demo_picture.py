"""Draws the README's picture, a frame of `rtdet demo` beside its sketch: python -m tools.demo_picture"""

import cv2
import numpy as np

from rtdet import Detector
from rtdet.outputs.overlay import annotated
from rtdet.video.street import Street
from tools.common import REPOSITORY

_SKY_ROWS = 130


def main() -> None:
    detector = Detector("car")
    stream = detector.stream()
    for frame in Street(seconds=0.3):
        found = stream.update(frame.image, time=frame.time)
    picture = np.hstack([annotated(frame, found), annotated(frame, found, backdrop=detector.sketch_view())])
    cv2.imwrite(str(REPOSITORY / "docs" / "demo.png"), picture[_SKY_ROWS:], [cv2.IMWRITE_PNG_COMPRESSION, 9])


if __name__ == "__main__":
    main()
