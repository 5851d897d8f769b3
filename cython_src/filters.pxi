# Linear filters on cells: vote patterns, fan parts and box regression.

cdef enum:
    HEAVIEST = 31  # the largest weight of a filter
    SAFE_VECTORS = 8  # 8 * 2 * STRONGEST * HEAVIEST fits a 16-bit lane


cdef struct Filters:
    # Filters of one shape. Each row is padded with zeros to whole vectors.
    const int8_t* weights
    Py_ssize_t count, rows, cols, row_vectors, vectors


cdef int load_filters(Arena arena, Filters* filters, weights) except -1:
    """From an array of ... x rows x cols x CHANNELS."""
    filters.rows, filters.cols = weights.shape[weights.ndim - 3], weights.shape[weights.ndim - 2]
    rows = weights.reshape(-1, filters.cols * CHANNELS)
    filters.count = len(rows) // filters.rows
    filters.row_vectors = round_up(filters.cols * CHANNELS, VECTOR_BYTES) // VECTOR_BYTES
    filters.vectors = filters.rows * filters.row_vectors
    padded = np.zeros((len(rows), filters.row_vectors * VECTOR_BYTES), np.int8)
    padded[:, :filters.cols * CHANNELS] = rows
    filters.weights = <const int8_t*>arena.copy(padded, np.int8)


cdef void lay_filters(const Filters* filters, Py_ssize_t grid_cols, int32_t* layout) noexcept nogil:
    """Where each vector of a filter falls in a grid of cells."""
    cdef Py_ssize_t row, vector
    for row in range(filters.rows):
        for vector in range(filters.row_vectors):
            layout[row * filters.row_vectors + vector] = row * grid_cols * CHANNELS + vector * VECTOR_BYTES


cdef inline void correlate_four(
    const Filters* filters, Py_ssize_t index, bint paired, const int32_t* layout,
    const uint8_t* a, const uint8_t* b, const uint8_t* c, const uint8_t* d, int32_t* out,
) noexcept nogil:
    """A filter's sums at four places; if `paired`, the next filter's follow, from the same loads."""
    cdef Py_ssize_t vector, lane, start = 0, vectors = filters.vectors
    cdef const int8_t* weights = filters.weights + index * vectors * VECTOR_BYTES
    cdef const int8_t* partner = weights + vectors * VECTOR_BYTES
    cdef Ints totals[8]
    cdef Shorts sums[8]
    cdef Bytes cells[4]
    cdef Py_ssize_t at
    for lane in range(8):
        totals[lane] = all_ints(0)
    while start < vectors:
        for lane in range(8):
            sums[lane] = all_shorts(0)
        for vector in range(start, min(start + SAFE_VECTORS, vectors)):
            at = layout[vector]
            cells[0], cells[1] = load_bytes(a + at), load_bytes(b + at)
            cells[2], cells[3] = load_bytes(c + at), load_bytes(d + at)
            for lane in range(4):
                sums[lane] = add_products(sums[lane], cells[lane], load_bytes(weights + vector * VECTOR_BYTES))
                if paired:
                    sums[4 + lane] = add_products(
                        sums[4 + lane], cells[lane], load_bytes(partner + vector * VECTOR_BYTES)
                    )
        for lane in range(8):
            totals[lane] = add_pairs(totals[lane], sums[lane])
        start += SAFE_VECTORS
    store_totals(out, totals[0], totals[1], totals[2], totals[3])
    if paired:
        store_totals(out + 4, totals[4], totals[5], totals[6], totals[7])


cdef struct Regressor:
    # The shift of a box's centre as a share of its size, and the growth of its sides.
    const int8_t* weights  # 4 rows of `length`
    const float* scale
    const float* bias
    Py_ssize_t length


cdef int load_regressor(Arena arena, Regressor* regressor, weights, scale, bias) except -1:
    regressor.length = round_up(weights.shape[1], VECTOR_BYTES)
    padded = np.zeros((4, regressor.length), np.int8)
    padded[:, :weights.shape[1]] = weights
    regressor.weights = <const int8_t*>arena.copy(padded, np.int8)
    regressor.scale = <const float*>arena.copy(scale, np.float32)
    regressor.bias = <const float*>arena.copy(bias, np.float32)


cdef Box regress(const Regressor* regressor, const uint8_t* evidence, const Box* box) noexcept nogil:
    cdef Py_ssize_t side, at = 0
    cdef float width = box.right - box.left, height = box.bottom - box.top
    cdef Ints totals[4]
    cdef int32_t sums[4]
    cdef float move[4]
    for side in range(4):
        totals[side] = all_ints(0)
    while at < regressor.length:
        for side in range(4):
            totals[side] = add_pairs(totals[side], add_products(
                all_shorts(0), load_bytes(evidence + at), load_bytes(regressor.weights + side * regressor.length + at)
            ))
        at += VECTOR_BYTES
    store_totals(sums, totals[0], totals[1], totals[2], totals[3])
    for side in range(4):
        move[side] = min(0.6, max(-0.6, sums[side] * regressor.scale[side] + regressor.bias[side]))
    # (2 + m) / (2 - m) is close to exp(m), and rounds alike on every system.
    return box_around(
        box.left + width * (0.5 + move[0]), box.top + height * (0.5 + move[1]),
        width * (2 + move[2]) / (2 - move[2]), height * (2 + move[3]) / (2 - move[3]),
    )
