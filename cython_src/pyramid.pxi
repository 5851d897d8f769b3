# Stage 1: luma, its octaves, and bilinear views of them at any place and scale.
# Pixel i covers i to i + 1, so its centre is i + 0.5. Beyond the frame the nearest pixel repeats.

cdef enum:
    OCTAVES = 16
    BANDED_OCTAVES = 4  # made band by band, while the rows are in cache
    BAND = 1 << (BANDED_OCTAVES - 1)

cdef double WIDEST_STEP = 1.7  # beyond it a view would alias, and eight pixels would span over 16 bytes


cdef struct Plane:
    uint8_t* pixels
    Py_ssize_t stride, rows, cols


cdef struct View:
    const Plane* source
    double top, step_y  # in the source's pixels
    Py_ssize_t cols
    int32_t* starts  # the first source column of each eight pixels
    uint8_t* taps  # two offsets from there for each pixel
    uint8_t* weights  # and their shares in sixteenths


cdef struct LumaPicks:
    uint8_t blue_green[2][32]
    uint8_t red[2][32]
    uint8_t weights[2][32]


cdef LumaPicks luma_picks(Py_ssize_t depth) noexcept nogil:
    """Eight pixels span two overlapping loads; four are picked from each."""
    cdef LumaPicks picks
    cdef Py_ssize_t lane, pixel, half, start
    memset(&picks, 128, sizeof(picks))
    for lane in range(0, 32, 2):
        pixel = lane // 2 % 8
        half = pixel // 4
        start = pixel * depth - half * (8 * depth - 16)
        picks.blue_green[half][lane], picks.blue_green[half][lane + 1] = start, start + 1
        picks.red[half][lane] = start + 2
        picks.weights[0][lane], picks.weights[0][lane + 1] = 15, 75
        picks.weights[1][lane], picks.weights[1][lane + 1] = 38, 0
    return picks


cdef void luma_row(
    const uint8_t* source, Py_ssize_t cols, Py_ssize_t depth, const LumaPicks* picks, uint8_t* out
) noexcept nogil:
    """(15 B + 75 G + 38 R) / 128, rounded."""
    cdef Py_ssize_t x = 0, group = 8 * depth
    cdef Bytes head, tail, blue_green, red
    if depth == 1:
        memcpy(out, source, cols)
        return
    while x + SHORT_LANES <= cols:
        head = load_groups(source, source + group)
        tail = load_groups(source + group - 16, source + 2 * group - 16)
        blue_green = pick(head, load_bytes(picks.blue_green[0])) | pick(tail, load_bytes(picks.blue_green[1]))
        red = pick(head, load_bytes(picks.red[0])) | pick(tail, load_bytes(picks.red[1]))
        store_narrowed(out + x, shift_down(
            weigh_bytes(blue_green, load_bytes(picks.weights[0])) + weigh_bytes(red, load_bytes(picks.weights[1])) + 64,
            7,
        ))
        x += SHORT_LANES
        source += SHORT_LANES * depth
    while x < cols:
        out[x] = (15 * source[0] + 75 * source[1] + 38 * source[2] + 64) >> 7
        x += 1
        source += depth


