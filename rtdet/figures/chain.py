"""The primal-sketch paper's Figures 1 to 4, of any "tokens" model."""

import numpy as np
from matplotlib.axes import Axes

from rtdet.figures.sheet import (
    ACCENT,
    KEY,
    KIND_COLOURS,
    Painter,
    Row,
    Sight,
    draw_ellipse,
    draw_poses,
    draw_window,
    frame,
    heat,
    show,
)
from rtdet.models.model import Model
from rtdet.papers.chain import Chain, vote
from rtdet.papers.search import Stopwatch
from rtdet.papers.views import mirrored
from rtdet.papers.voting import match_tokens
from rtdet.tokens.codebook import to_poses
from rtdet.tokens.lines import KIND_NAMES, line_tokens
from rtdet.tokens.records import picked
from rtdet.tokens.templates import prefix_sums

_PARTICLES_DRAWN = 6


def model_rows(model: Model) -> list[Row]:
    chain = Chain.from_arrays(model.arrays)
    book, tree = chain.book, chain.judge.objects

    def entries(axes: Axes) -> None:
        draw_poses(axes, book.kind, book.poses, 0.3 + 0.7 * book.f_measure / max(book.f_measure.max(), 1e-6))
        draw_window(axes, chain.window)

    def uncertainty(axes: Axes) -> None:
        for kind, mean, spread in zip(book.kind, book.mean, book.spread, strict=True):
            draw_ellipse(axes, mean[:2], spread, KIND_COLOURS[kind], 0.6)
        draw_window(axes, chain.window)

    def links(axes: Axes) -> None:
        draw_poses(axes, book.kind, book.poses, 0.4)
        for child in np.flatnonzero(tree.parent >= 0):
            axes.plot(*book.mean[[child, tree.parent[child]], :2].T, ".-", color=ACCENT, lw=1)
        draw_window(axes, chain.window)

    panels = [
        (f"{len(book)} entries", entries),
        ("their places, to two standard deviations", uncertainty),
        ("tree", links),
    ]
    return [Row(f"Codebook ({KEY})", float(chain.window[0] / chain.window[1]), panels)]


def picture_rows(model: Model, sight: Sight) -> list[Row]:
    chain, result = Chain.from_arrays(model.arrays), sight.panel(model.threshold)
    if (grey := sight.level(chain.window)) is None:
        return [Row("No hypothesis", sight.aspect, [result])]
    ways = [grey, mirrored(grey)] if chain.mirror else [grey]
    odds = [chain.find_one_way(way, Stopwatch()).log_odds for way in ways]
    turned = int(np.argmax([each.max(initial=-np.inf) for each in odds]))
    grey = ways[turned]
    book, tokens, aspect = chain.book, line_tokens(grey), grey.shape[1] / grey.shape[0]
    voted = vote(book, match_tokens(book, tokens), grey.shape, chain.window, chain.hypotheses)

    def over(
        kinds: np.ndarray, poses: np.ndarray, weights: np.ndarray | float, around: np.ndarray | None = None
    ) -> Painter:
        def paint(axes: Axes) -> None:
            show(axes, grey, dim=True)
            draw_poses(axes, kinds, poses, weights)
            if around is not None:
                frame(axes, *(around - 0.15 * chain.window), *(around + 1.15 * chain.window))

        return paint

    by_kind = [tokens[tokens.kind == kind] for kind in range(len(KIND_NAMES))]
    sketch = [
        (f"{len(each)} {name}s", over(each.kind, each.pose, each.saliency / 20))
        for name, each in zip(KIND_NAMES, by_kind, strict=True)
    ]
    rows = [
        Row("Tokens, at the scale of the best hypothesis" + (", mirrored" if turned else ""), aspect, sketch),
        Row("Bottom-up", sight.aspect, [("votes for the object's top left corner", heat(voted.total)), result]),
    ]
    if len(voted.scores):
        best = picked(voted.hypotheses, [odds[turned].argmax()])
        parts, matched = chain.sampler.look_down(prefix_sums(grey), best), best.matched[0]
        place = parts.places[0]
        expected = book.mean + np.pad(place, (0, 3))
        draws = chain.sampler.draws[~matched, :_PARTICLES_DRAWN]
        particles = to_poses(expected[~matched, None] + book.spread[~matched, None] * draws).reshape(-1, 5)
        filled_in = to_poses(expected + parts.states[0])
        panels = [
            (f"{matched.sum()} entries matched by tokens", over(book.kind[matched], filled_in[matched], 1, place)),
            ("some particles for the others", over(book.kind[~matched].repeat(draws.shape[1]), particles, 0.35, place)),
            (
                "the parts that they found",
                over(book.kind[~matched], filled_in[~matched], parts.seen[0, ~matched], place),
            ),
        ]
        rows.append(Row("Top-down, on the best hypothesis", float(chain.window[0] / chain.window[1]), panels))
    return rows
