"""Training the stages of a default model in their order, each on what the ones before it let through."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rtdet.kernels import HEAVIEST, SCREEN_SHARE, Column
from rtdet.models.cells import Arrays, Grid
from rtdet.training import particles, regression
from rtdet.training.album import Album
from rtdet.training.augment import Augmenter
from rtdet.training.codebook import learn_codebook
from rtdet.training.fans import Mixture
from rtdet.training.harvest import WINDOW, Batch, Chooser, Harvester, Samples, Sighting, Taker, Upto
from rtdet.training.layout import PART_CELLS, Boxes, Layout, around, centres, sides
from rtdet.training.logistic import Floats
from rtdet.training.particles import choose_particles, no_particles
from rtdet.training.recipe import Recipe
from rtdet.training.regression import fit_regressor, moves_between, no_regressor

Progress = Iterator[float]
"""Shares of a stage's work, as they are done."""

_BATCH_BYTES = 60e6
_OPEN = np.array(-1e6, np.float32)
"""A floor that everything passes."""


@dataclass
class Lesson:
    """Samples of objects and of background."""

    objects: Samples
    others: Samples

    def teach(self, mixture: Mixture, steps: int, decay: float, rate: float, share) -> Floats:
        counts = [len(self.objects), len(self.others)]
        samples = np.concatenate([self.objects, self.others])
        self.objects, self.others = np.split(samples, counts[:1])
        signs, weights = np.float32([1, -1]), np.float32([1, share]) / np.maximum(np.float32(counts), 1)
        return mixture.fit(samples, signs.repeat(counts), weights.repeat(counts), steps, decay, rate)

    def keep(self, share: float, pulls: Floats, random: np.random.Generator, hard) -> None:
        """Forget all but a share of each class, most often the harder ones."""
        orders = np.split((pulls + hard) / (1 - random.random(len(pulls))), [len(self.objects)])
        self.objects, self.others = (
            samples[np.sort(np.argsort(-order, kind="stable")[: math.ceil(share * len(order))])]
            for samples, order in zip((self.objects, self.others), orders, strict=True)
        )

    def add(self, other: "Lesson") -> None:
        self.objects = np.concatenate([self.objects, other.objects])
        self.others = np.concatenate([self.others, other.others])


def _beside_objects(seen: Sighting) -> tuple[Floats, Boxes]:
    """For the floors, which are about time: an unlabelled object costs as much as background does."""
    return seen.rows[seen.overlap < 0.2], seen.targets[seen.overlap < 0.2]


