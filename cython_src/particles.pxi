# Stage 4: particles look for the codebook's entries in a hypothesis's patch.
# The patch has one size, so each particle's boundary is traced once, when the model loads.

cdef enum:
    MOST_EFFORTS = 8
    MOST_PARTICLES = 256

cdef float VARIANCE_FLOOR = 6


cdef struct Particles:
    const int32_t* spans  # particle after particle
    const float* weights  # two for each: of its fit with the sign of its contrast, and without
    float bias
    Py_ssize_t count


cdef int trace_particles(
    Arena arena, Particles* particles, const Grid* grid, const int32_t[:] kinds, const float[:, :] poses, int step
) except -1:
    cdef Py_ssize_t index, rows = pixels_for(grid.rows), cols = pixels_for(grid.cols)
    cdef int32_t* spans = <int32_t*>arena.take(4 * kinds.shape[0] * span_list_size(cols))
    particles.spans, particles.count = spans, kinds.shape[0]
    for index in range(particles.count):
        spans += rasterise_template(
            kinds[index], poses[index, 0], poses[index, 1], poses[index, 2], poses[index, 3], poses[index, 4], step,
            rows, cols, spans,
        )


cdef void fit_particles(
    const Particles* particles, const Patch* patch, const Grid* grid, uint64_t* sums, float* fits
) noexcept nogil:
    """The root of each particle's log likelihood ratio, with the sign of its contrast."""
    cdef const int32_t* spans = particles.spans
    cdef Py_ssize_t index
    cdef float fit, contrast
    prefix_sums(patch.plane.pixels, patch.plane.stride, pixels_for(grid.rows), pixels_for(grid.cols), sums)
    for index in range(particles.count):
        fit = score_spans(sums, spans, VARIANCE_FLOOR, &contrast)
        fits[index] = copysignf(sqrtf(fabsf(fit)), contrast)
        spans += SPAN_HEADER + 2 * (spans[0] + spans[1])


cdef float look_down(const Particles* particles, const Patch* patch, const Grid* grid, uint64_t* sums) noexcept nogil:
    """The log odds that the particles add to the other stages'."""
    cdef float fits[MOST_PARTICLES]
    cdef float score = particles.bias
    cdef Py_ssize_t index
    if particles.count:
        fit_particles(particles, patch, grid, sums, fits)
    for index in range(particles.count):
        score += particles.weights[2 * index] * fits[index] + particles.weights[2 * index + 1] * fabsf(fits[index])
    return score
