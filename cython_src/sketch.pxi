# Stage 2: edge, ridge and blob strengths, pooled into cells and normalised for local contrast.
# Stored models depend on every number here: a change needs a new SKETCH version.
#
# Channels of a cell:
#   0-11   edges whose brighter side lies at 0, 30, ... 330 degrees (x right, y down)
#   12-15  dark ridges: upright, rising, level, falling
#   16-19  bright ridges, likewise
#   20-21  dark and bright blobs
#   22     all edges together
#   23     brightness
#
# A lane holds a block of 2 x 2 pixels. A cell weighs 4 x 4 blocks by 1 3 3 1 each way, so neighbours overlap.

cdef enum:
    EDGES = 12
    RIDGES = 12
    BLOBS = 20
    ALL_EDGES = 22
    BRIGHTNESS = 23
    WORDS = 6  # of four channels each

cdef float CONTRAST_FLOOR = 768  # the edge energy of a slope of 0.75 grey levels a pixel, which is noise
cdef float GAIN = 4096


cdef struct Sketcher:
    # Rings of rows, so that a level is sketched in one pass that can pause at any row.
    int16_t* carried  # CHANNELS x 2 span: what the last two rows of blocks give to the next row of cells
    int16_t* column_sums  # CHANNELS x 2 span
    float* pooled  # 2 rows of CHANNELS x span
    float* energy  # 4 rows of span
    Py_ssize_t span, rows, cols, next_row
    const Plane* source


cdef inline Py_ssize_t pixels_for(Py_ssize_t cells) noexcept nogil:
    return cells * CELL + 2 * BORDER


cdef inline Py_ssize_t span_for(Py_ssize_t cols) noexcept nogil:
    return round_up(cols + 1, 8)


cdef int allocate_sketcher(Arena arena, Sketcher* sketcher, Py_ssize_t cols) except -1:
    cdef Py_ssize_t row = 4 * span_for(cols)
    sketcher.carried = <int16_t*>arena.take(CHANNELS * row)
    sketcher.column_sums = <int16_t*>arena.take(CHANNELS * row)
    sketcher.pooled = <float*>arena.take(2 * CHANNELS * row)
    sketcher.energy = <float*>arena.take(4 * row)


cdef inline void store_edges(const Shorts* gx, const Shorts* gy, Shorts* out) noexcept nogil:
    """The shares of the gradient (Eq. 1) at a block's four pixels that fall to 0, 60, ... 300 degrees.

    The lesser of the slopes 60 degrees to either side of a direction peaks on it and reaches 0 at 30 degrees from it,
    so no angle is computed. 8, 7 and 4 stand for 8 cos 0, 30 and 60 degrees.
    """
    cdef Shorts zero = all_shorts(0)
    cdef Shorts slopes[3]
    cdef Shorts rises[6]
    cdef Py_ssize_t pixel, way
    for way in range(6):
        out[way] = zero
    for pixel in range(4):
        slopes[1] = gx[pixel] * 4 + gy[pixel] * 7
        slopes[0] = gx[pixel] * 8
        slopes[2] = slopes[1] - slopes[0]
        for way in range(3):
            rises[way] = larger(slopes[way], zero)
            rises[way + 3] = rises[way] - slopes[way]
        for way in range(6):
            out[way] = out[way] + smaller(rises[(way + 5) % 6], rises[(way + 1) % 6])


cdef inline void store_ridges(
    Shorts trace, Shorts axial, Shorts diagonal, Shorts spread, Shorts* ridges, Shorts* blob
) noexcept nogil:
    """Eq. 2 is (trace * spread) ^ 2. The smaller factor stands in for the product; the trace's surplus is a blob."""
    cdef Shorts zero = all_shorts(0)
    ridges[0], ridges[1] = larger(zero, smaller(trace, axial)), larger(zero, smaller(trace, diagonal))
    ridges[2], ridges[3] = larger(zero, smaller(trace, -axial)), larger(zero, smaller(trace, -diagonal))
    blob[0] = larger(zero, trace - spread)


cdef inline Shorts load_pixels(const uint8_t* pixels, Py_ssize_t apart) noexcept nogil:
    return as_shorts(load_groups(pixels, pixels + apart)) if apart else load_shorts(pixels)


