"""The inner loops of training."""

include "common.pxi"
include "ferns.pxi"

cdef enum:
    BINS = 32  # of a difference of two bytes, four values each
    LEAVES = 1 << FERN_DEPTH
    MOST_DRAWN = 16384


def fern_leaves(const uint8_t[:, ::1] samples, const int16_t[:, :, ::1] tests):
    """The leaf of every fern (rows) for every sample (columns)."""
    result = np.empty((tests.shape[0], samples.shape[0]), np.uint8)
    cdef uint8_t[:, ::1] leaves = result
    cdef Py_ssize_t sample, fern
    with nogil:
        for sample in range(samples.shape[0]):
            for fern in range(tests.shape[0]):
                leaves[fern, sample] = fern_leaf(<const Test*>&tests[fern, 0, 0], &samples[sample, 0])
    return result


def fern_totals(const uint8_t[:, ::1] samples, const int16_t[:, :, ::1] tests, const int8_t[:, ::1] tables):
    """Each sample's running sum of table entries after each block of ferns."""
    result = np.empty((samples.shape[0], tests.shape[0] // FERN_BLOCK), np.float32)
    cdef float[:, ::1] totals = result
    cdef Py_ssize_t sample, block, total
    with nogil:
        for sample in range(totals.shape[0]):
            total = 0
            for block in range(totals.shape[1]):
                total += sum_block(<const Test*>&tests[0, 0, 0], &tables[0, 0], block, &samples[sample, 0])
                totals[sample, block] = total
    return result


def gather_columns(const uint8_t[:, ::1] samples, const int64_t[::1] rows, const int64_t[::1] features):
    """samples[rows][:, features].T, a tile at a time."""
    result = np.empty((features.shape[0], rows.shape[0]), np.uint8)
    cdef uint8_t[:, ::1] columns = result
    cdef Py_ssize_t tile, row, feature, at, count
    cdef const uint8_t* sources[16]
    with nogil:
        for tile in range((rows.shape[0] + 15) // 16):
            count = min(16, rows.shape[0] - 16 * tile)
            for row in range(count):
                sources[row] = &samples[rows[16 * tile + row], 0]
            for feature in range(features.shape[0]):
                at = features[feature]
                for row in range(count):
                    columns[feature, 16 * tile + row] = sources[row][at]
    return result


cdef struct Split:
    float gain
    Py_ssize_t first, second, margin


cdef struct Growth:
    const uint8_t* columns
    const int64_t* slopes  # each sample's gradient in the upper half, its curvature in the lower
    Py_ssize_t count, features, leaves
    float damping
    uint64_t random
    uint8_t leaf[MOST_DRAWN]
    int16_t slot[MOST_DRAWN]
    int64_t histogram[BINS * LEAVES]


cdef inline Py_ssize_t draw(Growth* growth, Py_ssize_t limit) noexcept nogil:
    growth.random = growth.random * 6364136223846793005ULL + 1442695040888963407ULL
    return ((growth.random >> 32) * limit) >> 32


cdef void try_pair(Growth* growth, Py_ssize_t first, Py_ssize_t second, Split* best) noexcept nogil:
    """Find the margin at which first - second splits all leaves best, by the Newton gain."""
    cdef Py_ssize_t sample, leaf, cut, count = growth.count, leaves = growth.leaves
    cdef const uint8_t* a = growth.columns + first * count
    cdef const uint8_t* b = growth.columns + second * count
    cdef const int64_t* slopes = growth.slopes
    cdef int64_t* histogram = growth.histogram
    cdef int64_t running
    cdef int32_t gradients[BINS]
    cdef int32_t curvatures[BINS]
    cdef float gains[BINS]
    cdef float left, right, damping = growth.damping
    for sample in range(count):
        growth.slot[sample] = growth.leaf[sample] * BINS + (<uint8_t>(a[sample] - b[sample] + 64) >> 2)
    memset(histogram, 0, BINS * leaves * sizeof(int64_t))
    for sample in range(count):
        histogram[growth.slot[sample]] += slopes[sample]
    memset(gains, 0, sizeof(gains))
    for leaf in range(leaves):
        running = 0
        for cut in range(BINS):
            running += histogram[leaf * BINS + cut]
            gradients[cut], curvatures[cut] = <int32_t>(running >> 32), <int32_t>running
        for cut in range(BINS):
            left, right = <float>gradients[cut], <float>(<int32_t>(running >> 32) - gradients[cut])
            gains[cut] += (
                left * left / (<float>curvatures[cut] + damping)
                + right * right / (<float>(<int32_t>running - curvatures[cut]) + damping)
            )
    for cut in range(BINS - 1):
        if gains[cut] > best.gain:
            best.gain, best.first, best.second, best.margin = gains[cut], first, second, 4 * cut - 61


cdef class FernGrower:
    """Grows ferns greedily on drawn samples, given as one row for each feature. The last feature must be zero."""

    cdef Growth growth
    cdef const uint8_t[:, ::1] columns

    def __init__(self, const uint8_t[:, ::1] columns, uint64_t seed):
        if not 0 < columns.shape[1] <= MOST_DRAWN:
            raise ValueError("too many or too few samples")
        self.columns = columns
        self.growth.columns, self.growth.random = &columns[0, 0], seed
        self.growth.features, self.growth.count = columns.shape[0], columns.shape[1]

    def grow(self, const int64_t[::1] slopes, float damping, Py_ssize_t tries):
        """One fern's tests, and each sample's leaf."""
        cdef Growth* growth = &self.growth
        cdef Py_ssize_t depth, attempt, sample, zero = growth.features - 1
        cdef Split best
        cdef const uint8_t* a
        cdef const uint8_t* b
        result = np.empty((FERN_DEPTH, 3), np.int16)
        cdef int16_t[:, ::1] tests = result
        growth.slopes, growth.damping = &slopes[0], damping
        with nogil:
            memset(growth.leaf, 0, growth.count)
            for depth in range(FERN_DEPTH):
                growth.leaves, best.gain, best.first, best.second, best.margin = 1 << depth, -1, 0, zero, 0
                # Random tests first, then new partners for each side of the best.
                for attempt in range(tries // 2):
                    try_pair(growth, draw(growth, zero), draw(growth, zero) if attempt & 1 else zero, &best)
                for attempt in range(tries // 4):
                    try_pair(growth, best.first, draw(growth, zero), &best)
                for attempt in range(tries // 4):
                    try_pair(growth, draw(growth, zero), best.second, &best)
                tests[depth, 0], tests[depth, 1], tests[depth, 2] = best.first, best.second, best.margin
                a, b = growth.columns + best.first * growth.count, growth.columns + best.second * growth.count
                for sample in range(growth.count):
                    growth.leaf[sample] = 2 * growth.leaf[sample] + (a[sample] - b[sample] > best.margin)
        return result, np.array(<uint8_t[:growth.count]>&growth.leaf[0])


def add_windows(
    float[:, :, :, ::1] sums, const uint8_t[:, ::1] samples, Py_ssize_t grid_cols, const int64_t[:, ::1] places,
    const float[::1] weights,
):
    """For each place (sample, filter, row, column), add its weighted cells to that filter's sum."""
    cdef Py_ssize_t index, row, at, width = sums.shape[2] * CHANNELS
    cdef const uint8_t* cells
    cdef float* out
    cdef float weight
    with nogil:
        for index in range(places.shape[0]):
            weight = weights[index]
            for row in range(sums.shape[1]):
                cells = &samples[places[index, 0], ((places[index, 2] + row) * grid_cols + places[index, 3]) * CHANNELS]
                out = &sums[places[index, 1], row, 0, 0]
                for at in range(width):
                    out[at] += weight * cells[at]
