"""Checks that two machines find the same: `same_boxes.py record FILE` on one, then `compare FILE` on the other.

The frames travel in the file, because OpenCV may draw them differently on each. In a stream each frame's boxes seed the
next frame's, so a difference in the last bit grows to pixels.
"""

import sys
from itertools import islice

import numpy as np

import rtdet
from rtdet.kernels import INSTRUCTION_SET
from rtdet.video.street import Street


def results(frames: np.ndarray) -> dict[str, np.ndarray]:
    """A row for each detection. Threshold 0 keeps the weak ones, so that every model's every stage shows."""
    everything = rtdet.Detector(["car", "face", "person"], min_size=40, threshold=0)
    stream = rtdet.Detector("car").stream()
    found = {
        "colour": everything.detect(frames[0]),
        "odd grey": everything.detect(frames[-1][3:, 5:, 1]),
        **{f"stream {index}": stream.update(frame, time=index / 30) for index, frame in enumerate(frames)},
    }
    return {
        name: np.column_stack(
            [each.xyxy, each.confidence, each.class_id, [part.sum(dtype=float) for part in each.parts]]
        )
        for name, each in found.items()
    }


def record(path: str) -> None:
    frames = np.array([frame.colour() for frame in islice(Street(), 12)])
    np.savez(path, frames=frames, instruction_set=INSTRUCTION_SET, **results(frames))


def compare(path: str) -> None:
    recorded = np.load(path)
    other, ours = str(recorded["instruction_set"]), results(recorded["frames"])
    if other == INSTRUCTION_SET:
        sys.exit(f"both runs used {other}")
    if not (len(ours["colour"]) and len(ours["stream 11"])):
        sys.exit("no car was found, so there is nothing to compare")
    for name, rows in ours.items():
        np.testing.assert_array_equal(rows, recorded[name], err_msg=name)
    print(f"{sum(map(len, ours.values()))} detections are the same in {INSTRUCTION_SET} and {other}, to the last bit")


if __name__ == "__main__":
    {"record": record, "compare": compare}[sys.argv[1]](sys.argv[2])
