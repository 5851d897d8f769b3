# Stage 4: particles look for each codebook entry in a hypothesis's patch.
# The patch has one size, so each particle's boundary is traced once, when the model loads.

cdef enum:
    MOST_EFFORTS = 8

cdef float VARIANCE_FLOOR = 6


cdef struct Particles:
    const int32_t* spans  # entry after entry, particle after particle
    Py_ssize_t entries, each, step


cdef int load_particles(
    Arena arena, Particles* particles, const Grid* grid, kinds, const float[:, :, :] poses, int step, Py_ssize_t each
) except -1:
    cdef Py_ssize_t entry, index, rows = pixels_for(grid.rows), cols = pixels_for(grid.cols)
    cdef int32_t* spans = <int32_t*>arena.take(4 * len(kinds) * each * span_list_size(cols))
    particles.spans, particles.entries, particles.each, particles.step = spans, len(kinds), each, step
    for entry in range(particles.entries):
        for index in range(each):
            spans += rasterise_template(
                kinds[entry], poses[entry, index, 0], poses[entry, index, 1], poses[entry, index, 2],
                poses[entry, index, 3], poses[entry, index, 4], step, rows, cols, spans,
            )


cdef inline uint8_t fit_byte(float fit) noexcept nogil:
    cdef int size = <int>min(31.0, 36 * sqrtf(fabsf(fit)))
    return 32 + size if fit > 0 else 32 - size


cdef void look_down(
    const Particles* particles, const Patch* patch, const Grid* grid, uint64_t* sums, uint8_t* evidence
) noexcept nogil:
    """Two bytes for each entry: its best fit with bright inside dark, and the reverse. The step follows."""
    cdef const int32_t* spans = particles.spans
    cdef Py_ssize_t entry, _
    cdef float fit, contrast, brightest, darkest
    prefix_sums(patch.plane.pixels, patch.plane.stride, pixels_for(grid.rows), pixels_for(grid.cols), sums)
    memset(evidence, 0, TAIL)
    for entry in range(particles.entries):
        brightest, darkest = -1, 1
        for _ in range(particles.each):
            fit = score_spans(sums, spans, VARIANCE_FLOOR, &contrast)
            fit = copysignf(fit, contrast)
            brightest, darkest = max(brightest, fit), min(darkest, fit)
            spans += SPAN_HEADER + 2 * (spans[0] + spans[1])
        evidence[2 * entry], evidence[2 * entry + 1] = fit_byte(brightest), fit_byte(darkest)
    evidence[TAIL - 2] = 4 * particles.step
