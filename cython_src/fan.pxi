# Stage 5: a 1-fan. The whole object is the reference part; every other part hangs from it on a spring.

cdef enum:
    REACH = 2  # cells that a part may move from its anchor
    PLACES = 2 * REACH + 1  # along each side of a map of scores
    MOST_PARTS = 10
    MOST_VIEWS = 8
    STILL = 32  # the byte for a part that sits on its anchor


cdef struct Fan:
    Filters roots, parts
    Py_ssize_t grid_cols, parts_per_view, root_reach
    const int32_t* root_layout
    const int32_t* part_layout
    const int16_t* anchors  # row and column of each part's top left cell
    const float* springs  # cost of a squared cell of movement, down and across
    const float* bias
    float scale


cdef struct Placement:
    # rtdet.training reads this as a row of floats.
    float score, view, root_row, root_col
    float parts[MOST_PARTS][3]  # row, column and score


cdef int load_fan(Arena arena, Fan* fan, arrays, Py_ssize_t grid_cols) except -1:
    load_filters(arena, &fan.roots, arrays["fan_roots"])
    load_filters(arena, &fan.parts, arrays["fan_parts"])
    fan.grid_cols, fan.root_reach = grid_cols, (grid_cols - fan.roots.cols) // 2
    fan.parts_per_view = fan.parts.count // fan.roots.count
    fan.root_layout = <int32_t*>arena.take(4 * fan.roots.vectors)
    fan.part_layout = <int32_t*>arena.take(4 * fan.parts.vectors)
    lay_filters(&fan.roots, grid_cols, <int32_t*>fan.root_layout)
    lay_filters(&fan.parts, grid_cols, <int32_t*>fan.part_layout)
    fan.anchors = <const int16_t*>arena.copy(arrays["fan_anchors"], np.int16)
    fan.springs = <const float*>arena.copy(arrays["fan_springs"], np.float32)
    fan.bias = <const float*>arena.copy(arrays["fan_bias"], np.float32)
    fan.scale = arrays["fan_scale"]


cdef void score_square(
    const Fan* fan, const Filters* filters, Py_ssize_t index, const int32_t* layout, const uint8_t* corner,
    Py_ssize_t side, float* scores,
) noexcept nogil:
    """One filter at side x side places."""
    cdef const uint8_t* at[PLACES * PLACES + 3]
    cdef int32_t sums[PLACES * PLACES + 3]
    cdef Py_ssize_t row, col, place = 0, places = side * side
    for row in range(side):
        for col in range(side):
            at[row * side + col] = corner + (row * fan.grid_cols + col) * CHANNELS
    at[places] = at[places + 1] = at[places + 2] = corner
    while place < places:
        correlate_four(
            filters, index, False, layout, at[place], at[place + 1], at[place + 2], at[place + 3], sums + place
        )
        place += 4
    for place in range(places):
        scores[place] = sums[place] * fan.scale


cdef void place_view(const Fan* fan, const uint8_t* cells, Py_ssize_t view, Placement* placement) noexcept nogil:
    cdef Py_ssize_t part, index, row, col, best = 0, side = 2 * fan.root_reach + 1, inset = REACH - fan.root_reach
    cdef float total[PLACES * PLACES]
    cdef float spread[PLACES * PLACES]
    cdef float scores[MOST_PARTS][PLACES * PLACES]
    cdef int sources[MOST_PARTS][PLACES * PLACES]
    cdef double scratch[2 * PLACES + PLACES * PLACES]
    total[0] = 0
    score_square(fan, &fan.roots, view, fan.root_layout, cells, side, total)
    for part in range(fan.parts_per_view):
        index = view * fan.parts_per_view + part
        row, col = fan.anchors[2 * index] - REACH, fan.anchors[2 * index + 1] - REACH
        score_square(
            fan, &fan.parts, index, fan.part_layout, cells + (row * fan.grid_cols + col) * CHANNELS, PLACES,
            scores[part],
        )
        distance_transform(
            scores[part], PLACES, PLACES, fan.springs[2 * index + 1], fan.springs[2 * index], spread, sources[part],
            scratch,
        )
        for row in range(side):
            for col in range(side):
                total[row * side + col] += spread[(row + inset) * PLACES + col + inset]
    for index in range(side * side):
        if total[index] > total[best]:
            best = index
    row, col = best // side, best % side
    placement.score, placement.view = total[best] + fan.bias[view], view
    placement.root_row, placement.root_col = row, col
    for part in range(fan.parts_per_view):
        index, best = view * fan.parts_per_view + part, sources[part][(row + inset) * PLACES + col + inset]
        placement.parts[part][0] = fan.anchors[2 * index] + best // PLACES - REACH
        placement.parts[part][1] = fan.anchors[2 * index + 1] + best % PLACES - REACH
        placement.parts[part][2] = scores[part][best]


cdef void place(const Fan* fan, const uint8_t* cells, Placement* best) noexcept nogil:
    """The best view and its best placement."""
    cdef Placement placement
    cdef Py_ssize_t view
    place_view(fan, cells, 0, best)
    for view in range(1, fan.roots.count):
        place_view(fan, cells, view, &placement)
        if placement.score > best.score:
            best[0] = placement


cdef void note_shifts(const Fan* fan, const Placement* placement, uint8_t* tail) noexcept nogil:
    """Write where the parts went after the sample's cells, for the box regression. Odd views are mirror images."""
    cdef Py_ssize_t part, view = <Py_ssize_t>placement.view
    cdef const int16_t* anchors = fan.anchors + 2 * view * fan.parts_per_view
    for part in range(fan.parts_per_view):
        tail[2 * part] = STILL + 15 * (<Py_ssize_t>placement.parts[part][0] - anchors[2 * part])
        tail[2 * part + 1] = STILL + (-15 if view & 1 else 15) * (
            <Py_ssize_t>placement.parts[part][1] - anchors[2 * part + 1]
        )
