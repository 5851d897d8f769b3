# Linear functions of a whole sample: the score of each view of an object, and the move that centres a box on it.

cdef struct Linear:
    # Worked out four at a time; the last of them repeats to fill the four.
    const int8_t* weights  # for each four, their vectors in turn
    const float* scale
    const float* bias
    Py_ssize_t count, vectors


cdef int load_linear(Arena arena, Linear* linear, weights, scale, bias) except -1:
    """`bias` has an entry for each function, and `weights` the same leading shape."""
    linear.count = bias.size
    rows = weights.reshape(linear.count, -1)
    order = np.minimum(np.arange(round_up(linear.count, 4)), linear.count - 1)
    linear.vectors = round_up(rows.shape[1], VECTOR_BYTES) // VECTOR_BYTES
    padded = np.zeros((len(order), linear.vectors * VECTOR_BYTES), np.int8)
    padded[:, :rows.shape[1]] = rows[order]
    linear.weights = <const int8_t*>arena.copy(
        padded.reshape(-1, 4, linear.vectors, VECTOR_BYTES).swapaxes(1, 2), np.int8
    )
    linear.scale = <const float*>arena.copy(np.broadcast_to(scale, bias.shape).ravel()[order], np.float32)
    linear.bias = <const float*>arena.copy(bias.ravel()[order], np.float32)


cdef inline void apply_four(const Linear* linear, Py_ssize_t first, const uint8_t* sample, float* out) noexcept nogil:
    cdef const int8_t* weights = linear.weights + first * linear.vectors * VECTOR_BYTES
    cdef Py_ssize_t vector, lane, start = 0
    cdef Ints totals[4]
    cdef Shorts sums[4]
    cdef int32_t whole[4]
    cdef Bytes cells
    for lane in range(4):
        totals[lane] = all_ints(0)
    while start < linear.vectors:
        for lane in range(4):
            sums[lane] = all_shorts(0)
        for vector in range(start, min(start + SAFE_VECTORS, linear.vectors)):
            cells = load_bytes(sample + vector * VECTOR_BYTES)
            for lane in range(4):
                sums[lane] = add_products(sums[lane], cells, load_bytes(weights + (4 * vector + lane) * VECTOR_BYTES))
        for lane in range(4):
            totals[lane] = add_pairs(totals[lane], sums[lane])
        start += SAFE_VECTORS
    store_totals(whole, totals[0], totals[1], totals[2], totals[3])
    for lane in range(4):
        out[lane] = whole[lane] * linear.scale[first + lane] + linear.bias[first + lane]


cdef float best_view(const Linear* views, const uint8_t* sample, Py_ssize_t* view) noexcept nogil:
    cdef float scores[4]
    cdef float best = -1e30
    cdef Py_ssize_t lane, first = 0, winner = 0
    while first < views.count:
        apply_four(views, first, sample, scores)
        for lane in range(4):
            winner = first + lane if scores[lane] > best else winner
            best = max(best, scores[lane])
        first += 4
    view[0] = winner
    return best


cdef Box regress(const Linear* moves, Py_ssize_t view, const uint8_t* sample, const Box* box) noexcept nogil:
    """Each view has four moves: the shift of the centre as a share of the box's size, and the growth of its sides."""
    cdef float width = box.right - box.left, height = box.bottom - box.top
    cdef float move[4]
    cdef Py_ssize_t side
    apply_four(moves, 4 * view, sample, move)
    for side in range(4):
        move[side] = min(0.6, max(-0.6, move[side]))
    # (2 + m) / (2 - m) is close to exp(m), and rounds alike on every system.
    return box_around(
        box.left + width * (0.5 + move[0]), box.top + height * (0.5 + move[1]),
        width * (2 + move[2]) / (2 - move[2]), height * (2 + move[3]) / (2 - move[3]),
    )