cdef void halve(const Plane* source, const Plane* half, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """Rows of the next octave: the rounded mean of 2 x 2 pixels."""
    cdef Py_ssize_t x, y, cols = half.cols
    cdef uint8_t* upper
    cdef uint8_t* lower
    cdef uint8_t* out
    cdef Shorts a, b
    for y in range(first, min(last, half.rows)):
        upper = source.pixels + 2 * y * source.stride
        lower = source.pixels + min(2 * y + 1, source.rows - 1) * source.stride
        upper[source.cols], lower[source.cols] = upper[source.cols - 1], lower[source.cols - 1]
        out = half.pixels + y * half.stride
        x = 0
        while x < cols:
            a, b = load_shorts(upper + 2 * x), load_shorts(lower + 2 * x)
            store_narrowed(out + x, shift_down((a & 255) + shift_down(a, 8) + (b & 255) + shift_down(b, 8) + 2, 2))
            x += SHORT_LANES


cdef void fill_octaves(
    const Plane* octaves, const uint8_t* image, Py_ssize_t stride, Py_ssize_t depth, Py_ssize_t part, Py_ssize_t parts
) noexcept nogil:
    """One thread's share of the large octaves."""
    cdef Py_ssize_t band, y, octave, bands = (octaves.rows + BAND - 1) // BAND
    cdef LumaPicks picks = luma_picks(depth)
    for band in range(bands * part // parts, bands * (part + 1) // parts):
        for y in range(band * BAND, min((band + 1) * BAND, octaves.rows)):
            luma_row(image + y * stride, octaves.cols, depth, &picks, octaves.pixels + y * octaves.stride)
        for octave in range(1, BANDED_OCTAVES):
            halve(&octaves[octave - 1], &octaves[octave], band * BAND >> octave, (band + 1) * BAND >> octave)


cdef void finish_octaves(const Plane* octaves) noexcept nogil:
    cdef Py_ssize_t octave
    for octave in range(BANDED_OCTAVES, OCTAVES):
        halve(&octaves[octave - 1], &octaves[octave], 0, octaves[octave].rows)


cdef int allocate_octaves(Arena arena, Plane* octaves, Py_ssize_t rows, Py_ssize_t cols) except -1:
    for octave in range(OCTAVES):
        allocate_plane(arena, &octaves[octave], rows, cols)
        rows, cols = (rows + 1) // 2, (cols + 1) // 2


cdef int allocate_plane(Arena arena, Plane* plane, Py_ssize_t rows, Py_ssize_t cols) except -1:
    plane.rows, plane.cols, plane.stride = rows, cols, round_up(cols + 1, 32)
    plane.pixels = <uint8_t*>arena.take(rows * plane.stride)


cdef int allocate_view(Arena arena, View* view, Py_ssize_t cols) except -1:
    view.starts = <int32_t*>arena.take(cols)
    view.taps = <uint8_t*>arena.take(2 * cols)
    view.weights = <uint8_t*>arena.take(2 * cols)


cdef inline Py_ssize_t sixteenths(double position, Py_ssize_t size) noexcept nogil:
    """How far a position lies past the first pixel's centre, kept within the pixels."""
    return <Py_ssize_t>min(16.0 * (size - 1), max(0.0, 16 * position - 7.5))


cdef void aim_view(
    View* view, const Plane* octaves, double left, double top, double step_x, double step_y, Py_ssize_t cols
) noexcept nogil:
    """Look at the frame from (left, top), with a step of so many frame pixels for each of the view's."""
    cdef Py_ssize_t x, position, start = 0, octave = 0, size
    cdef uint8_t* taps = view.taps
    cdef uint8_t* weights = view.weights
    while step_x > WIDEST_STEP and octave < OCTAVES - 1:
        left, top, step_x, step_y, octave = left / 2, top / 2, step_x / 2, step_y / 2, octave + 1
    view.source, view.top, view.step_y, view.cols = &octaves[octave], top, step_y, cols
    size = view.source.cols
    for x in range(round_up(cols, 16)):
        position = sixteenths(left + (x + 0.5) * step_x, size)
        if x & 7 == 0:
            start = position >> 4
            view.starts[x >> 3] = start
        taps[2 * x] = (position >> 4) - start
        taps[2 * x + 1] = (position >> 4) - start + 1
        weights[2 * x] = 16 - (position & 15)
        weights[2 * x + 1] = position & 15


cdef void draw_view(const View* view, const Plane* out, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Py_ssize_t x, y, position, a, b, cols = view.cols
    cdef Plane source = view.source[0]
    cdef const int32_t* starts = view.starts
    cdef const uint8_t* all_taps = view.taps
    cdef const uint8_t* all_weights = view.weights
    cdef const uint8_t* upper
    cdef const uint8_t* lower
    cdef uint8_t* row
    cdef Bytes taps, weights
    cdef Shorts upper_share, lower_share
    for y in range(first, last):
        position = sixteenths(view.top + (y + 0.5) * view.step_y, source.rows)
        upper = source.pixels + (position >> 4) * source.stride
        lower = upper + (source.stride if position & 15 else 0)
        upper_share, lower_share = all_shorts(16 - (position & 15)), all_shorts(position & 15)
        row = out.pixels + y * out.stride
        x = 0
        while x < cols:
            a, b = starts[x >> 3], starts[(x >> 3) + 1]
            taps, weights = load_bytes(all_taps + 2 * x), load_bytes(all_weights + 2 * x)
            # At most 255 * 256 + 128, which fits 16 bits without a sign.
            store_narrowed(row + x, shift_down(
                weigh_bytes(pick(load_groups(upper + a, upper + b), taps), weights) * upper_share
                + weigh_bytes(pick(load_groups(lower + a, lower + b), taps), weights) * lower_share + 128,
                8,
            ))
            x += SHORT_LANES