cdef inline void sketch_blocks(const uint8_t* pixels, Py_ssize_t stride, Py_ssize_t apart, Shorts* out) noexcept nogil:
    """All channels of one vector of blocks, each from the 4 x 4 pixels round it.

    Unless `apart` is 0, the vector's upper half is taken from so many bytes further on.
    """
    cdef Shorts p[4][4]
    cdef Shorts bend[4]
    cdef Shorts gx[4]
    cdef Shorts gy[4]
    cdef Shorts edges[6]
    cdef Shorts left, right, xx, yy, xy, axial, spread
    cdef Py_ssize_t row, way
    for row in range(4):
        left, right = load_pixels(pixels + row * stride, apart), load_pixels(pixels + row * stride + 2, apart)
        p[row][0], p[row][1], p[row][2], p[row][3] = left & 255, shift_down(left, 8), right & 255, shift_down(right, 8)
        bend[row] = p[row][0] - p[row][1] - p[row][2] + p[row][3]
    out[BRIGHTNESS] = p[1][1] + p[1][2] + p[2][1] + p[2][2]
    gx[0], gx[1], gx[2], gx[3] = p[1][2] - p[1][0], p[1][3] - p[1][1], p[2][2] - p[2][0], p[2][3] - p[2][1]
    gy[0], gy[1], gy[2], gy[3] = p[2][1] - p[0][1], p[2][2] - p[0][2], p[3][1] - p[1][1], p[3][2] - p[1][2]

    xx = bend[0] + bend[3] + (bend[1] + bend[2]) * 3
    yy = (
        p[0][0] - p[1][0] - p[2][0] + p[3][0] + p[0][3] - p[1][3] - p[2][3] + p[3][3]
        + (gy[2] + gy[3] - gy[0] - gy[1]) * 3
    )
    xy = (
        p[0][0] + p[0][1] - p[0][2] - p[0][3] - p[3][0] - p[3][1] + p[3][2] + p[3][3] + gx[2] + gx[3] - gx[0] - gx[1]
    ) * 2
    axial = xx - yy
    spread = larger(magnitude(axial), magnitude(xy)) + shift_down(smaller(magnitude(axial), magnitude(xy)), 1)
    store_ridges(xx + yy, axial, xy, spread, out + RIDGES, out + BLOBS)
    store_ridges(-xx - yy, -axial, -xy, spread, out + RIDGES + 4, out + BLOBS + 1)

    store_edges(gx, gy, edges)
    for way in range(6):
        out[2 * way] = edges[way]
    # With the axes swapped, the same sums are those at 90, 30, ... 150 degrees.
    store_edges(gy, gx, edges)
    for way in range(6):
        out[(15 - 2 * way) % EDGES] = edges[way]


cdef inline void carry_on(
    const Shorts* upper, const int16_t* lower, int16_t* carried, int16_t* sums, Py_ssize_t stride
) noexcept nogil:
    """Two rows of blocks end one row of cells and begin the next. A block is at most 8160, so sums fit 16 bits."""
    cdef Py_ssize_t channel
    cdef Shorts below, both
    for channel in range(CHANNELS):
        if channel != ALL_EDGES:
            below = load_shorts(lower + channel * SHORT_LANES)
            both = upper[channel] + below
            store_shorts(sums + channel * stride, shift_down(
                load_shorts(carried + channel * SHORT_LANES) + both + upper[channel] + upper[channel], 1
            ))
            store_shorts(carried + channel * SHORT_LANES, both + below + below)


cdef void sum_block_rows(const Sketcher* sketcher, Py_ssize_t first) noexcept nogil:
    """Take in two more rows of blocks."""
    cdef Py_ssize_t x = 0, row, stride = sketcher.source.stride
    cdef const uint8_t* pixels = sketcher.source.pixels + 2 * first * stride
    cdef const int16_t* lower
    cdef Shorts blocks[2][CHANNELS]
    while x < 2 * (sketcher.cols + 1):
        if VECTOR_BYTES == 32 and 2 * (sketcher.cols + 1) - x <= 8:
            # Patches are narrow, so it pays to fit both rows' last blocks in one vector.
            sketch_blocks(pixels + 2 * x, stride, 2 * stride, blocks[0])
            lower = <const int16_t*>blocks[0] + 8
        else:
            for row in range(2):
                sketch_blocks(pixels + 2 * (row * stride + x), stride, 0, blocks[row])
            lower = <const int16_t*>blocks[1]
        carry_on(blocks[0], lower, sketcher.carried + CHANNELS * x, sketcher.column_sums + x, 2 * sketcher.span)
        x += SHORT_LANES


