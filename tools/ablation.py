"""What each stage of the bundled models is worth: python -m tools.ablation

A stage is cut from the trained model, and the others are not trained again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import click
import numpy as np

import rtdet
from rtdet.detector.settings import log_odds
from rtdet.evaluation.matching import Array
from rtdet.kernels import CHANNELS
from rtdet.models.cells import Arrays, Grid
from tools.common import SETS, VGA, Set, detecting, limit_option, model_option, models_by_label, print_table, take_turns

STAGES = {"screen": "vote screen", "topdown": "top-down", "detail": "detail ferns", "fan": "fan"}
"""In the order of their fusion weights, which follow the vote's."""

_SETS = ("wider-faces", "inria-person", "pets09-s2l1", "uiuc-scale")
_FLOOR_SHIFTS = (2, 1.5, 1, 0.6, 0.3, 0, -0.5, -1)
"""Of the screen's floors, in log odds, from the fewest hypotheses to the most."""
_SAME_AP = 0.002
_TIMED_FRAMES, _SCENES = 100, 40
_STILL = 32
"""The byte by which the fan tells the box regression that a part sits on its anchor."""
_NO_SECOND_LOOK = 1e6


def _without_fan(arrays: Arrays) -> Arrays:
    """One blank view with no parts, in one place. The box regression takes every part to be on its anchor."""
    patch, weights = Grid.of(arrays["patch"]), arrays["refine_weights"].copy()
    shifts = weights[:, patch.cell_bytes :][:, : arrays["fan_anchors"].size]
    bias = arrays["refine_bias"] + _STILL * shifts.sum(axis=1) * arrays["refine_scale"]
    shifts[:] = 0
    return {name: arrays[name][:1, :0] for name in ("fan_parts", "fan_anchors", "fan_springs")} | {
        "fan_roots": np.zeros((1, patch.rows, patch.cols, CHANNELS), np.int8),
        "fan_bias": np.zeros(1, np.float32),
        "refine_weights": weights,
        "refine_bias": bias.astype(np.float32),
    }


def _changed(model: rtdet.Model, **arrays: Array | float) -> rtdet.Model:
    typed = {name: np.asarray(array, model.arrays[name].dtype) for name, array in arrays.items()}
    return replace(model, arrays=model.arrays | typed)


def without(model: rtdet.Model, stage: str) -> rtdet.Model:
    """The model with neither the stage's score nor its cost."""
    arrays, fusion = model.arrays, model.arrays["fusion"].copy()
    fusion[1 + list(STAGES).index(stage)] = 0
    ferns = (f"{stage}_{part}" for part in ("tests", "tables", "floors"))
    cut = _without_fan(arrays) if stage == "fan" else {name: arrays[name][:0] for name in ferns}
    return _changed(model, fusion=fusion, **cut)


def _first_scores(model: rtdet.Model, scenes: Sequence[Array]) -> Array:
    """Highest first, with a lowest of all at the end."""
    detector = rtdet.Detector(_changed(model, second_look=_NO_SECOND_LOOK), threshold=0)
    scores = [log_odds(each) for scene in scenes for each in detector.detect(scene).confidence.tolist()]
    return np.sort([*scores, -np.inf])[::-1].clip(-_NO_SECOND_LOOK, _NO_SECOND_LOOK)


def _cut_models(model: rtdet.Model) -> dict[str, rtdet.Model]:
    """Each takes as many second looks at training backgrounds as the whole model, so it does not pay for more."""
    scenes = list(Set("negatives/train.json", model.label, 0).frames(VGA, _SCENES))
    looks, models = (_first_scores(model, scenes) > model.arrays["second_look"]).sum(), {}
    for stage in STAGES:
        cut = without(model, stage)
        models[stage] = _changed(cut, second_look=_first_scores(cut, scenes).take(looks, mode="clip"))
    return models


def time_to_reach(wanted: float, sweep: Sequence[tuple[float, float]]) -> float | None:
    """The least time that gives this AP, on straight lines between a sweep's pairs of time and AP."""
    times = [ms for ms, ap in sweep if ap >= wanted]
    for (ms, ap), (next_ms, next_ap) in pairwise(sweep):
        if ap < wanted <= next_ap:
            times.append(float(np.interp(wanted, (ap, next_ap), (ms, next_ms))))
    return min(times, default=None)


def _measure(models: Mapping[str, rtdet.Model], data: Set, limit: int | None) -> dict[str, tuple[float, float]]:
    """Each model's mean CPU milliseconds and its AP."""

    def finders(threshold: float | None) -> dict:
        detectors = (rtdet.Detector(each, min_size=data.min_size, threshold=threshold) for each in models.values())
        return dict(zip(models, map(detecting, detectors), strict=True))

    scored = take_turns(finders(0), data.frames(limit=limit))
    timed = take_turns(finders(None), data.frames(VGA, min(limit or _TIMED_FRAMES, _TIMED_FRAMES)))
    return {name: (timed[name].mean_cpu, data.curve(scored[name].results, limit).ap) for name in models}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SETS)))
@limit_option
@model_option
@click.option("--data", "file", type=click.Path(resolve_path=True), help="Validation data, in place of the one set's.")
def main(names: tuple[str, ...], limit: int | None, files: tuple[str, ...], file: str | None) -> None:
    """AP on pictures at their own size, and CPU time at 640x480, with each stage left out.

    For the top-down stage's worth in time, the model without it gets the screen's floor that reaches the whole
    model's AP, less 0.002, most cheaply.
    """
    if file and len(names) != 1:
        raise click.UsageError("with --data, name the one set whose model and size it is for")
    stages, worth = [], []
    for name in names or _SETS:
        data = replace(SETS[name], file=file) if file else SETS[name]
        model = models_by_label(files)[data.model]
        cut = _cut_models(model)
        floors = model.arrays["screen_floors"]
        swept = {str(shift): _changed(cut["topdown"], screen_floors=floors + shift) for shift in _FLOOR_SHIFTS}
        figures = _measure({"nothing": model} | cut | swept, data, limit)
        whole_ms, whole_ap = figures["nothing"]
        for stage in ("nothing", *STAGES):
            ms, ap = figures[stage]
            row = {"set": name, "left out": STAGES.get(stage, stage), "AP": ap, "CPU ms": ms}
            stages.append(row | {"AP lost": whole_ap - ap, "time over whole": ms / whole_ms})
        needed = time_to_reach(whole_ap - _SAME_AP, [figures[shift] for shift in swept])
        worth.append({"set": name, "AP lost without top-down": whole_ap - figures["topdown"][1]})
        worth[-1]["more time for the same AP"] = f"{needed / whole_ms - 1:+.0%}" if needed else "never reached"
    print_table(stages)
    print_table(worth)


if __name__ == "__main__":
    main()
