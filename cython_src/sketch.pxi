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
    int16_t* blocks  # 4 rows of CHANNELS x 2 span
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
    sketcher.blocks = <int16_t*>arena.take(4 * CHANNELS * row)
    sketcher.column_sums = <int16_t*>arena.take(CHANNELS * row)
    sketcher.pooled = <float*>arena.take(2 * CHANNELS * row)
    sketcher.energy = <float*>arena.take(4 * row)


cdef struct Slopes:
    Shorts a, b, c, d  # one direction's slope at the four pixels of a block


cdef inline Slopes mix(const Slopes* x, int16_t x_share, const Slopes* y, int16_t y_share) noexcept nogil:
    cdef Slopes mixed
    mixed.a = x.a * x_share + y.a * y_share
    mixed.b = x.b * x_share + y.b * y_share
    mixed.c = x.c * x_share + y.c * y_share
    mixed.d = x.d * x_share + y.d * y_share
    return mixed


cdef inline void store_edges(const Slopes* u, const Slopes* v, int16_t* out, Py_ssize_t stride) noexcept nogil:
    """The share of the gradient (Eq. 1) that falls to a direction, and to its opposite.

    With u and v the slopes 60 degrees to either side, min(u, v) peaks on the direction and reaches 0 at its
    neighbours, so no angle is computed.
    """
    cdef Shorts zero = all_shorts(0)
    store_shorts(
        out,
        larger(zero, smaller(u.a, v.a)) + larger(zero, smaller(u.b, v.b))
        + larger(zero, smaller(u.c, v.c)) + larger(zero, smaller(u.d, v.d)),
    )
    store_shorts(
        out + 6 * stride,
        zero - smaller(zero, larger(u.a, v.a)) - smaller(zero, larger(u.b, v.b))
        - smaller(zero, larger(u.c, v.c)) - smaller(zero, larger(u.d, v.d)),
    )


cdef inline void store_ridges(
    Shorts trace, Shorts axial, Shorts diagonal, Shorts spread, int16_t* ridges, int16_t* blob, Py_ssize_t stride
) noexcept nogil:
    """Eq. 2 is (trace * spread) ^ 2. The smaller factor stands in for the product; the trace's surplus is a blob."""
    cdef Shorts zero = all_shorts(0)
    store_shorts(ridges, larger(zero, smaller(trace, axial)))
    store_shorts(ridges + stride, larger(zero, smaller(trace, diagonal)))
    store_shorts(ridges + 2 * stride, larger(zero, smaller(trace, -axial)))
    store_shorts(ridges + 3 * stride, larger(zero, smaller(trace, -diagonal)))
    store_shorts(blob, larger(zero, trace - spread))


