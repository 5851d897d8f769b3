"""Plots, which need matplotlib."""

from typing import TYPE_CHECKING

from rtdet.evaluation.curve import Curve

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float = 6, height: float = 5) -> "Figure":
    """A figure of this size in inches that needs no display."""
    from matplotlib.figure import Figure

    return Figure((width, height), dpi=120, layout="constrained")


def plot_precision_recall(figure: "Figure", curve: Curve, threshold: float, title: str) -> None:
    axes = figure.subplots()
    axes.plot(curve.recall, curve.precision, label=f"AP {curve.ap:.3f}")
    equal = curve.recall_at_equal_error
    axes.plot(equal, equal, "o", label=f"recall at equal error {equal:.3f}")
    if kept := int((curve.confidence >= threshold).sum()):
        point = curve.recall[kept - 1], curve.precision[kept - 1]
        axes.plot(*point, "s", markersize=11, fillstyle="none", label=f"threshold {threshold:.2f}")
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.set_title(title, parse_math=False, wrap=True)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
