"""A measurement's figures and the budget that they suggest, as data and as a table."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rtdet.bench import machine
from rtdet.bench.measure import Measurement, Series
from rtdet.kernels import INSTRUCTION_SET
from rtdet.video.frame import keeping_up_ms

_PERCENTILES = (50, 95, 99)
_HEADROOM = 1.25
_HOT_C = 80
_BUSY = 1.2
"""Wall time over CPU time, beyond which other programs are in the way."""


def percentiles(values: Sequence[float]) -> dict[str, float]:
    return {f"p{rank}": round(float(np.percentile(values, rank)), 4) for rank in _PERCENTILES}


def recommend(detect_ms: Sequence[float], run_ms: Sequence[float], fps: float) -> dict[str, Any]:
    """Room to search a whole frame, as a stream must after a cut, unless keeping up with the source needs less.

    The times are without a budget: those of `detect`, and those of the way in which `rtdet run` would search.
    """
    whole = _HEADROOM * max(percentiles(times)["p99"] for times in (detect_ms, run_ms))
    tenths = min(math.ceil(10 * whole), max(math.floor(10 * keeping_up_ms(fps)), 1))
    return {"budget_ms": tenths / 10, "frames_cut_short": float(np.mean(np.greater(run_ms, tenths / 10)))}


def _series(series: Series, fps: float) -> dict[str, Any]:
    deadline = series.budget_ms or 1000 / fps
    times = series.stages | {"frame": series.wall, "frame CPU": series.cpu}
    return {
        "name": series.name,
        "mode": series.mode,
        "budget_ms": series.budget_ms,
        "ms": {stage: percentiles(values) for stage, values in times.items()},
        "mean_ms": float(np.mean(series.wall)),
        "mean_cpu_ms": float(np.mean(series.cpu)),
        "objects_per_frame": float(np.mean(series.objects)),
        "deadline_ms": deadline,
        "missed_deadlines": sum(ms > deadline for ms in series.wall),
        "cut_short": sum(series.cut_short),
    }


def _span(readings: list[float]) -> dict[str, float] | None:
    return {"least": min(readings), "most": max(readings)} if readings else None


def summarise(measurement: Measurement) -> dict[str, Any]:
    unhurried = [series.wall for series in measurement.series if series.budget_ms is None]
    width, height = max(measurement.sizes, key=math.prod)
    return {
        "models": measurement.labels,
        "processor": machine.processor(),
        "instruction_set": INSTRUCTION_SET,
        "clock_mhz": _span(measurement.clock_mhz),
        "temperature_c": _span(measurement.temperature_c),
        "peak_memory_mb": machine.peak_memory_mb(),
        "width": width,
        "height": height,
        "sizes_vary": len(measurement.sizes) > 1,
        "fps": measurement.fps,
        "frames": len(unhurried[0]),
        "runs": [_series(series, measurement.fps) for series in measurement.series],
        "recommended": recommend(unhurried[0], unhurried[-1], measurement.fps),
    }


def _span_text(span: dict[str, float] | None, unit: str) -> str | None:
    return " to ".join(dict.fromkeys(f"{value:.0f}" for value in span.values())) + f" {unit}" if span else None


def heading(summary: dict[str, Any]) -> str:
    size = f"{'up to ' if summary['sizes_vary'] else ''}{summary['width']}x{summary['height']}"
    return (
        f"{' + '.join(summary['models'])} on {summary['source']}: {summary['frames']} frames of {size} "
        f"at {summary['fps']:.4g} fps, threads: {summary['threads']}"
    )


def as_table(summary: dict[str, Any]) -> str:
    memory, heat = summary["peak_memory_mb"], summary["temperature_c"]
    facts = [
        summary["processor"],
        summary["instruction_set"],
        _span_text(summary["clock_mhz"], "MHz"),
        _span_text(heat, "C"),
        memory and f"peak memory {memory:.0f} MB",
    ]
    lines = [", ".join(filter(None, facts)), heading(summary)]
    for run in summary["runs"]:
        lines += ["", f"{run['name'] + ' (ms)':<30}" + "".join(f"{f'p{rank}':>9}" for rank in _PERCENTILES)]
        lines += [f"  {stage:<28}" + "".join(f"{ms:9.3f}" for ms in row.values()) for stage, row in run["ms"].items()]
        lines.append(
            f"  {run['objects_per_frame']:.1f} objects a frame; missed the {run['deadline_ms']:.3g} ms deadline "
            f"{run['missed_deadlines']} times" + (f"; cut short {run['cut_short']} times" if run["budget_ms"] else "")
        )
    recommended = summary["recommended"]
    lines += ["", f"Recommended: --budget {recommended['budget_ms']:g}"]
    if (share := recommended["frames_cut_short"]) > 0.05:
        lines[-1] += f", to keep up. It cuts {share:.0%} of frames short; a larger --min-size would spare them."
    else:
        lines[-1] += ", which leaves nearly every frame like these its full effort."
    if not any(run["objects_per_frame"] for run in summary["runs"]):
        lines.append("Nothing was found, and frames with objects cost more; measure on a source that shows some.")
    if (first := summary["runs"][0])["mean_ms"] > _BUSY * first["mean_cpu_ms"]:
        lines.append("Other programs took turns on the processor; the 'frame CPU' rows leave their time out.")
    if heat and heat["most"] >= _HOT_C:
        lines.append(f"At {heat['most']:.0f} C most boards slow down; cool it and measure again.")
    return "\n".join(lines)
