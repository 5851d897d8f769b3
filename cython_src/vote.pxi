# Stage 3: every cell's tokens vote for the windows that hold it; peaks are screened and become hypotheses.
# The sum is gathered at each window rather than scattered from each cell, which is the same sum with no stores.

cdef float VOTE_SHARE = 0.25  # of a hypothesis's rank, beside the screen's score


cdef struct Voter:
    Grid window
    Filters patterns  # in pairs: a view and its mirror image
    const int32_t* bias
    float scale, floor, screen_floor
    Linear screen, aim
    const float* size_prior  # from which size to which, as shares of the frame, the bonus grows, and how fast


cdef struct Ballot:
    # One thread's scratch.
    int32_t* layout
    int32_t* votes
    int32_t* peaks
    uint8_t* sample


cdef struct Field:
    # A grid of cells, and where it lies in the frame.
    const uint8_t* cells
    Py_ssize_t cols
    double left, top, step
    const Plane* frame


cdef inline float size_bonus(const Voter* voter, float area, const Plane* frame) noexcept nogil:
    """A frame has few large windows, so each is the likelier to hold an object, up to the objects' usual size."""
    cdef const float* prior = voter.size_prior
    cdef float size = sqrtf(area / (frame.rows * frame.cols))
    return prior[2] * quick_log(min(prior[1], max(prior[0], size)) / prior[0])


cdef void count_votes(const Voter* voter, const int32_t* layout, const uint8_t* cells, Py_ssize_t places,
                      int32_t* votes) noexcept nogil:
    """The best view's vote for each of a row of windows."""
    cdef Py_ssize_t x = 0, pair, lane
    cdef int32_t sums[8]
    cdef int32_t best[4]
    while x < places:
        for lane in range(4):
            best[lane] = -(1 << 30)
        for pair in range(voter.patterns.count // 2):
            correlate_four(
                &voter.patterns, 2 * pair, True, layout,
                cells, cells + CHANNELS, cells + 2 * CHANNELS, cells + 3 * CHANNELS, sums,
            )
            for lane in range(4):
                best[lane] = max(best[lane], max(sums[lane], sums[4 + lane]) + voter.bias[pair])
        memcpy(votes + x, best, sizeof(best))
        x += 4
        cells += 4 * CHANNELS


cdef inline void take_window(
    const Voter* voter, const Field* field, Py_ssize_t row, Py_ssize_t col, uint8_t* sample, Hypothesis* item
) noexcept nogil:
    cdef Py_ssize_t y, x, width = voter.window.cols * CHANNELS
    cdef const uint8_t* cells = field.cells + (row * field.cols + col) * CHANNELS
    for y in range(voter.window.rows):
        x = 0
        while x < width:
            store_shorts(sample + y * width + x, load_shorts(cells + y * field.cols * CHANNELS + x))
            x += VECTOR_BYTES
    item.window = box_around(
        field.left + (col + 0.5 * voter.window.cols) * CELL * field.step,
        field.top + (row + 0.5 * voter.window.rows) * CELL * field.step,
        voter.window.object_width * field.step, voter.window.object_height * field.step,
    )


cdef void vote_row(
    const Voter* voter, Py_ssize_t model, const Ballot* ballot, const Field* field, Py_ssize_t row, Hypotheses* found
) noexcept nogil:
    """Propose the windows whose top is at `row`. A peak is judged within its row, so rows stand alone."""
    cdef Py_ssize_t x, index, view, peaks = 0, places = field.cols - voter.window.cols + 1
    cdef int32_t* votes = ballot.votes + 1
    cdef float bonus = size_bonus(
        voter, voter.window.object_width * voter.window.object_height * field.step * field.step, field.frame
    )
    cdef int32_t least = <int32_t>max(-1e9, min(1e9, (voter.floor - bonus) / voter.scale))
    cdef Hypothesis item
    if places < 1:
        return
    memset(&item, 0, sizeof(item))
    item.model, item.bonus = model, bonus
    lay_filters(&voter.patterns, field.cols, ballot.layout)
    count_votes(voter, ballot.layout, field.cells + row * field.cols * CHANNELS, places, votes)
    ballot.votes[0] = votes[places] = -(1 << 30)
    for x in range(places):
        ballot.peaks[peaks] = x
        peaks += (votes[x] >= least) & (votes[x] > votes[x - 1]) & (votes[x] >= votes[x + 1])
    for index in range(peaks):
        x = ballot.peaks[index]
        take_window(voter, field, row, x, ballot.sample, &item)
        item.vote, item.screen = votes[x] * voter.scale, best_view(&voter.screen, ballot.sample, &view)
        item.score = VOTE_SHARE * item.vote + item.screen + bonus
        if item.score >= voter.screen_floor:
            item.box = regress(&voter.aim, view, ballot.sample, &item.window)
            append(found, &item)
