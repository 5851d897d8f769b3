"""A measurement as a picture."""

from typing import TYPE_CHECKING

import numpy as np

from rtdet.bench.measure import Measurement

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_times(figure: "Figure", measurement: Measurement, title: str) -> None:
    """Each frame's time, and where the mean frame's time goes."""
    frames, stages = figure.subplots(2, 1, height_ratios=(2, 1))
    for series in measurement.series:
        frames.plot(series.wall, linewidth=0.8, label=series.name)
    for budget in {series.budget_ms for series in measurement.series if series.budget_ms}:
        frames.axhline(budget, color="black", linestyle="--", linewidth=0.8, label="budget")
    frames.set(xlabel="frame", ylabel="ms", ylim=0)
    frames.set_title(title, parse_math=False, wrap=True)

    names, left = [series.name for series in measurement.series], np.zeros(len(measurement.series))
    for stage in measurement.series[0].stages:
        means = [np.mean(series.stages.get(stage, [0])) for series in measurement.series]
        stages.barh(names, means, left=left, label=stage)
        left += means
    stages.barh(
        names, [np.mean(series.wall) for series in measurement.series] - left, left=left, label="other", color="0.8"
    )
    stages.set(xlabel="mean ms")
    stages.invert_yaxis()
    for axes in (frames, stages):
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
