# One model in native form, and the checks of stages 4 and 5 on one hypothesis.

cdef enum:
    PART_FLOATS = 3 * MOST_PARTS


cdef struct Stages:
    Voter voter
    Grid patch
    Particles particles[MOST_EFFORTS]
    Ferns topdown, detail, mirrored_detail
    Fan fan
    Regressor refine
    const float* fusion  # weights of vote, screen, topdown, detail and fan, then a bias
    float second_look  # the least score that earns one


cdef struct Bench:
    # One thread's scratch.
    Patch patch
    uint64_t* sums
    uint8_t* evidence


cdef struct Spent:
    double sketch, vote, topdown, fan, mark


cdef inline void charge(Spent* spent, double* stage) noexcept nogil:
    """Add the time since the last mark to a stage."""
    cdef double time = now()
    stage[0] += time - spent.mark
    spent.mark = time


cdef class Cascade(Arena):
    """A model's arrays as the kernels want them. rtdet.models.cells checks them first; nothing here does."""

    cdef Stages stages

    def __init__(self, arrays, efforts, mirrored_tests):
        cdef Stages* stages = &self.stages
        cdef Voter* voter = &stages.voter
        voter.window, stages.patch = make_grid(arrays["window"]), make_grid(arrays["patch"])
        load_filters(self, &voter.patterns, arrays["vote_roots"])
        voter.scale, voter.floor = arrays["vote_scale"], arrays["vote_floor"]
        voter.bias = <int32_t*>self.copy(np.rint(arrays["vote_bias"][::2] / voter.scale).clip(-1e8, 1e8), np.int32)
        self.load_named_ferns(&voter.screen, arrays, "screen", arrays["screen_tests"])
        self.load_named_ferns(&stages.topdown, arrays, "topdown", arrays["topdown_tests"])
        self.load_named_ferns(&stages.detail, arrays, "detail", arrays["detail_tests"])
        self.load_named_ferns(&stages.mirrored_detail, arrays, "detail", mirrored_tests)
        load_regressor(self, &voter.aim, arrays["aim_weights"], arrays["aim_scale"], arrays["aim_bias"])
        load_regressor(self, &stages.refine, arrays["refine_weights"], arrays["refine_scale"], arrays["refine_bias"])
        for effort, (step, each) in enumerate(efforts):
            load_particles(
                self, &stages.particles[<Py_ssize_t>effort], &stages.patch, arrays["entry_kinds"],
                arrays["entry_particles"], step, each,
            )
        load_fan(
            self, &stages.fan, arrays["fan_roots"], arrays["fan_parts"], arrays["fan_anchors"], arrays["fan_springs"],
            arrays["fan_bias"], arrays["fan_scale"], stages.patch.cols,
        )
        stages.fusion = <const float*>self.copy(arrays["fusion"], np.float32)
        stages.second_look = arrays["second_look"]

    cdef int load_named_ferns(self, Ferns* ferns, arrays, name, tests) except -1:
        load_ferns(self, ferns, tests, arrays[name + "_tables"], arrays[name + "_floors"], arrays[name + "_scale"])


cdef int allocate_bench(Arena arena, Bench* bench, Py_ssize_t rows, Py_ssize_t cols) except -1:
    allocate_patch(arena, &bench.patch, rows, cols)
    bench.sums = <uint64_t*>arena.take(8 * (pixels_for(rows) + 1) * pixels_for(cols))
    bench.evidence = <uint8_t*>arena.take(TAIL)


cdef inline float fuse(const Stages* stages, const Hypothesis* item) noexcept nogil:
    cdef const float* weights = stages.fusion
    return (
        weights[0] * item.vote + weights[1] * item.screen + weights[2] * item.topdown + weights[3] * item.detail
        + weights[4] * item.fan + weights[5]
    )


cdef float place_parts(const Stages* stages, uint8_t* cells, Box* box, float* parts) noexcept nogil:
    """The fan's score. Writes each part's place in the frame and its score, and refines the box."""
    cdef const Grid* grid = &stages.patch
    cdef const Fan* fan = &stages.fan
    cdef float cell_width = CELL * (box.right - box.left) / grid.object_width
    cdef float cell_height = CELL * (box.bottom - box.top) / grid.object_height
    cdef float x = (box.left + box.right + (fan.parts.cols - grid.cols) * cell_width) / 2
    cdef float y = (box.top + box.bottom + (fan.parts.rows - grid.rows) * cell_height) / 2
    cdef Placement placement
    cdef Py_ssize_t part
    place(fan, cells, &placement)
    for part in range(fan.parts_per_view):
        parts[3 * part] = x + placement.parts[part][1] * cell_width
        parts[3 * part + 1] = y + placement.parts[part][0] * cell_height
        parts[3 * part + 2] = placement.parts[part][2]
    note_shifts(fan, &placement, cells + grid_bytes(grid))
    box[0] = regress(&stages.refine, cells, box)
    return placement.score


cdef bint verify(
    const Stages* stages, Py_ssize_t effort, const Plane* octaves, Bench* bench, Hypothesis* item, float* parts,
    Spent* spent,
) noexcept nogil:
    """Whether a hypothesis survives. If so it has its final box, score and parts."""
    cdef const Grid* grid = &stages.patch
    cdef Patch* patch = &bench.patch
    draw_patch(patch, octaves, grid, &item.box)
    if stages.topdown.blocks:
        look_down(&stages.particles[effort], patch, grid, bench.sums, bench.evidence)
        item.topdown = score_ferns(&stages.topdown, bench.evidence, item.vote + item.screen)
    charge(spent, &spent.topdown)
    if item.topdown == REJECTED:
        return False
    sketch_patch(patch, grid)
    item.detail = score_ferns(&stages.detail, patch.cells, 0)
    if item.detail != REJECTED:
        item.fan = place_parts(stages, patch.cells, &item.box, parts)
        if fuse(stages, item) >= stages.second_look:
            # Better centred, and read in the mirror, the same ferns give a nearly independent opinion.
            draw_patch(patch, octaves, grid, &item.box)
            sketch_patch(patch, grid)
            item.detail = (item.detail + score_ferns(&stages.mirrored_detail, patch.cells, -REJECTED)) / 2
            item.fan = (item.fan + place_parts(stages, patch.cells, &item.box, parts)) / 2
        item.score = fuse(stages, item)
    charge(spent, &spent.fan)
    return item.detail != REJECTED
