# The k-fan appearance model: a label of oriented edges for each cell, and templates of log probability ratios.

cdef extern from "vectors.h" nogil:
    ctypedef long Bytes
    ctypedef long Shorts
    Bytes load_bytes(const void*)
    Bytes pick(Bytes, Bytes)
    Shorts all_shorts(short)
    Shorts shift_down(Shorts, int)
    void store_shorts(void*, Shorts)

cdef extern from *:
    """
    #define as_shorts(bytes) ((Shorts)(bytes))
    """
    Shorts as_shorts(Bytes) nogil


def label_edges(const float[:, ::1] level, float least, Py_ssize_t cell, uint8_t[:, ::1] labels):
    """Sets bit d of a zeroed cell if it holds an edge whose gradient points at d * 45 degrees.

    An edge is a maximum of Eq. 1 across itself, with a slope above `least`. Cells start 2 pixels in.
    """
    cdef Py_ssize_t rows = level.shape[0], cols = level.shape[1], x, y, k
    cdef float[:, ::1] squares = np.zeros((rows, cols), np.float32)
    cdef int32_t[::1] bit_row = np.zeros(cols, np.int32)
    cdef int32_t* bits = &bit_row[0]
    cdef const float* p
    cdef float* s
    cdef float dx, dy
    cdef int32_t flat, steep, rightward, downward, falling, rising, flat_peak, steep_peak, falling_peak, rising_peak
    least = 4 * least * least
    with nogil:
        for y in range(1, rows - 1):
            p, s = &level[y, 0], &squares[y, 0]
            for x in range(1, cols - 1):
                dx, dy = p[x + 1] - p[x - 1], p[x + cols] - p[x - cols]
                s[x] = dx * dx + dy * dy
        for y in range(2, 2 + labels.shape[0] * cell):
            p, s = &level[y, 0], &squares[y, 0]
            # Masks of 0 or -1 stand in for branches, so that the loop vectorises.
            for x in range(2, cols - 2):
                dx, dy = p[x + 1] - p[x - 1], p[x + cols] - p[x - cols]
                flat = -<int32_t>(fabsf(dy) < <float>0.4142 * fabsf(dx))
                steep = -<int32_t>(fabsf(dx) < <float>0.4142 * fabsf(dy))
                rightward, downward = -<int32_t>(dx > 0), -<int32_t>(dy > 0)
                falling = ~(flat | steep | (rightward ^ downward))
                rising = ~(flat | steep | falling)
                flat_peak = flat & _is_peak(s + x, 1)
                steep_peak = steep & _is_peak(s + x, cols)
                falling_peak = falling & _is_peak(s + x, cols + 1)
                rising_peak = rising & _is_peak(s + x, cols - 1)
                bits[x] |= -<int32_t>(s[x] > least) & (
                    (flat_peak & (16 ^ (rightward & 17))) | (falling_peak & (32 ^ (downward & 34)))
                    | (steep_peak & (64 ^ (downward & 68))) | (rising_peak & (128 ^ (downward & 136)))
                )
            if (y - 1) % cell == 0:
                for k in range(cell):
                    for x in range(labels.shape[1]):
                        labels[(y - 2) // cell, x] |= bits[2 + x * cell + k]
                for x in range(cols):
                    bits[x] = 0


cdef inline int32_t _is_peak(const float* value, Py_ssize_t across) noexcept nogil:
    return -<int32_t>(value[0] > value[-across]) & -<int32_t>(value[0] >= value[across])


def match_template(const uint8_t[:, :, ::1] labels, const uint8_t[:, :, :, ::1] tables, float[:, ::1] totals):
    """totals[y, x] = the sum over planes p and template cells i, j of tables[p, i, j, labels[p, y + i, x + j]].

    Labels are below 16 and table entries below 64. A row of labels has 32 bytes to spare.
    """
    cdef Py_ssize_t y, x, plane, i, j, lane, side = tables.shape[2], cols = totals.shape[1]
    cdef Shorts both, odd, looked_up
    cdef unsigned short even_sums[16]
    cdef unsigned short odd_sums[16]
    cdef const uint8_t* row
    cdef const uint8_t* table
    with nogil:
        for y in range(totals.shape[0]):
            for x in range(0, cols, 16):
                # Bytes are summed in pairs, as 16-bit lanes; the odd bytes' own sums then separate the two.
                both = odd = all_shorts(0)
                for plane in range(tables.shape[0]):
                    for i in range(tables.shape[1]):
                        row, table = &labels[plane, y + i, x], &tables[plane, i, 0, 0]
                        for j in range(side):
                            looked_up = as_shorts(pick(load_bytes(table + 16 * j), load_bytes(row + j)))
                            both += looked_up
                            odd += shift_down(looked_up, 8)
                store_shorts(even_sums, both - (odd << 8))
                store_shorts(odd_sums, odd)
                for lane in range(min(16, cols - x)):
                    totals[y, x + lane] = odd_sums[lane >> 1] if lane & 1 else even_sums[lane >> 1]