cdef inline void sketch_blocks(
    const uint8_t* pixels, Py_ssize_t pixel_stride, int16_t* out, Py_ssize_t stride
) noexcept nogil:
    """All channels of one vector of blocks, each from the 4 x 4 pixels round it."""
    cdef Shorts p[4][4]
    cdef Shorts bend[4]
    cdef Shorts left, right, xx, yy, xy, axial, spread
    cdef Slopes gx, gy, u, v
    cdef Py_ssize_t row
    for row in range(4):
        left, right = load_shorts(pixels + row * pixel_stride), load_shorts(pixels + row * pixel_stride + 2)
        p[row][0], p[row][1], p[row][2], p[row][3] = left & 255, shift_down(left, 8), right & 255, shift_down(right, 8)
        bend[row] = p[row][0] - p[row][1] - p[row][2] + p[row][3]
    store_shorts(out + BRIGHTNESS * stride, p[1][1] + p[1][2] + p[2][1] + p[2][2])
    gx.a, gx.b, gx.c, gx.d = p[1][2] - p[1][0], p[1][3] - p[1][1], p[2][2] - p[2][0], p[2][3] - p[2][1]
    gy.a, gy.b, gy.c, gy.d = p[2][1] - p[0][1], p[2][2] - p[0][2], p[3][1] - p[1][1], p[3][2] - p[1][2]

    xx = bend[0] + bend[3] + (bend[1] + bend[2]) * 3
    yy = (
        p[0][0] - p[1][0] - p[2][0] + p[3][0] + p[0][3] - p[1][3] - p[2][3] + p[3][3] + (gy.c + gy.d - gy.a - gy.b) * 3
    )
    xy = (
        p[0][0] + p[0][1] - p[0][2] - p[0][3] - p[3][0] - p[3][1] + p[3][2] + p[3][3] + gx.c + gx.d - gx.a - gx.b
    ) * 2
    axial = xx - yy
    spread = larger(magnitude(axial), magnitude(xy)) + shift_down(smaller(magnitude(axial), magnitude(xy)), 1)
    store_ridges(xx + yy, axial, xy, spread, out + RIDGES * stride, out + BLOBS * stride, stride)
    store_ridges(-xx - yy, -axial, -xy, spread, out + (RIDGES + 4) * stride, out + (BLOBS + 1) * stride, stride)

    # 8, 7 and 4 stand for 8 cos 0, 30 and 60 degrees.
    u, v = mix(&gx, 4, &gy, 7), mix(&gx, 4, &gy, -7)
    store_edges(&u, &v, out, stride)
    u, v = mix(&gx, 0, &gy, 8), mix(&gx, 7, &gy, -4)
    store_edges(&u, &v, out + stride, stride)
    u, v = mix(&gx, -4, &gy, 7), mix(&gx, 8, &gy, 0)
    store_edges(&u, &v, out + 2 * stride, stride)
    u, v = mix(&gx, -7, &gy, 4), mix(&gx, 7, &gy, 4)
    store_edges(&u, &v, out + 3 * stride, stride)
    u, v = mix(&gx, -8, &gy, 0), mix(&gx, 4, &gy, 7)
    store_edges(&u, &v, out + 4 * stride, stride)
    u, v = mix(&gx, -7, &gy, -4), mix(&gx, 0, &gy, 8)
    store_edges(&u, &v, out + 5 * stride, stride)


cdef inline int16_t* block_row(const Sketcher* sketcher, Py_ssize_t row) noexcept nogil:
    return sketcher.blocks + (row & 3) * CHANNELS * 2 * sketcher.span


cdef void sketch_block_rows(const Sketcher* sketcher, Py_ssize_t first) noexcept nogil:
    """Two more rows of blocks."""
    cdef Py_ssize_t x, row, stride = 2 * sketcher.span, pixel_stride = sketcher.source.stride
    cdef const uint8_t* pixels
    cdef int16_t* out
    for row in range(first, first + 2):
        pixels, out = sketcher.source.pixels + 2 * row * pixel_stride, block_row(sketcher, row)
        x = 0
        while x < stride:
            sketch_blocks(pixels + 2 * x, pixel_stride, out + x, stride)
            x += SHORT_LANES


cdef void pool_row(const Sketcher* sketcher, Py_ssize_t row) noexcept nogil:
    """One row of cells before normalisation. A block is at most 8160, so a column sum fits 16 unsigned bits."""
    cdef Py_ssize_t x = 0, channel, span = sketcher.span
    cdef int16_t* sums = sketcher.column_sums
    cdef float* pooled = sketcher.pooled + (row & 1) * CHANNELS * span
    cdef float* energy = sketcher.energy + (row % 3) * span
    cdef const int16_t* a = block_row(sketcher, 2 * row)
    cdef const int16_t* b = block_row(sketcher, 2 * row + 1)
    cdef const int16_t* c = block_row(sketcher, 2 * row + 2)
    cdef const int16_t* d = block_row(sketcher, 2 * row + 3)
    cdef int16_t taps[18]
    cdef Shorts rising, falling
    cdef Ints total, cell
    sketch_block_rows(sketcher, 2 * row + 2)
    while x < CHANNELS * 2 * span:
        store_shorts(sums + x, shift_down(
            load_shorts(a + x) + load_shorts(d + x) + (load_shorts(b + x) + load_shorts(c + x)) * 3, 1
        ))
        x += SHORT_LANES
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
    sketch_block_rows(sketcher, 2 * max(first - 1, 0))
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
