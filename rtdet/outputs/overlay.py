"""Drawing results on a BGR picture, in place."""

import cv2
import numpy as np

from rtdet.detector.result import Detections
from rtdet.video.frame import Frame, Image

Colour = tuple[int, int, int]

# Light enough to carry black text.
_COLOURS = [(80, 220, 100), (60, 200, 255), (255, 190, 90), (200, 150, 255), (220, 230, 90), (120, 160, 255)]
_BLACK = (0, 0, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_detections(image: Image, found: Detections, scale: float = 1.0) -> None:
    """Boxes, labels, confidences and parts, coloured by track. `scale` is the image's size over the frame's."""
    unit = _unit(image)
    for i in reversed(range(len(found))):  # the most confident ends on top
        track = None if found.tracker_id is None else int(found.tracker_id[i])
        colour = _COLOURS[(int(found.class_id[i]) if track is None else track) % len(_COLOURS)]
        left, top, right, bottom = (round(float(edge) * scale) for edge in found.xyxy[i])
        cv2.rectangle(image, (left, top), (right, bottom), colour, round(1.5 * unit))
        radius = max(1, round(min(3 * unit, max(right - left, bottom - top) / 40)))
        for x, y, _ in found.parts[i].tolist():
            centre = round(x * scale), round(y * scale)
            cv2.circle(image, centre, radius + 1, _BLACK, cv2.FILLED, cv2.LINE_AA)
            cv2.circle(image, centre, radius, colour, cv2.FILLED, cv2.LINE_AA)
        _draw_tag(image, f"{found.labels[i]} {found.confidence[i]:.2f}", left - 1, top, colour)


def annotated(frame: Frame, found: Detections, scale: float = 1.0, backdrop: Image | None = None) -> Image:
    """A new picture of the frame, or of a backdrop stretched to it, with its results drawn after scaling."""
    image = frame.colour() if backdrop is None else backdrop.copy()
    height, width = (max(1, round(side * scale)) for side in frame.image.shape)
    if image.shape[:2] != (height, width):
        smoothing = cv2.INTER_AREA if 2 * height <= len(image) else cv2.INTER_LINEAR
        image = np.asarray(cv2.resize(image, (width, height), interpolation=smoothing), np.uint8)
    draw_detections(image, found, scale)
    return image


def _unit(image: Image) -> float:
    return max(1.0, max(image.shape[:2]) / 960)


def _draw_tag(image: Image, text: str, left: int, bottom: int, paper: Colour) -> None:
    unit = _unit(image)
    size, weight, margin = 0.42 * unit, round(unit), round(3 * unit)
    (width, height), _ = cv2.getTextSize(text, _FONT, size, weight)
    width, height = width + 2 * margin, height + 2 * margin
    left, bottom = max(0, min(left, image.shape[1] - width)), max(bottom, height)
    cv2.rectangle(image, (left, bottom - height), (left + width, bottom), paper, cv2.FILLED)
    cv2.putText(image, text, (left + margin, bottom - margin - 1), _FONT, size, _BLACK, weight, cv2.LINE_AA)