class Trainer:
    def __init__(self, album: Album, layout: Layout, recipe: Recipe, random: np.random.Generator) -> None:
        self._layout, self._recipe, self._random = layout, recipe, random
        self.x = x = particles.X = regression.X = recipe.x or {}
        self._objects = len(album.cutouts)
        self.scale = recipe.thoroughness or float(np.clip((self._objects / 50) ** 0.6, 1, 12))
        self._views = recipe.views or (1 if self._objects < 300 else 2)
        self._harvester = Harvester(layout, Augmenter(album, layout.patch, recipe, random), random)
        window, patch = layout
        self.arrays: Arrays = {"window": np.array(window, np.float32), "patch": np.array(patch, np.float32)}
        for name, grid in (("vote", window), ("screen", window), ("detail", patch), ("fan", patch)):
            blank = np.zeros((1, grid.sample_bytes), np.uint8)
            self.arrays |= Mixture(grid, 0, 1, blank, blank, random).arrays(name)
        self.arrays |= {f"{name}_floor": _OPEN for name in ("vote", "screen", "detail", "topdown")}
        self.arrays |= no_regressor("aim", window, 1) | no_regressor("refine", patch, 1) | no_particles()
        # Until it is trained, a random vote yields random windows.
        noise = random.integers(-HEAVIEST, HEAVIEST, self.arrays["vote_roots"].shape, np.int8)
        self._update({"vote_roots": noise, "size_prior": np.array([1, 1, 0], np.float32), "fusion": np.array(x.get("fusion", [0, 0.15, 0.3, 0.4, 0.7, 0]), np.float32), "second_look": -_OPEN})

    def _update(self, arrays: Arrays) -> None:
        self.arrays |= arrays
        self._harvester.use(self.arrays)

    def _more(self, count: float, power: float = 1) -> int:
        return math.ceil(count * self.scale**power)

    def _decay(self, name: str, default: float) -> float:
        return self.x.get(name + "_decay", 1) * self._recipe.regularisation * default * (50 / self._objects) ** 0.25

    def _sheets(self, looks: int, upto: Upto, choose: Chooser, take: Taker) -> Batch:
        return self._harvester.gather(True, looks, upto, choose, take, _BATCH_BYTES)

    def _scenes(self, looks: int, upto: Upto, choose: Chooser, take: Taker) -> Batch:
        return self._harvester.gather(False, looks, upto, choose, take, _BATCH_BYTES)

    def _jittered(self, boxes: Boxes, shift: float, scale: float, stretch: float = 0) -> Floats:
        """Rows whose box and window lie near the given boxes."""
        random, size = self._random, sides(boxes)
        middles = centres(boxes) + random.uniform(-shift, shift, size.shape) * np.sqrt(size.prod(axis=1))[:, None]
        growth = random.uniform(-scale, scale, (len(size), 1)) + random.uniform(-stretch, stretch, size.shape)
        rows = np.zeros((len(boxes), Column.COUNT), np.float32)
        rows[:, :4] = rows[WINDOW] = around(middles, size * np.exp(growth))
        return rows

    def _some(self, seen: Sighting, wanted: NDArray[np.bool_], most: int) -> tuple[Floats, Boxes]:
        chosen = self._random.permutation(np.flatnonzero(wanted))[:most]
        return seen.rows[chosen], seen.targets[chosen]

    def _background(self, seen: Sighting) -> tuple[Floats, Boxes]:
        return self._some(seen, seen.background, len(seen.rows))

    def _best(self, seen: Sighting, least_overlap: float) -> tuple[Floats, Boxes]:
        """Each object's strongest row: it takes only one to find it."""
        near = np.flatnonzero(seen.overlap > least_overlap)
        near = near[np.argsort(-seen.rows[near, Column.SCORE], kind="stable")]
        best = near[np.unique(seen.targets[near, 0], return_index=True)[1]]
        return seen.rows[best], seen.targets[best]

    def _floor(self, name: str, scores: Floats, passing: float) -> None:
        """Let so many of the background's scores pass."""
        if 0 < passing < len(scores):
            self._update({f"{name}_floor": np.array(np.quantile(scores, 1 - passing / len(scores)), np.float32)})

    def _regress(self, name: str, grid: Grid, mixture: Mixture, batch: Batch, boxes: Boxes) -> Arrays:
        moves, steps = moves_between(boxes, batch.targets), self._more(self.x.get("reg_steps", 400), 0.6)
        return fit_regressor(name, grid, mixture, batch.samples, moves, steps, self._decay(name, 600), self._random)

    def _windows(self, seen: Sighting) -> tuple[Floats, Boxes]:
        """On a sheet: a window near each object, as the grid would fall, and the one that the vote likes best."""
        window = self._layout.window
        boxes = seen.scene.boxes[:: self.x.get("wjit", 3)]
        rows, targets = self._best(seen, self.x.get("whit", 0.55))
        near = self._jittered(self._layout.windows_on(boxes), 1.6 / math.sqrt(window.object_height * window.object_width), 0.16)
        return np.concatenate([near, rows]), np.concatenate([boxes, targets])

    def train_vote(self) -> Progress:
        take, window, x = self._harvester.window_cells, self._layout.window, self.x

        def placed(seen: Sighting) -> tuple[Floats, Boxes]:
            boxes = seen.scene.boxes
            return self._jittered(self._layout.windows_on(boxes), 0.05, 0.12), boxes

        def strongest(seen: Sighting) -> tuple[Floats, Boxes]:
            votes = seen.rows[:, Column.VOTE]
            rank = np.argsort(np.argsort(-votes, kind="stable"), kind="stable")
            return self._some(seen, seen.background & (rank <= x.get("vote_mined", 0.04) * seen.windows), 60)

        lesson = Lesson(
            self._sheets(self._more(30, 0.6), Upto.PROPOSALS, placed, take).samples,
            self._scenes(self._more(30, 0.6), Upto.PROPOSALS, lambda seen: self._some(seen, seen.background, 40), take).samples,
        )
        vote = Mixture(window, 0, 1, lesson.objects, lesson.others, self._random)
        for turn in range(3):
            if turn:
                lesson.add(Lesson(
                    self._sheets(self._more(20, 0.8), Upto.PROPOSALS, self._windows, take).samples,
                    self._scenes(self._more(50, 0.8), Upto.PROPOSALS, strongest, take).samples,
                ))
            lesson.teach(vote, self._more(80 * (turn + 1), 0.6), self._decay("vote", 4), x.get("vote_rate", 0.7), x.get("vote_share", 1))
            self._update(vote.arrays("vote"))
            yield 1 / 3
        peaks = self._scenes(self._more(40, 0.3), Upto.PROPOSALS, _beside_objects, self._harvester.nothing)
        self._floor("vote", peaks.rows[:, Column.VOTE], x.get("vote_pass", 0.02) * peaks.windows)

    def train_screen(self) -> Progress:
        take, x, window = self._harvester.window_cells, self.x, self._layout.window
        lesson = Lesson(
            self._sheets(self._more(60), Upto.PROPOSALS, self._windows, take).samples,
            self._scenes(self._more(120), Upto.PROPOSALS, self._background, take).samples,
        )
        yield 0.4
        views = x.get("screen_views", 2 * min(self._views, 2))
        screen = Mixture(window, 0, views, lesson.objects, lesson.others, self._random)
        lesson.teach(screen, self._more(x.get("screen_steps", 500), 0.8), self._decay("screen", 1.5), x.get("screen_rate", 1), x.get("screen_share", 3))
        yield 0.3
        near = self._sheets(self._more(30, 0.7), Upto.PROPOSALS, lambda seen: self._some(seen, seen.overlap > 0.42, 120), take)
        self._update(screen.arrays("screen") | self._regress("aim", window, screen, near, near.rows[WINDOW]))
        passed = self._scenes(self._more(60, 0.4), Upto.PROPOSALS, _beside_objects, self._harvester.nothing)
        self._floor("screen", passed.rows[:, Column.SCORE], self._recipe.hypotheses / 1e4 * passed.windows)
        yield 0.3

    def _hypotheses(self, seen: Sighting) -> tuple[Floats, Boxes]:
        """On a sheet: each object's best hypothesis, and for some a box as close as a second look's."""
        boxes = seen.scene.boxes[:: self.x.get("jit", 3)]
        rows, targets = self._best(seen, self.x.get("hit", 0.5))
        j = self.x.get("hjit", 0)
        rows = self._jittered(rows[:, :4], j, 1.5 * j, j)
        return np.concatenate([self._jittered(boxes, 0.04, 0.06, 0.04), rows]), np.concatenate([boxes, targets])

    def train_fan(self) -> Progress:
        take, x, patch, recipe = self._harvester.patch_cells, self.x, self._layout.patch, self._recipe
        rounds = self._more(2, 0.5)

        def new_lesson() -> Lesson:
            return Lesson(
                self._sheets(self._more(x.get("sheets", 140) / rounds), Upto.HYPOTHESES, self._hypotheses, take).samples,
                self._scenes(self._more(x.get("scenes", 600) / rounds), Upto.HYPOTHESES, self._background, take).samples,
            )

        lesson = new_lesson()
        detail = Mixture(patch, 0, x.get("detail_views", 2 * min(self._views, 2)), lesson.objects, lesson.others, self._random)
        fan = self._fan = Mixture(patch, x.get("inset", 1), self._views, lesson.objects, lesson.others, self._random)
        steps, decay, share = self._more(x.get("steps", 800) / rounds), self._decay("fan", 3), x.get("share", 3)
        lesson.teach(fan, steps // 2 + 1, decay, 1, share)
        room = (patch.rows - 4) * (patch.cols - 4) // PART_CELLS**2
        fan.add_parts(min(room + 2, 8) if recipe.parts is None else recipe.parts)
        for left in range(rounds, 0, -1):
            rate = x.get("rate", 2) * (left / rounds) ** x.get("anneal", 1)
            lesson.teach(detail, steps // 2 + 1, self._decay("detail", 3), rate * 0.7, share)
            pulls = lesson.teach(fan, steps, decay, rate, share)
            if left > 1:
                lesson.keep(x.get("keep", 0.5), pulls, self._random, x.get("hard", 0.1))
                lesson.add(new_lesson())
            yield 0.85 / rounds
        del lesson

        def near(seen: Sighting) -> tuple[Floats, Boxes]:
            rows, targets = self._some(seen, seen.overlap > 0.42, 35)
            boxes = seen.scene.boxes[::2]
            return np.concatenate([self._jittered(boxes, 0.06, 0.08, 0.06), rows]), np.concatenate([boxes, targets])

        batch = self._sheets(self._more(40, 0.8), Upto.HYPOTHESES, near, take)
        self._update(detail.arrays("detail") | fan.arrays("fan") | self._regress("refine", patch, fan, batch, batch.rows[:, :4]))
        yield 0.15

    def train_particles(self) -> Progress:
        """And the floors of the closer looks, which come before and after the particles."""
        harvester, x = self._harvester, self.x
        if self._recipe.particles:
            objects = self._sheets(self._more(3, 0.5), Upto.HYPOTHESES, lambda seen: (self._jittered(seen.scene.boxes, 0, 0), seen.scene.boxes), harvester.patch_pixels)
            others = self._scenes(20, Upto.HYPOTHESES, lambda seen: self._some(seen, seen.background, 4), harvester.patch_pixels)
            seed, draws = int(self._random.integers(1 << 31)), self._more(x.get("draws", 2), 0.5)
            codebook = learn_codebook(list(objects.samples), list(others.samples), 64, seed)
            kinds, poses = codebook.kind.repeat(draws), codebook.draw(draws, seed, x.get("spread", 1.5)).reshape(-1, 5)

            def take(rows: Floats) -> Floats:
                scores = self._fan.place(harvester.patch_cells(rows))[:, :1]
                return np.hstack([scores, harvester.particle_fits(rows, kinds, poses)])

            found = self._sheets(self._more(40, 0.8), Upto.HYPOTHESES, self._hypotheses, take).samples
            false = self._scenes(self._more(100, 0.8), Upto.HYPOTHESES, self._background, take).samples
            if len(kinds) and len(false):
                both, labels = np.concatenate([found, false]), np.repeat([True, False], [len(found), len(false)])
                self._update(choose_particles(kinds, poses, both[:, 1:], both[:, 0], labels, self._recipe.particles, self._objects))
        yield 0.8
        rows = self._scenes(self._more(60, 0.4), Upto.SURVIVORS, _beside_objects, harvester.nothing).rows
        scores = SCREEN_SHARE * rows[:, Column.SCREEN] + rows[:, Column.DETAIL]
        self._floor("detail", scores, x.get("detail_pass", 0.3) * len(rows))
        scores = (scores + rows[:, Column.TOPDOWN])[scores >= self.arrays["detail_floor"]]
        self._floor("topdown", scores, x.get("topdown_pass", 0.7) * len(scores))
        yield 0.2
