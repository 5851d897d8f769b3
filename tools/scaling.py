"""How the time of `detect` follows threads, pixels and models: python -m tools.scaling"""

import os

import click
import numpy as np

import rtdet
from tools.common import SETS, SPEED_MIN_SIZE, UNLABELLED, VGA, detecting, limit_option, print_table, take_turns

_STREET = UNLABELLED["street-1080p"]
_SIZES = ((320, 240), VGA, (1280, 720), (1920, 1080), (3840, 2160))


def _threads(limit: int | None) -> None:
    rows = []
    for model, min_size in SPEED_MIN_SIZE.items():
        contenders = {str(n): detecting(rtdet.Detector(model, min_size=min_size, threads=n)) for n in (1, 2)}
        one, two = take_turns(contenders, _STREET.frames(limit=limit)).values()
        same = all(np.array_equal(a[0], b[0]) for a, b in zip(one.results, two.results, strict=True))
        row = {"1080p": model, "1 thread, CPU ms": one.mean_cpu, "2 threads, wall ms": two.mean}
        row |= {"speed-up": one.mean_cpu / two.mean, "same boxes": same}
        rows.append(row | {"cores allowed": len(os.sched_getaffinity(0))})
    print_table(rows)


def _pixels(limit: int | None) -> None:
    rows = []
    for width, height in _SIZES:
        contenders = {model: detecting(rtdet.Detector(model, min_size=size)) for model, size in SPEED_MIN_SIZE.items()}
        rows.append({"size": f"{width}x{height}"})
        for model, run in take_turns(contenders, _STREET.frames((width, height), limit)).items():
            ms = run.mean_cpu
            rows[-1] |= {f"{model}, CPU ms": ms, f"{model}, ms a megapixel": ms / (width * height / 1e6)}
    print_table(rows)


def _models(limit: int | None) -> None:
    rows = []
    for data in (SETS["wider-faces"], SETS["inria-person"]):
        for second in sorted({"face", "person", "car"} - {data.model}):
            choices = {"first": [data.model], "second": [second], "both": [data.model, second]}
            contenders = {
                key: detecting(rtdet.Detector(names, min_size=data.min_size)) for key, names in choices.items()
            }
            ms = {key: run.mean_cpu for key, run in take_turns(contenders, data.frames(VGA, limit)).items()}
            added = {"added to first": ms["both"] / ms["first"] - 1}
            added["added to dearer"] = ms["both"] / max(ms["first"], ms["second"]) - 1
            row = {"models": f"{data.model} + {second}", "from px": data.min_size}
            rows.append(row | {f"{key}, CPU ms": value for key, value in ms.items()} | added)
    print_table(rows)


_PARTS = {"threads": _threads, "pixels": _pixels, "models": _models}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(_PARTS)))
@limit_option
def main(parts: tuple[str, ...], limit: int | None) -> None:
    """Two threads on 1080p, the same clip from 320x240 to 4K, and a second model of the same size range."""
    for part in parts or _PARTS:
        _PARTS[part](limit)


if __name__ == "__main__":
    main()
