"""rtdet run"""

import logging
from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from rtdet.cli.outputs import make_outputs
from rtdet.cli.paths import overwrite_option
from rtdet.cli.process import see_through
from rtdet.config import build, load_config
from rtdet.detector.detector import Detector
from rtdet.errors import RtdetError
from rtdet.outputs.status import Status
from rtdet.outputs.window import NoWindowError, Window
from rtdet.running.run import Run
from rtdet.running.settings import Settings, parse_listener, parse_size
from rtdet.video.sources import open_source

log = logging.getLogger("rtdet")


class _ByLabel(click.FloatRange):
    """A number, or LABEL=NUMBER pairs between commas."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert
        if "=" not in str(value):
            return number(value, param, ctx)
        pairs = (pair.rpartition("=") for pair in value.split(","))
        return {label.strip(): number(text, param, ctx) for label, _, text in pairs}


def _checked_by(parse: Callable[[str], object]) -> Callable[[click.Context, click.Parameter, str | None], str | None]:
    def check(_context: click.Context, _parameter: click.Parameter, text: str | None) -> str | None:
        try:
            if text is not None:
                parse(text)
        except RtdetError as error:
            raise click.BadParameter(f"{error}.") from None
        return text

    return check


_ABOVE_ZERO = click.FloatRange(0, min_open=True)


@click.command("run")
@click.argument("source", required=False)
@click.option("-m", "--model", multiple=True, help="face (the default), person, car or a model file; may be repeated.")
@click.option("--min-size", type=_ByLabel(1), metavar="PX", help="Height of the smallest object; or face=40,car=30.")
@click.option("--max-size", type=_ByLabel(1), metavar="PX", help="Height of the largest object.")
@click.option("--threshold", type=_ByLabel(0, 1), metavar="C", help="Least confidence; by default the model's.")
@click.option("--budget", "budget_ms", type=_ABOVE_ZERO, metavar="MS", help="Deadline for each frame.")
@click.option("--threads", type=click.IntRange(1), metavar="N", help="Threads for detection; 1.")
@click.option("--headless", is_flag=True, help="No window. Prints JSON Lines, unless another output is named.")
@click.option("--jsonl", metavar="FILE|-", help="A line of JSON for each frame.")
@click.option("--mot", metavar="FILE|-", help="MOTChallenge rows.")
@click.option("--coco", metavar="FILE|-", help="COCO results.")
@click.option("--coco-ids", metavar="FILE.json", help="Take their image and category ids from these annotations.")
@click.option("--record", metavar="FILE.mp4", help="Annotated video. {time} in a file name is the start in UTC.")
@click.option("--serve", metavar="[HOST:]PORT", callback=_checked_by(parse_listener), help="A live page and /healthz.")
@click.option("--mqtt", metavar="URL", help="Events and counts to mqtt[s]://[USER@]HOST[:PORT][/TOPIC].")
@overwrite_option
@click.option("--keep-free", "keep_free_mb", type=click.FloatRange(0), metavar="MB", help="Disk space to leave.")
@click.option("--size", metavar="WxH", callback=_checked_by(parse_size), help="To ask of a camera, or of raw video.")
@click.option("--fps", type=_ABOVE_ZERO, metavar="N", help="To ask of a camera, or to time a file or folder by.")
@click.option("--raw", metavar="FORMAT", help="Standard input is raw video: gray, bgr24, yuv420p and so on.")
@click.option("--live", is_flag=True, help="Standard input comes from a camera: drop frames rather than lag.")
@click.option("--wait", is_flag=True, help="Await a camera that is not there at the start.")
@click.option("--pace/--no-pace", help="Play a file at its own speed; the default with a window or --serve.")
@click.option("--config", metavar="FILE.yaml", help="Settings, or a preset such as pi4. Flags override them.")
@click.pass_context
def command(context: click.Context, config: str | None, **flags: Any) -> None:
    """Find objects in SOURCE: a camera (0 by default), video, picture, folder, URL, picam:0, or - for standard input.

    Keys in the window: q quits, space pauses, s shows the sketch and v the votes.
    """
    given = {name: flags[name] for name in flags if context.get_parameter_source(name) != ParameterSource.DEFAULT}
    settings = build(Settings, load_config(config) | given)
    if settings.headless and not settings.names_an_output:
        settings.jsonl = "-"
    detector = Detector(
        settings.models,
        min_size=settings.min_size,
        max_size=settings.max_size,
        threshold=settings.threshold,
        budget_ms=settings.budget_ms,
        threads=settings.threads,
        regions=settings.regions,
        masks=settings.masks,
    )
    status = Status(open_source(settings.source, settings.mode(), live=settings.live))
    outputs = make_outputs(settings, status, detector.labels)
    window = None if settings.headless else _open_window(settings, status, detector)
    watched = window is not None or settings.serve is not None
    pace = watched if settings.pace is None else settings.pace
    run = Run(detector, status, [*outputs, window] if window else outputs, pace=pace, wait=settings.wait)
    see_through(run, status, window)


def _open_window(settings: Settings, status: Status, detector: Detector) -> Window | None:
    try:
        return Window(status, detector)
    except NoWindowError as error:
        if not settings.names_an_output:
            raise RtdetError(f"{error}; add --headless for JSON Lines, --record FILE.mp4 or --serve PORT") from None
        log.warning("%s; going on without one, as with --headless", error)
        return None
