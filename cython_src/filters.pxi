# Linear filters that slide over cells: vote patterns and fan parts.

cdef enum:
    HEAVIEST = 31  # the largest weight of a filter
    SAFE_VECTORS = 8  # 8 * 2 * STRONGEST * HEAVIEST fits a 16-bit lane


cdef struct Filters:
    # Filters of one shape. Each row is padded with zeros to whole vectors.
    const int8_t* weights
    Py_ssize_t count, rows, cols, row_vectors, vectors
    Py_ssize_t run  # vectors whose products can be summed in 16 bits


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
    filters.run = filters.vectors if is_light(filters) else SAFE_VECTORS


cdef bint is_light(const Filters* filters) noexcept:
    """Whether no cells can overflow a 16-bit lane over a whole filter. Trained filters seldom fail this."""
    cdef const int8_t* weights = filters.weights
    cdef int32_t totals[VECTOR_BYTES]
    cdef int32_t sizes[VECTOR_BYTES]
    cdef Py_ssize_t lane, _index, _vector
    for _index in range(filters.count):
        memset(totals, 0, sizeof(totals))
        memset(sizes, 0, sizeof(sizes))
        for _vector in range(filters.vectors):
            for lane in range(VECTOR_BYTES):
                totals[lane] += weights[lane]
                sizes[lane] += abs(<int>weights[lane])
            weights += VECTOR_BYTES
        for lane in range(0, VECTOR_BYTES, 2):
            if (sizes[lane] + sizes[lane + 1] + abs(totals[lane] + totals[lane + 1])) * STRONGEST >= 1 << 16:
                return False
    return True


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
        for vector in range(start, min(start + filters.run, vectors)):
            at = layout[vector]
            cells[0], cells[1] = load_bytes(a + at), load_bytes(b + at)
            cells[2], cells[3] = load_bytes(c + at), load_bytes(d + at)
            for lane in range(4):
                if paired:
                    cells[lane] = held(cells[lane])
                sums[lane] = add_products(sums[lane], cells[lane], load_bytes(weights + vector * VECTOR_BYTES))
                if paired:
                    sums[4 + lane] = add_products(
                        sums[4 + lane], cells[lane], load_bytes(partner + vector * VECTOR_BYTES)
                    )
        for lane in range(8):
            totals[lane] = add_pairs(totals[lane], sums[lane])
        start += filters.run
    store_totals(out, totals[0], totals[1], totals[2], totals[3])
    if paired:
        store_totals(out + 4, totals[4], totals[5], totals[6], totals[7])
