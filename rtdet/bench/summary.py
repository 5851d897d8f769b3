"""A measurement's figures and the budget that they suggest, as data and as a table."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rtdet.bench import machine
from rtdet.bench.measure import Measurement, Series
from rtdet.kernels import INSTRUCTION_SET

_PERCENTILES = (50, 95, 99)
_HEADROOM = 1.25
_SHARE_OF_INTERVAL = 0.8
"""The rest of a frame's interval is for capture and output."""
_HOT_C = 80


def percentiles(values: Sequence[float]) -> dict[str, float]:
    return {f"p{rank}": round(float(np.percentile(values, rank)), 4) for rank in _PERCENTILES}


def recommend(unhurried_ms: Sequence[float], fps: float) -> dict[str, Any]:
    """The least budget that leaves nearly every frame whole, unless keeping up with the source needs less."""
    whole, available = _HEADROOM * percentiles(unhurried_ms)["p99"], _SHARE_OF_INTERVAL * 1000 / fps
    budget = max(math.floor(available * 10), 1) / 10 if whole > available else math.ceil(whole * 10) / 10
    return {"budget_ms": budget, "frames_cut_short": float(np.mean(np.greater(unhurried_ms, budget)))}


def _series(series: Series, fps: float) -> dict[str, Any]:
    deadline = series.budget_ms or 1000 / fps
    times = series.stages | {"frame": series.wall, "frame CPU": series.cpu}
    return {
        "name": series.name,
        "mode": series.mode,
        "budget_ms": series.budget_ms,
        "ms": {stage: percentiles(values) for stage, values in times.items()},
        "mean_ms": float(np.mean(series.wall)),
        "objects_per_frame": float(np.mean(series.objects)),
        "deadline_ms": deadline,
        "missed_deadlines": sum(ms > deadline for ms in series.wall),
        "cut_short": sum(series.cut_short),
    }


def _span(readings: list[float]) -> dict[str, float] | None:
    return {"least": min(readings), "most": max(readings)} if readings else None


def summarise(measurement: Measurement) -> dict[str, Any]:
    # The last is the stream where there is one, as in `rtdet run`.
    unhurried = [series for series in measurement.series if series.budget_ms is None][-1]
    return {
        "processor": machine.processor(),
        "instruction_set": INSTRUCTION_SET,
        "clock_mhz": _span(measurement.clock_mhz),
        "temperature_c": _span(measurement.temperature_c),
        "peak_memory_mb": machine.peak_memory_mb(),
        "width": measurement.size[0],
        "height": measurement.size[1],
        "fps": measurement.fps,
        "frames": len(unhurried.wall),
        "runs": [_series(series, measurement.fps) for series in measurement.series],
        "recommended": recommend(unhurried.wall, measurement.fps),
    }


def _span_text(span: dict[str, float] | None, unit: str) -> str | None:
    return " to ".join(dict.fromkeys(f"{value:.0f}" for value in span.values())) + f" {unit}" if span else None


def as_table(summary: dict[str, Any]) -> str:
    memory, heat = summary["peak_memory_mb"], summary["temperature_c"]
    facts = [
        summary["processor"],
        summary["instruction_set"],
        _span_text(summary["clock_mhz"], "MHz"),
        _span_text(heat, "C"),
        memory and f"peak memory {memory:.0f} MB",
    ]
    lines = [
        ", ".join(filter(None, facts)),
        f"{' + '.join(summary['models'])} on {summary['source']}: {summary['frames']} frames of "
        f"{summary['width']}x{summary['height']} at {summary['fps']:.3g} fps, threads: {summary['threads']}",
    ]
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
    if heat and heat["most"] >= _HOT_C:
        lines.append(f"At {heat['most']:.0f} C most boards slow down; cool it and measure again.")
    return "\n".join(lines)
