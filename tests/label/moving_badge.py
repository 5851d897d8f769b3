"""A drawn clip whose true boxes are known: a badge that moves over clutter."""

import av
import cv2
import numpy as np

from rtdet.label.boxes import Box

WIDTH, HEIGHT = 320, 240


def clutter(seed=0):
    random = np.random.default_rng(seed)
    image = np.full((HEIGHT, WIDTH, 3), 120, np.uint8)
    for _ in range(120):
        corner = random.integers(-20, (WIDTH, HEIGHT))
        colour = random.integers(60, 190, 3).tolist()
        cv2.rectangle(image, corner.tolist(), (corner + random.integers(8, 50, 2)).tolist(), colour, -1)
    return image


def with_badge(background, box, blur=1):
    """`blur` is the length in pixels of a vertical smear."""
    badge = np.full((64, 64, 4), (40, 40, 40, 0), np.uint8)
    cv2.circle(badge, (32, 32), 31, (30, 30, 30, 255), -1)
    cv2.circle(badge, (32, 32), 26, (170, 220, 240, 255), -1)
    for eye in (21, 43):
        cv2.circle(badge, (eye, 25), 6, (30, 30, 30, 255), -1)
    cv2.rectangle(badge, (20, 42), (44, 48), (30, 30, 120, 255), -1)
    placing = np.array([[box.width / 64, 0, box.x], [0, box.height / 64, box.y]])
    layer = cv2.warpAffine(cv2.GaussianBlur(badge, (3, 3), 0), placing, background.shape[1::-1])
    cover = layer[..., 3:] / 255
    return cv2.blur((layer[..., :3] * cover + background * (1 - cover)).astype(np.uint8), (1, blur))


def path(frame):
    side = 40 + frame / 3
    return Box(30 + 4 * frame, 90 + 45 * float(np.sin(frame / 5)), side, side)


def write_clip(file, frames=40, empty=5):
    """The badge on its path, then `empty` frames without it."""
    background = clutter()
    with av.open(str(file), "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "16"})
        stream.codec_context.width, stream.codec_context.height = WIDTH, HEIGHT
        for image in [with_badge(background, path(frame)) for frame in range(frames)] + [background] * empty:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())
    return file
