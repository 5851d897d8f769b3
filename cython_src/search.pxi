# The loops over a frame. Each reads the clock, and each thread has a Worker of its own.

cdef enum:
    MOST_MODELS = 30
    SEED_REACH = 3  # cells round a tracked object in which the vote runs on every frame
    SEED_RANK = 1000  # added to the scores of tracked objects, so that they are checked first

cdef float SAME_HYPOTHESIS = 0.65  # from this overlap
cdef float SURE = 2  # log odds from which an object's other hypotheses need no check
cdef float WELL_AIMED = 0.7  # if the checks moved its box no further than this overlap
cdef float LEEWAY = 0.045  # large windows are few, so more of them can be checked


cdef struct Level:
    # A row of rtdet.detector.geometry's table.
    double step, left, top, rows, cols, models


cdef struct Band:
    # The windows of a level that end in rows `first` to `last`.
    int32_t level, first, last


cdef class Worker(Arena):
    cdef View view
    cdef Plane plane
    cdef Sketcher sketcher
    cdef uint8_t* cells
    cdef Ballot ballot
    cdef Bench bench
    cdef Hypotheses found
    cdef Spent spent
    cdef Py_ssize_t level, drawn  # the level in hand, and how many of its pixel rows are ready

    def __dealloc__(self):
        free(self.found.items)


