"""What `rtdet run --headless` adds to decoding and detection: python -m tools.overhead"""

import tempfile
import time
from itertools import chain
from pathlib import Path

import av
import click

import rtdet
from rtdet.video.file import read_video
from tools.common import SETS, UNLABELLED, Set, cost_of_command, print_table


def _write_720p(path: Path) -> None:
    street = UNLABELLED["street-1080p"]
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "veryfast"}, width=1280, height=720)
        for image in chain.from_iterable(street.frames((1280, 720)) for _ in range(5)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())


def _bare_loop_s(data: Set) -> float:
    stream = rtdet.Detector(data.model, min_size=data.min_size).stream()
    start = time.perf_counter()
    for frame in read_video(data.path):
        stream.update(frame.image, time=frame.time)
    return time.perf_counter() - start


@click.command()
@click.option("--repeats", default=3, show_default=True, help="The quickest of so many runs counts.")
def main(repeats: int) -> None:
    """The command beside a bare loop that decodes and streams the same file. Start-up lasts until the first line."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        made = Set(str(Path(folder, "street-720p.mp4")), "face", 40)
        _write_720p(made.path)
        for data in (SETS["pets09-s2l1"], UNLABELLED["one-by-one"], made):
            arguments = "run", data.path, "--model", data.model, "--min-size", data.min_size, "--headless"
            turns = [(_bare_loop_s(data), cost_of_command(*arguments)) for _ in range(repeats)]
            bare, cost = min(loop for loop, _ in turns), min((cost for _, cost in turns), key=lambda c: c.wall_s)
            rows.append(
                {
                    "file": data.path.name,
                    "loop s": bare,
                    "command s": cost.wall_s,
                    "ratio": cost.wall_s / bare,
                    "ratio after start-up": (cost.wall_s - cost.first_line_s) / bare,
                    "start-up s": cost.first_line_s,
                    "peak MB": cost.peak_mb,
                }
            )
    print_table(rows)


if __name__ == "__main__":
    main()
