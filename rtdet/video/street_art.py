"""The pictures of the drawn street: its houses and its cars. Colours are BGR."""

from collections.abc import Sequence

import cv2
import numpy as np

from rtdet.video.frame import Image

WIDTH, HEIGHT = 640, 480

Colour = tuple[int, int, int]
Outline = Sequence[tuple[float, float]]

_PAVEMENT, _ROAD = 296, 326
_WALLS = [(140, 165, 205), (185, 205, 218), (120, 135, 180), (190, 185, 170), (160, 195, 215)]

# A car faces right on a grid of 100 by 40: its body, then its windows.
_SHAPES: dict[str, tuple[Outline, Outline, Outline]] = {
    "saloon": (
        [(3, 29), (2, 21), (4, 15), (18, 13.5), (29, 5.5), (36, 4), (53, 4), (59, 5.5), (71, 14), (90, 17), (97, 20),
         (98, 26), (96, 30), (50, 31)],
        [(24, 14), (31.5, 7), (37, 6), (43, 6), (43, 14.3)],
        [(45.5, 14.4), (45.5, 6), (53, 6), (57.5, 7.2), (67, 14.8)],
    ),
    "hatchback": (
        [(5, 29), (4, 20), (6, 14), (15, 5), (24, 3), (52, 3), (58, 4.5), (72, 14), (88, 16.5), (95, 20), (96, 26),
         (94, 30), (50, 31)],
        [(13, 13), (19, 6.3), (25, 5), (40, 5), (40, 13.8)],
        [(42.5, 13.9), (42.5, 5), (52, 5), (56.5, 6.2), (67.5, 14.6)],
    ),
}  # fmt: skip
_FINE = 8
"""Pixels drawn for each unit of that grid, before the car is shrunk to its size."""


def draw_car(paint: Colour, length: int, shape: str, *, leftward: bool) -> Image:
    """BGRA, with its shadow."""
    image = np.zeros((40 * _FINE, 100 * _FINE, 4), np.uint8)

    def fill(outline: Outline, colour: Colour) -> None:
        cv2.fillPoly(image, [np.rint(np.multiply(outline, _FINE)).astype(np.int32)], (*colour, 255))

    def oval(x: float, y: float, across: float, down: float, colour: Colour, cover: int = 255) -> None:
        centre, axes = (round(x * _FINE), round(y * _FINE)), (round(across * _FINE), round(down * _FINE))
        cv2.ellipse(image, centre, axes, 0, 0, 360, (*colour, cover), cv2.FILLED)

    body, *windows = _SHAPES[shape]
    fill(body, paint)
    sheen = np.interp(np.arange(len(image)) / _FINE, [3, 15, 17, 23, 24, 25, 31], [1.2, 1.15, 1, 0.95, 0.6, 0.9, 0.65])
    image[..., :3] = (image[..., :3] * sheen[:, None, None]).clip(0, 255)
    car = image.copy()
    oval(50, 34.5, 47, 3.6, (20, 18, 18), 225)
    fill([(12, 29), (88, 29), (88, 34), (12, 34)], (20, 18, 18))
    np.copyto(image, car, where=car[..., 3:] > 0)
    for window in windows:
        fill(window, (62, 50, 42))
    fill([(90, 18.5), (95, 20), (95.5, 22), (90, 21.5)], (225, 245, 250))
    fill([(5.5, 16.5), (9, 16.5), (9, 20), (5, 20)], (30, 30, 170))
    for axle in (23, 77):
        oval(axle, 28.5, 8.6, 8.4, (16, 15, 15))
        oval(axle, 29.6, 7.2, 7.2, (34, 32, 32))
        oval(axle, 29.6, 4.3, 4.3, (196, 192, 188))
        oval(axle, 29.6, 1.2, 1.2, (110, 108, 106))
    small = cv2.resize(image, (length, round(0.4 * length)), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.flip(small, 1) if leftward else small, np.uint8)


def draw_backdrop() -> Image:
    random = np.random.default_rng(4)
    image = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    image[:_PAVEMENT] = np.linspace((235, 190, 135), (245, 235, 220), _PAVEMENT)[:, None]
    for number, left in enumerate(range(-24, WIDTH, 136)):
        _draw_house(image, left, int(random.integers(2, 5)), _WALLS[number % len(_WALLS)])
    image[_PAVEMENT:_ROAD] = 176, 182, 186
    image[_ROAD - 3 : _ROAD] = 150, 154, 156
    image[_ROAD:] = 132, 128, 126
    for left in range(10, WIDTH, 90):
        image[384:387, left : left + 46] = 215
    for x in (112, 384, 590):
        cv2.line(image, (x, _PAVEMENT + 6), (x, 230), (55, 75, 100), 6)
        for dx, dy, light in random.normal(0, (15, 16, 14), (70, 3)).round().astype(int).tolist():
            cv2.circle(image, (x + dx, 208 + dy), 10, (70 + light, 135 + light, 80 + light), cv2.FILLED, cv2.LINE_AA)
    return (image + random.normal(0, 1.5, (HEIGHT, WIDTH, 1))).clip(0, 255).astype(np.uint8)


def _draw_house(image: Image, left: int, floors: int, wall: Colour) -> None:
    top = _PAVEMENT - 54 * floors - 12
    cv2.rectangle(image, (left, top), (left + 135, _PAVEMENT), wall, cv2.FILLED)
    gable = np.array([(left - 3, top), (left + 68, top - 34), (left + 138, top)], np.int32)
    cv2.fillPoly(image, [gable], (85, 90, 125), cv2.LINE_AA)
    for y in range(top + 14, _PAVEMENT - 40, 54):
        for x in range(left + 16, left + 120, 41):
            cv2.rectangle(image, (x, y), (x + 20, y + 30), (160, 135, 110), cv2.FILLED)
            cv2.rectangle(image, (x, y), (x + 20, y + 30), (232, 236, 238), 2)