cdef void pool_row(const Sketcher* sketcher, Py_ssize_t row) noexcept nogil:
    """One row of cells before normalisation."""
    cdef Py_ssize_t x = 0, channel, span = sketcher.span
    cdef int16_t* sums = sketcher.column_sums
    cdef float* pooled = sketcher.pooled + (row & 1) * CHANNELS * span
    cdef float* energy = sketcher.energy + (row % 3) * span
    cdef int16_t taps[18]
    cdef Shorts rising, falling
    cdef Ints total, cell
    sum_block_rows(sketcher, 2 * row + 2)
    for x in range(18):
        taps[x] = 3 if x & 1 else 1
    rising, falling = load_shorts(taps), load_shorts(taps + 1)
    x = 0
    while x < span:
        total = all_ints(0)
        for channel in range(CHANNELS):
            cell = (
                weigh_shorts(load_shorts(sums + 2 * (channel * span + x)), rising)
                + weigh_shorts(load_shorts(sums + 2 * (channel * span + x) + 2), falling)
            )
            store_floats(pooled + channel * span + x, to_floats(cell))
            if channel < EDGES:
                total = total + cell
        store_floats(energy + x, to_floats(total))
        store_floats(pooled + ALL_EDGES * span + x, to_floats(total) * all_floats(0.375))
        x += INT_LANES


cdef inline Ints strength(const float* pooled, Floats gain) noexcept nogil:
    return to_ints(smaller_floats(rough_roots(load_floats(pooled) * gain), all_floats(STRONGEST)))


cdef void normalise_row(const Sketcher* sketcher, Py_ssize_t row, uint8_t* cells) noexcept nogil:
    """The square root of each channel's share of the edge energy in the 3 x 3 cells round it."""
    cdef Py_ssize_t x = 0, lane, word, span = sketcher.span, cols = sketcher.cols
    cdef const float* pooled = sketcher.pooled + (row & 1) * CHANNELS * span
    cdef const float* above = sketcher.energy + (max(row - 1, 0) % 3) * span
    cdef const float* here = sketcher.energy + (row % 3) * span
    cdef const float* below = sketcher.energy + (min(row + 1, sketcher.rows - 1) % 3) * span
    cdef const float* four
    cdef float* near = sketcher.energy + 3 * span + 1
    cdef int32_t words[WORDS][8]
    cdef int32_t* out = <int32_t*>cells
    cdef Floats gain, two = all_floats(2)
    while x < cols:
        store_floats(near + x, load_floats(above + x) + load_floats(below + x) + load_floats(here + x) * two)
        x += INT_LANES
    (near - 1)[0], near[cols] = near[0], near[cols - 1]
    x = 0
    while x < cols:
        gain = all_floats(16 * GAIN) / (
            load_floats(near + x - 1) + load_floats(near + x + 1) + load_floats(near + x) * two
            + all_floats(16 * CONTRAST_FLOOR)
        )
        for word in range(WORDS):
            four = pooled + 4 * word * span + x
            store_ints(
                words[word],
                strength(four, gain) | strength(four + span, gain) << 8 | strength(four + 2 * span, gain) << 16
                | strength(four + 3 * span, all_floats(0.125) if word == BRIGHTNESS // 4 else gain) << 24,
            )
        for lane in range(INT_LANES):
            for word in range(WORDS):
                out[(x + lane) * WORDS + word] = words[word][lane]
        x += INT_LANES


cdef inline Py_ssize_t pixel_rows_needed(Py_ssize_t last, Py_ssize_t rows) noexcept nogil:
    """How many rows of pixels the cells above row `last` read."""
    return pixels_for(min(last + 1, rows))


cdef void start_sketch(
    Sketcher* sketcher, const Plane* source, Py_ssize_t rows, Py_ssize_t cols, Py_ssize_t first
) noexcept nogil:
    """Get ready to sketch from row `first`. Reads pixels from one row of cells above it."""
    cdef Py_ssize_t row
    sketcher.source, sketcher.rows, sketcher.cols, sketcher.span = source, rows, cols, span_for(cols)
    sketcher.next_row = first
    sum_block_rows(sketcher, 2 * max(first - 1, 0))
    for row in range(max(first - 1, 0), first + 1):
        pool_row(sketcher, row)


cdef void continue_sketch(Sketcher* sketcher, Py_ssize_t last, uint8_t* cells) noexcept nogil:
    """Fill the grid `cells` down to row `last`."""
    cdef Py_ssize_t row
    for row in range(sketcher.next_row, last):
        if row + 1 < sketcher.rows:
            pool_row(sketcher, row + 1)
        normalise_row(sketcher, row, cells + row * sketcher.cols * CHANNELS)
        sketcher.next_row = row + 1