cdef class Search(Arena):
    """Runs stages 2 to 5 of some cascades on a pyramid."""

    cdef Pyramid pyramid
    cdef list cascades, workers
    cdef const Stages* stages[MOST_MODELS]
    cdef Py_ssize_t models
    cdef const double[:, ::1] levels
    cdef Hypotheses ranked
    cdef float[:, ::1] parts, settled  # for each hypothesis; for each leader, a box that is sure
    cdef const uint8_t[:, ::1] allowed

    def __init__(self, Pyramid pyramid, cascades, Py_ssize_t threads):
        if len(cascades) > MOST_MODELS:
            raise ValueError("too many models")
        self.pyramid, self.cascades, self.models = pyramid, list(cascades), len(cascades)
        for model in range(self.models):
            self.stages[model] = &(<Cascade?>cascades[model]).stages
        self.workers = [None] * threads
        self.make_room(256)

    def __dealloc__(self):
        free(self.ranked.items)

    cdef make_room(self, Py_ssize_t hypotheses):
        self.parts = np.empty((hypotheses, PART_FLOATS), np.float32)
        self.settled = np.empty((hypotheses, 4), np.float32)

    def prepare(self, levels, allowed=None):
        """Make room for a table of levels. `allowed` is a map over the frame of where hypotheses may be centred."""
        cdef Py_ssize_t rows = 1, cols = 1, patch_rows = 1, patch_cols = 1, model
        cdef const Stages* stages
        cdef Worker worker
        self.levels, self.allowed = levels, allowed
        for model in range(self.models):
            stages = self.stages[model]
            patch_rows = max(patch_rows, stages.patch.rows, stages.voter.window.rows + 2 * SEED_REACH)
            patch_cols = max(patch_cols, stages.patch.cols, stages.voter.window.cols + 2 * SEED_REACH)
        if len(levels):
            rows, cols = int(levels[:, 3].max()), int(levels[:, 4].max())
        for index in range(len(self.workers)):
            self.workers[index] = worker = Worker()
            allocate_view(worker, &worker.view, pixels_for(cols))
            allocate_plane(worker, &worker.plane, pixels_for(rows), pixels_for(cols))
            allocate_sketcher(worker, &worker.sketcher, cols)
            allocate_bench(worker, &worker.bench, patch_rows, patch_cols)
            worker.cells = <uint8_t*>worker.take(rows * cols * CHANNELS)
            worker.ballot.layout = <int32_t*>worker.take(8 * patch_rows * patch_cols)
            worker.ballot.votes = <int32_t*>worker.take(4 * max(cols, patch_cols))
            worker.ballot.peaks = <int32_t*>worker.take(4 * max(cols, patch_cols))
            worker.ballot.sample = <uint8_t*>worker.take(patch_rows * patch_cols * CHANNELS + TAIL)

    def start(self):
        """Forget the last frame."""
        cdef Worker worker
        for worker in self.workers:
            worker.found.count, worker.level = 0, -1
            memset(&worker.spent, 0, sizeof(Spent))

    cdef void sketch_down_to(self, Worker worker, const Band* band, Py_ssize_t tallest, Py_ssize_t last) noexcept nogil:
        """Have the rows of cells ready that the windows ending just above row `last` hold."""
        cdef const Level* level = <const Level*>&self.levels[band.level, 0]
        cdef Py_ssize_t rows = <Py_ssize_t>level.rows, cols = <Py_ssize_t>level.cols, first = max(0, last - tallest)
        cdef Py_ssize_t needed = pixel_rows_needed(last, rows)
        cdef bint afresh = worker.level != band.level or not first <= worker.sketcher.next_row < last
        if afresh:
            aim_view(
                &worker.view, self.pyramid.octaves, level.left - BORDER * level.step, level.top - BORDER * level.step,
                level.step, level.step, pixels_for(cols),
            )
            worker.plane.stride = round_up(pixels_for(cols), 16)
            worker.level, worker.drawn = band.level, CELL * max(0, first - 1)
        draw_view(&worker.view, &worker.plane, worker.drawn, needed)
        worker.drawn = needed
        if afresh:
            start_sketch(&worker.sketcher, &worker.plane, rows, cols, first)
        continue_sketch(&worker.sketcher, last, worker.cells)

    def windows_in(self, const int32_t[:, ::1] bands):
        cdef Py_ssize_t index, windows = 0
        cdef const Band* band
        for index in range(bands.shape[0]):
            band = <const Band*>&bands[index, 0]
            windows += <Py_ssize_t>(<const Level*>&self.levels[band.level, 0]).cols * (band.last - band.first)
        return windows

    def vote(self, Py_ssize_t thread, int32_t[:, ::1] bands, double seconds):
        """Stages 2 and 3 on bands, in order, for about so long. Each band's first row advances as it is done."""
        cdef Worker worker = self.workers[thread]
        cdef Spent* spent = &worker.spent
        cdef Py_ssize_t index, model, tallest, row, models
        cdef const Level* level
        cdef Band* band
        cdef Field field
        cdef double deadline, began
        cdef bint late = False
        with nogil:
            spent.mark = now()
            deadline = spent.mark + seconds
            for index in range(bands.shape[0]):
                band = <Band*>&bands[index, 0]
                level = <const Level*>&self.levels[band.level, 0]
                field.cells, field.cols = worker.cells, <Py_ssize_t>level.cols
                field.left, field.top = level.left, level.top
                field.step, field.frame = level.step, self.pyramid.octaves
                tallest, models = 0, <Py_ssize_t>level.models
                for model in range(self.models):
                    if models >> model & 1:
                        tallest = max(tallest, self.stages[model].voter.window.rows)
                while band.first < band.last and not late:
                    began = spent.mark
                    self.sketch_down_to(worker, band, tallest, band.first + 1)
                    charge(spent, &spent.sketch)
                    for model in range(self.models):
                        row = band.first + 1 - self.stages[model].voter.window.rows
                        if models >> model & 1 and row >= 0:
                            vote_row(&self.stages[model].voter, model, &worker.ballot, &field, row, &worker.found)
                    charge(spent, &spent.vote)
                    band.first += 1
                    late = spent.mark + (spent.mark - began) / 2 > deadline
                if late:
                    break

    def seed(self, const float[:, ::1] boxes, const int64_t[::1] models, double seconds):
        """Propose tracked objects again: each box as it is, and the best vote near it. Returns how many it reached."""
        cdef Worker worker = self.workers[0]
        cdef Py_ssize_t index = 0
        cdef double deadline
        with nogil:
            worker.spent.mark = now()
            deadline = worker.spent.mark + seconds
            while index < boxes.shape[0] and (index == 0 or worker.spent.mark < deadline):
                self.seed_one(worker, <const Box*>&boxes[index, 0], models[index], boxes.shape[0] - index)
                charge(&worker.spent, &worker.spent.vote)
                index += 1
        return index

    cdef void seed_one(self, Worker worker, const Box* box, Py_ssize_t model, float urgency) noexcept nogil:
        cdef const Voter* voter = &self.stages[model].voter
        cdef Patch* patch = &worker.bench.patch
        cdef Hypotheses* found = &worker.found
        cdef Grid grid = voter.window
        cdef Py_ssize_t row, index, first = found.count, best = -1
        cdef float step = sqrtf(area(box) / (grid.object_height * grid.object_width))
        cdef float x = (box.left + box.right) / 2, y = (box.top + box.bottom) / 2
        cdef Box window = box_around(x, y, step * grid.object_width, step * grid.object_height)
        cdef Hypothesis item
        cdef Field field
        grid.rows += 2 * SEED_REACH
        grid.cols += 2 * SEED_REACH
        draw_patch(patch, self.pyramid.octaves, &grid, &window)
        sketch_patch(patch, &grid)
        field.cells, field.cols, field.step, field.frame = patch.cells, grid.cols, step, self.pyramid.octaves
        field.left, field.top = x - grid.cols * CELL * step / 2, y - grid.rows * CELL * step / 2
        for row in range(2 * SEED_REACH + 1):
            vote_row(voter, model, &worker.ballot, &field, row, found)
        for index in range(first, found.count):
            if overlap(&found.items[index].box, box) > 0.3 and (
                best < 0 or found.items[index].score > found.items[best].score
            ):
                best = index
        if best >= 0:
            found.items[best].score = 2 * SEED_RANK + urgency
        memset(&item, 0, sizeof(item))
        lay_filters(&voter.patterns, field.cols, worker.ballot.layout)
        count_votes(
            voter, worker.ballot.layout, field.cells + SEED_REACH * (field.cols + 1) * CHANNELS, 1, worker.ballot.votes
        )
        take_window(voter, &field, SEED_REACH, SEED_REACH, worker.ballot.sample, &item)
        item.vote = worker.ballot.votes[0] * voter.scale
        item.screen = best_view(&voter.screen, worker.ballot.sample, &index)
        item.box, item.model, item.score = box[0], model, (1 if best >= 0 else 2) * SEED_RANK + urgency
        append(found, &item)

    cdef bint may_hold(self, const Box* box) noexcept:
        cdef Plane* frame = &self.pyramid.octaves[0]
        cdef Py_ssize_t rows, cols
        if self.allowed is None:
            return True
        rows, cols = self.allowed.shape[0], self.allowed.shape[1]
        return self.allowed[
            clamp(<Py_ssize_t>((box.top + box.bottom) / 2 * rows / frame.rows), 0, rows - 1),
            clamp(<Py_ssize_t>((box.left + box.right) / 2 * cols / frame.cols), 0, cols - 1),
        ]

    def rank(self):
        """Gather the threads' proposals into distinct hypotheses, best first. Returns how many."""
        cdef Worker worker
        cdef Py_ssize_t index, kept
        self.ranked.count = 0
        for worker in self.workers:
            self.ranked.out_of_memory |= worker.found.out_of_memory
            for index in range(worker.found.count):
                if self.may_hold(&worker.found.items[index].box):
                    append(&self.ranked, &worker.found.items[index])
            worker.found.count = 0
        kept = suppress(self.ranked.items, self.ranked.count, SAME_HYPOTHESIS, 2, 2, LEEWAY)
        if kept < 0 or self.ranked.out_of_memory:
            raise MemoryError
        self.ranked.count = kept
        if kept > self.parts.shape[0]:
            self.make_room(2 * kept)
        return kept

    def check(self, Py_ssize_t thread, Py_ssize_t threads, Py_ssize_t effort, double seconds):
        """Stages 4 and 5 on this thread's share of the hypotheses, best first. Returns how many it reached.

        Hypotheses with one leader go to one thread, so which of them are spared does not depend on timing.
        """
        cdef Worker worker = self.workers[thread]
        cdef Py_ssize_t index, reached = 0
        cdef Hypothesis item
        cdef Box* settled
        cdef double deadline
        with nogil:
            worker.spent.mark = now()
            deadline = worker.spent.mark + seconds
            for index in range(self.ranked.count):
                item = self.ranked.items[index]
                if <Py_ssize_t>item.leader % threads != thread:
                    continue
                if reached and worker.spent.mark >= deadline:
                    break
                reached += 1
                item.slot, settled = index, <Box*>&self.settled[<Py_ssize_t>item.leader, 0]
                if item.leader == index:
                    memset(settled, 0, sizeof(Box))
                if overlap(&item.box, settled) <= SAME_OBJECT and verify(
                    self.stages[<Py_ssize_t>item.model], effort, self.pyramid.octaves, &worker.bench, &item,
                    &self.parts[index, 0], &worker.spent,
                ):
                    append(&worker.found, &item)
                    if item.score >= SURE and overlap(&item.box, &self.ranked.items[index].box) > WELL_AIMED:
                        settled[0] = item.box
        return reached

    def hypotheses(self):
        """What `rank` kept."""
        return as_array(self.ranked.items, self.ranked.count)

    def found(self):
        """The proposals after `vote`, or the survivors after `check`."""
        cdef Worker worker
        arrays = [as_array(worker.found.items, worker.found.count) for worker in self.workers]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    def placed_parts(self, Py_ssize_t slot):
        """A survivor's parts: x, y, and a score from 0 to 1."""
        cdef Py_ssize_t model = <Py_ssize_t>self.ranked.items[slot].model
        result = np.empty((self.stages[model].fan.parts_per_view, 3), np.float32)
        cdef float[:, ::1] parts = result
        cdef Py_ssize_t part
        cdef float score
        for part in range(parts.shape[0]):
            score = self.parts[slot, 3 * part + 2]
            parts[part, 0], parts[part, 1] = self.parts[slot, 3 * part], self.parts[slot, 3 * part + 1]
            parts[part, 2] = 0.5 + score / (1 + 2 * fabsf(score))
        return result

    def spent(self):
        """Seconds in the sketch, the vote, stage 4 and stage 5, as a mean over the threads."""
        cdef Worker worker
        cdef double sketch = 0, vote = 0, topdown = 0, fan = 0, threads = len(self.workers)
        for worker in self.workers:
            sketch += worker.spent.sketch
            vote += worker.spent.vote
            topdown += worker.spent.topdown
            fan += worker.spent.fan
        return sketch / threads, vote / threads, topdown / threads, fan / threads
