"""From one drawn box to a detector, through the real commands: python -m tools.one_box"""

import tempfile
from itertools import islice
from pathlib import Path

import click

import rtdet
from rtdet.datasets import load
from rtdet.evaluation import score
from tools.common import SETS, cost_of_command, detecting, print_table

_FRAMES = 100


@click.command()
@click.option("--validate", is_flag=True, help="Learn from 50 frames and score the next 50, for choosing settings.")
@click.option(
    "--clip",
    "names",
    multiple=True,
    default=["jumping", "pets09-s2l1"],
    type=click.Choice(["jumping", "pets09-s2l1", "david"]),
)
def main(validate: bool, names: list[str]) -> None:
    """Each object of a clip's first frame is followed through 100 frames and learnt. AP is on all the later frames."""
    used, end = (_FRAMES // 2, _FRAMES) if validate else (_FRAMES, None)
    rows = []
    for name in names:
        clip = SETS[name]
        truth = clip.truth(end)[used:]
        for track, left, top, right, bottom in clip.tracks(1)[0].tolist():
            with tempfile.TemporaryDirectory() as scratch:
                data, model = Path(scratch, clip.model), Path(scratch, "model.npz")
                box = f"{left},{top},{right - left},{bottom - top}"
                costs = [
                    cost_of_command("label", clip.path, "-o", data, "--box", box, "--frame", 0, "--count", used),
                    cost_of_command("train", data, "-o", model),
                ]
                find = detecting(rtdet.Detector(model, min_size=clip.min_size, threshold=0))
                curve = score(map(find, islice(clip.frames(limit=end), used, None)), truth)
                threshold = rtdet.Model.load(model).threshold
                rows.append(
                    {
                        "clip": name,
                        "object": int(track),
                        "boxes": len(load(data).pictures),
                        "AP": curve.ap,
                        "recall": curve.recall_at(threshold),
                        "false alarms a frame": curve.false_alarms_at(threshold),
                        "wall s": sum(cost.wall_s for cost in costs),
                        "CPU s": sum(cost.cpu_s for cost in costs),
                    }
                )
    print_table(rows)


if __name__ == "__main__":
    main()
