# One model in native form, and the checks of stages 4 and 5 on one hypothesis.

cdef enum:
    PART_FLOATS = 3 * MOST_PARTS

cdef float SCREEN_SHARE = 0.5  # of the score that the floors apply to
cdef float SECOND_SHARE = 0.6  # of the scores, for the second look


cdef struct Stages:
    Voter voter
    Grid patch
    Particles particles[MOST_EFFORTS]
    Linear detail, refine
    Fan fan
    float detail_floor, topdown_floor
    const float* fusion  # weights of vote, screen, topdown, detail and fan, then a bias
    float second_look  # the least score that earns one


cdef struct Bench:
    # One thread's scratch.
    Patch patch
    uint64_t* sums


cdef struct Spent:
    double sketch, vote, topdown, fan, mark


cdef inline void charge(Spent* spent, double* stage) noexcept nogil:
    """Add the time since the last mark to a stage."""
    cdef double time = now()
    stage[0] += time - spent.mark
    spent.mark = time


cdef class Cascade(Arena):
    """A model's arrays, with mirror images, as the kernels want them. rtdet.models.cells checks them; this does not."""

    cdef Stages stages

    def __init__(self, arrays, efforts):
        cdef Stages* stages = &self.stages
        cdef Voter* voter = &stages.voter
        cdef Particles* particles = stages.particles
        voter.window, stages.patch = make_grid(arrays["window"]), make_grid(arrays["patch"])
        load_filters(self, &voter.patterns, arrays["vote_roots"])
        voter.scale, voter.floor = arrays["vote_scale"], arrays["vote_floor"]
        voter.screen_floor = arrays["screen_floor"]
        voter.bias = <int32_t*>self.copy(np.rint(arrays["vote_bias"][::2] / voter.scale).clip(-1e8, 1e8), np.int32)
        voter.size_prior = <const float*>self.copy(arrays["size_prior"], np.float32)
        load_linear(self, &voter.screen, arrays["screen_roots"], arrays["screen_scale"], arrays["screen_bias"])
        load_linear(self, &voter.aim, arrays["aim_weights"], arrays["aim_scale"], arrays["aim_bias"])
        load_linear(self, &stages.detail, arrays["detail_roots"], arrays["detail_scale"], arrays["detail_bias"])
        load_linear(self, &stages.refine, arrays["refine_weights"], arrays["refine_scale"], arrays["refine_bias"])
        for (step, count), weights, bias in zip(efforts, arrays["particle_weights"], arrays["particle_bias"]):
            trace_particles(
                self, particles, &stages.patch, arrays["particle_kinds"][:count], arrays["particle_poses"], step
            )
            particles.weights, particles.bias = <const float*>self.copy(weights, np.float32), bias
            particles += 1
        load_fan(self, &stages.fan, arrays, stages.patch.cols)
        stages.detail_floor, stages.topdown_floor = arrays["detail_floor"], arrays["topdown_floor"]
        stages.fusion, stages.second_look = <const float*>self.copy(arrays["fusion"], np.float32), arrays["second_look"]


cdef int allocate_bench(Arena arena, Bench* bench, Py_ssize_t rows, Py_ssize_t cols) except -1:
    allocate_patch(arena, &bench.patch, rows, cols)
    bench.sums = <uint64_t*>arena.take(8 * (pixels_for(rows) + 1) * pixels_for(cols))


cdef inline float fuse(const Stages* stages, const Hypothesis* item) noexcept nogil:
    cdef const float* weights = stages.fusion
    return (
        weights[0] * item.vote + weights[1] * item.screen + weights[2] * item.topdown + weights[3] * item.detail
        + weights[4] * item.fan + weights[5] + item.bonus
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
    box[0] = regress(&stages.refine, <Py_ssize_t>placement.view, cells, box)
    return placement.score


cdef inline float look_closely(const Stages* stages, const Plane* octaves, Patch* patch, const Box* box) noexcept nogil:
    """Sketch the patch round a box, and score it as a rigid whole."""
    cdef Py_ssize_t view
    draw_patch(patch, octaves, &stages.patch, box)
    sketch_patch(patch, &stages.patch)
    return best_view(&stages.detail, patch.cells, &view)


cdef bint verify(
    const Stages* stages, Py_ssize_t effort, const Plane* octaves, Bench* bench, Hypothesis* item, float* parts,
    Spent* spent,
) noexcept nogil:
    """Whether a hypothesis survives. If so it has its final box, score and parts."""
    cdef const Grid* grid = &stages.patch
    cdef Patch* patch = &bench.patch
    item.bonus = size_bonus(&stages.voter, area(&item.box), octaves)
    cdef float credit = SCREEN_SHARE * item.screen + item.bonus
    item.detail = look_closely(stages, octaves, patch, &item.box)
    charge(spent, &spent.fan)
    if credit + item.detail < stages.detail_floor:
        return False
    item.topdown = look_down(&stages.particles[effort], patch, grid, bench.sums)
    charge(spent, &spent.topdown)
    if credit + item.detail + item.topdown < stages.topdown_floor:
        return False
    item.fan = place_parts(stages, patch.cells, &item.box, parts)
    if fuse(stages, item) >= stages.second_look:
        # The box now sits better on the object, and the cells fall differently.
        item.detail += SECOND_SHARE * (look_closely(stages, octaves, patch, &item.box) - item.detail)
        item.fan += SECOND_SHARE * (place_parts(stages, patch.cells, &item.box, parts) - item.fan)
    item.bonus = size_bonus(&stages.voter, area(&item.box), octaves)
    item.score = fuse(stages, item)
    charge(spent, &spent.fan)
    return True
