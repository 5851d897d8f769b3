# The filters on their own, for training and inspection.

def place_fan(uint8_t[:, ::1] samples, const int64_t[::1] rows, Py_ssize_t grid_cols, arrays, bint note=False):
    """For each chosen sample: score, view, the root's row and column, then row, column and score of each part.

    With `note`, the parts' shifts are written to the samples' tails.
    """
    cdef Arena arena = Arena()
    cdef Fan fan
    cdef Py_ssize_t index
    cdef uint8_t* sample
    load_fan(arena, &fan, arrays, grid_cols)
    result = np.zeros((rows.shape[0], sizeof(Placement) // sizeof(float)), np.float32)
    cdef float[:, ::1] out = result
    with nogil:
        for index in range(rows.shape[0]):
            sample = &samples[rows[index], 0]
            place(&fan, sample, <Placement*>&out[index, 0])
            if note:
                note_shifts(&fan, <Placement*>&out[index, 0], sample + samples.shape[1] - TAIL)
    return result[:, :4 + 3 * fan.parts_per_view]


def correlate(cells, weights):
    """Each filter (count x rows x cols x CHANNELS, within +-31) at each place in a grid of cells (within 0..63)."""
    cdef Arena arena = Arena()
    cdef Filters filters
    load_filters(arena, &filters, weights)
    cdef Py_ssize_t index, y, x, grid_cols = cells.shape[1]
    cdef Py_ssize_t rows = max(0, cells.shape[0] - filters.rows + 1), cols = max(0, grid_cols - filters.cols + 1)
    cdef const uint8_t* grid = <const uint8_t*>arena.copy(cells, np.uint8)
    cdef const uint8_t* at
    cdef int32_t* layout = <int32_t*>arena.take(4 * filters.vectors)
    result = np.empty((filters.count, rows, round_up(cols, 4)), np.int32)
    cdef int32_t[:, :, ::1] out = result
    with nogil:
        lay_filters(&filters, grid_cols, layout)
        for index in range(filters.count):
            for y in range(rows):
                for x in range((cols + 3) // 4):
                    at = grid + (y * grid_cols + 4 * x) * CHANNELS
                    correlate_four(
                        &filters, index, False, layout, at, at + CHANNELS, at + 2 * CHANNELS, at + 3 * CHANNELS,
                        &out[index, y, 4 * x],
                    )
    return result[:, :, :cols]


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
