"""Training the stages of a default model in their order, each on what the ones before it let through."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from rtdet.kernels import CHANNELS, FERN_BLOCK, TAIL, Column
from rtdet.models.cells import EFFORTS, Arrays
from rtdet.training.album import Album
from rtdet.training.augment import Augmenter
from rtdet.training.boosting import Ferns, Pace
from rtdet.training.codebook import learn_codebook
from rtdet.training.fans import Mixture
from rtdet.training.harvest import WINDOW, Batch, Chooser, Harvester, Sighting, Upto
from rtdet.training.layout import PART_CELLS, Boxes, Layout, around, centres, sides
from rtdet.training.pool import Floats, Pool, Samples
from rtdet.training.recipe import Recipe
from rtdet.training.regression import fit_regressor, moves_between, no_regressor

Take = Callable[[Floats], Samples]

_POOL_BYTES = 300e6


class Trainer:
    def __init__(self, album: Album, layout: Layout, recipe: Recipe, random: np.random.Generator) -> None:
        self._layout, self._recipe, self._random = layout, recipe, random
        self.x = x = recipe.x or {}
        self._objects = len(album.cutouts)
        self.scale = recipe.thoroughness or float(np.clip((self._objects / 50) ** 0.6, 1, 12))
        self._harvester = Harvester(layout, Augmenter(album, layout.patch, recipe, random), random)
        window, patch = layout
        self._screen = Ferns(np.arange(window.cell_bytes), window.sample_bytes - 1)
        self._detail = Ferns(np.arange(patch.cell_bytes), patch.sample_bytes - 1)
        self._topdown = Ferns(np.append(np.arange(2 * recipe.entries), TAIL - 2), TAIL - 1)
        blank = np.zeros((1, patch.sample_bytes), np.uint8)
        self.arrays: Arrays = {}
        self._update(
            {
                "window": np.array(window, np.float32),
                "patch": np.array(patch, np.float32),
                # Until it is trained, a random vote yields random windows.
                "vote_roots": random.integers(-9, 10, (2, window.rows, window.cols, CHANNELS), np.int8),
                "vote_bias": np.zeros(2, np.float32),
                "vote_scale": np.array(1, np.float32),
                "vote_floor": np.array(-1e6, np.float32),
                "entry_kinds": np.empty(0, np.int32),
                "entry_particles": np.empty((0, EFFORTS[0][1], 5), np.float32),
                "fusion": np.array([0, 0, 0, 1, 1, 0], np.float32),
                "second_look": np.array(1e6, np.float32),
            }
            | Mixture(patch, 1, 1, blank, blank, random).arrays("fan")
            | self._screen.arrays("screen") | self._topdown.arrays("topdown") | self._detail.arrays("detail")
            | no_regressor("aim", window.sample_bytes) | no_regressor("refine", patch.sample_bytes)
        )  # fmt: skip

    def _update(self, arrays: Arrays) -> None:
        self.arrays |= arrays
        self._harvester.use(self.arrays)

    def _looks(self, count: float, power: float = 1) -> int:
        return math.ceil(count * self.scale**power)

    def _all(self, sheets: bool, looks: int, upto: Upto, choose: Chooser, take: Take) -> Batch:
        return Batch.joined(list(self._harvester.batches(sheets, looks, upto, choose, take)))

    def _jittered(self, boxes: Boxes, shift: float, scale: float, stretch: float = 0) -> Floats:
        """Rows whose box and window lie near the given boxes."""
        random, size = self._random, sides(boxes)
        middles = centres(boxes) + random.uniform(-shift, shift, size.shape) * np.sqrt(size.prod(axis=1))[:, None]
        growth = random.uniform(-scale, scale, (len(size), 1)) + random.uniform(-stretch, stretch, size.shape)
        rows = np.zeros((len(boxes), Column.COUNT), np.float32)
        rows[:, :4] = rows[WINDOW] = around(middles, size * np.exp(growth))
        return rows

    def _some(self, seen: Sighting, wanted: np.ndarray, most: float) -> tuple[Floats, Boxes]:
        chosen = self._random.permutation(np.flatnonzero(wanted))[: math.ceil(most)]
        return seen.rows[chosen], seen.targets[chosen]

    def train_vote(self) -> Iterator[float]:
        harvester, window, x = self._harvester, self._layout.window, self.x
        half_cell = 2 / math.sqrt(window.object_height * window.object_width)

        def placed(seen: Sighting) -> tuple[Floats, Boxes]:
            boxes = seen.scene.boxes.repeat(2, axis=0)
            return self._jittered(self._layout.windows_on(boxes), half_cell * x.get("vote_jitter", 0.8), 0.1), boxes

        def strongest(seen: Sighting) -> tuple[Floats, Boxes]:
            votes = np.where(seen.background, seen.rows[:, Column.VOTE], -np.inf)
            best = votes > np.sort(votes)[-min(len(votes), math.ceil(x.get("vote_mined", 0.02) * seen.windows) + 1) :][:1].sum()
            return self._some(seen, best, 60)

        def at_random(seen: Sighting) -> tuple[Floats, Boxes]:
            return self._some(seen, seen.background, 40)

        take = harvester.window_cells
        positives = self._all(True, self._looks(40, 0.7), Upto.PROPOSALS, placed, take).samples
        negatives = self._all(False, self._looks(40, 0.7), Upto.PROPOSALS, at_random, take).samples
        vote = Mixture(window, 0, self._recipe.vote_views, positives, negatives, self._random)
        rounds = 3
        for turn in range(rounds):
            if turn:
                mined = self._all(False, self._looks(80, 0.7), Upto.PROPOSALS, strongest, take).samples
                negatives = np.concatenate([negatives, mined])
            counts = [len(positives), len(negatives)]
            signs, chances = np.repeat(np.float32([1, -1]), counts), np.repeat(1 / np.maximum(np.float32(counts), 1), counts)
            decay = x.get("vote_decay", 200) / self._objects**0.5
            vote.fit(np.concatenate([positives, negatives]), signs, chances, self._looks(100 * (turn + 1), 0.5), decay, x.get("vote_rate", 1))
            arrays = vote.arrays("vote")
            self._update({name: arrays[name] for name in ("vote_roots", "vote_bias", "vote_scale")})
            yield 1 / rounds
        peaks = self._all(False, self._looks(50, 0.3), Upto.PROPOSALS, _background, harvester.nothing)
        if len(peaks.rows):
            share = min(1, x.get("vote_pass", 0.04) * peaks.windows / len(peaks.rows))
            self._update({"vote_floor": np.array(np.quantile(peaks.rows[:, Column.VOTE], 1 - share), np.float32)})

    def _boost(
        self, ferns: Ferns, pool: Pool, upto: Upto, take: Take, positives: Chooser, base: Callable[[Floats], Floats],
        count: int, rounds: int, looks: tuple[int, int], pace: Pace, negatives: Chooser | None = None
    ) -> Iterator[float]:  # fmt: skip
        """Each round brings new scenes, so the ferns seldom meet a sample twice."""
        blocks = math.ceil(count / FERN_BLOCK)
        for turn in range(1, rounds + 1):
            pool.age(self.x.get("age", 0.7))
            for sheets, choose in ((True, positives), (False, negatives or _background)):
                for batch in self._harvester.batches(sheets, looks[not sheets], upto, choose, take):
                    credit = base(batch.rows)
                    pool.offer(sheets, batch.samples, credit, credit + ferns.scores(batch.samples))
            weights = pool.weights(pace.negative_share)
            while len(ferns.floors) < blocks * (turn / rounds) ** 1.3:
                ferns.add_block(pool, weights, pace, self._random)
            yield 1 / rounds

    def train_screen(self) -> Iterator[float]:
        take, x, window = self._harvester.window_cells, self.x, self._layout.window
        near = self._all(True, self._looks(30, 0.7), Upto.PROPOSALS, lambda seen: self._some(seen, seen.overlap > 0.4, 150), take)
        moves = moves_between(near.rows[WINDOW], near.targets)
        decay = x.get("aim_decay", 3000) / self._objects**0.5
        self._update(fit_regressor("aim", near.samples, moves, self._looks(500, 0.5), decay, self._random, x.get("reg_rate", 0.004)))

        def base(rows: Floats) -> Floats:
            return rows[:, Column.VOTE]

        pool = Pool(self._looks(5000, 0.7), window.sample_bytes, self._random)
        pace = Pace(self._looks(2000, 0.4), self._looks(32, 0.5), x.get("screen_rate", 0.3), x.get("damping", 0.3), 2)
        yield from self._boost(
            self._screen, pool, Upto.PROPOSALS, take, lambda seen: self._some(seen, seen.overlap > x.get("screen_iou", 0.6), 75), base,
            x.get("screen_ferns", self._looks(48, 0.5)), 1 + self._looks(1, 0.4), (self._looks(25, 0.6), self._looks(50, 0.6)), pace,
        )  # fmt: skip
        passed = self._all(False, self._looks(80, 0.3), Upto.PROPOSALS, _background, take)
        running = self._screen.block_scores(passed.samples) + base(passed.rows)[:, None]
        self._screen.set_floors(running, self._recipe.hypotheses / 1e4 * passed.windows / max(1, len(running)))
        self._update(self._screen.arrays("screen"))

    def train_detail(self) -> Iterator[float]:
        take, x, patch, recipe = self._harvester.patch_cells, self.x, self._layout.patch, self._recipe

        def positives(seen: Sighting) -> tuple[Floats, Boxes]:
            rows, targets = self._some(seen, seen.overlap > x.get("hit", 0.6), 50)
            boxes = seen.scene.boxes
            return np.concatenate([rows, self._jittered(boxes, 0.06, 0.08, 0.05)]), np.concatenate([targets, boxes])

        each = min(self._looks(5000), int(_POOL_BYTES / 2 / patch.sample_bytes))
        pool = Pool(each, patch.sample_bytes, self._random)
        pace = Pace(min(16000, self._looks(x.get("drawn", 2500), 0.4)), self._looks(x.get("tries", 32), 0.5), x.get("rate", 0.3), x.get("damping", 0.3), x.get("share", 3))
        rounds = 1 + self._looks(2, 0.6)
        looks = self._looks(x.get("sheets", 120) / rounds), self._looks(x.get("scenes", 900) / rounds)
        views = recipe.views or (1 if self._objects < 300 else 2)
        room = (patch.rows - 4) * (patch.cols - 4) // PART_CELLS**2
        fan = None
        for progress in self._boost(
            self._detail, pool, Upto.HYPOTHESES, take, positives, lambda rows: np.zeros(len(rows), np.float32),
            recipe.ferns or self._looks(256, 0.6), rounds, looks, pace,
        ):  # fmt: skip
            if fan is None:
                filled = pool.weights(1) > 0
                rows = (np.flatnonzero(filled & (pool.signs == sign))[:2000] for sign in (1, -1))
                fan = Mixture(patch, 1, views, pool.samples[next(rows)], pool.samples[next(rows)], self._random)
                self._fit_fan(fan, pool, 100)
                fan.add_parts(min(room + 1, 6) if recipe.parts is None else recipe.parts)
            yield progress
        assert fan is not None
        self._fit_fan(fan, pool, x.get("fan_steps", 400))
        del pool

        def near(seen: Sighting) -> tuple[Floats, Boxes]:
            rows, targets = self._some(seen, seen.overlap > 0.42, 60)
            boxes = seen.scene.boxes
            return np.concatenate([rows, self._jittered(boxes, 0.08, 0.1, 0.08)]), np.concatenate([targets, boxes])

        batch = self._all(True, min(self._looks(40, 0.8), int(_POOL_BYTES / 200 / patch.sample_bytes)), Upto.HYPOTHESES, near, take)
        fan.place(batch.samples, np.arange(len(batch.samples)), note=True)
        moves = moves_between(batch.rows[:, :4], batch.targets)
        decay = x.get("refine_decay", 3000) / self._objects**0.5
        refine = fit_regressor("refine", batch.samples, moves, self._looks(400, 0.6), decay, self._random, x.get("reg_rate", 0.004))
        passed = self._all(False, self._looks(80, 0.3), Upto.HYPOTHESES, _background, take)
        self._detail.set_floors(self._detail.block_scores(passed.samples), x.get("detail_pass", 0.2))
        self._update(fan.arrays("fan") | refine | self._detail.arrays("detail"))

    def _fit_fan(self, fan: Mixture, pool: Pool, steps: int) -> None:
        chances = pool.weights(1) ** np.float32(self.x.get("fan_power", 0.5))
        chances[pool.weights(1) == 0] = 0
        for sign in (1, -1):
            chances[pool.signs == sign] /= max(chances[pool.signs == sign].sum(), 1e-9)
        decay = self.x.get("fan_decay", 200) / self._objects**0.5
        fan.fit(pool.samples, pool.signs, chances, self._looks(steps, 0.5), decay, self.x.get("fan_rate", 1))

    def train_topdown(self) -> Iterator[float]:
        harvester, x = self._harvester, self.x
        if not self._recipe.entries:
            return
        objects = self._all(True, 3, Upto.HYPOTHESES, lambda seen: (self._jittered(seen.scene.boxes, 0, 0), seen.scene.boxes), harvester.patch_pixels)
        others = self._all(False, 20, Upto.HYPOTHESES, lambda seen: self._some(seen, seen.background, 4), harvester.patch_pixels)
        seed = int(self._random.integers(1 << 31))
        codebook = learn_codebook(list(objects.samples), list(others.samples), self._recipe.entries, seed)
        self._update({"entry_kinds": codebook.kind, "entry_particles": codebook.draw(EFFORTS[0][1], seed, 0.5)})

        def base(rows: Floats) -> Floats:
            return rows[:, Column.VOTE] + rows[:, Column.SCREEN]

        pool = Pool(self._looks(4000, 0.7), TAIL, self._random)
        pace = Pace(self._looks(2000, 0.4), 24, 0.2, 0.5, 2)
        yield from self._boost(
            self._topdown, pool, Upto.HYPOTHESES, harvester.particle_fits,
            lambda seen: self._some(seen, seen.overlap > x.get("hit", 0.6), 75), base, self._looks(32, 0.4), 1,
            (self._looks(40, 0.7), self._looks(120, 0.7)), pace,
        )  # fmt: skip
        passed = self._all(False, self._looks(60, 0.3), Upto.HYPOTHESES, _background, harvester.particle_fits)
        self._topdown.set_floors(self._topdown.block_scores(passed.samples) + base(passed.rows)[:, None], x.get("topdown_pass", 0.6))
        self._update(self._topdown.arrays("topdown"))


def _background(seen: Sighting) -> tuple[Floats, Boxes]:
    return seen.rows[seen.background], seen.targets[seen.background]
