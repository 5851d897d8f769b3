# Boosted look-up tables. A fern compares a few pairs of bytes, and the answers index a table of log odds.

cdef enum:
    FERN_DEPTH = 6
    FERN_BLOCK = 16  # ferns between two chances of rejection

cdef float REJECTED = -1e30


cdef struct Test:
    int16_t first, second, margin  # is evidence[first] - evidence[second] above the margin?


cdef struct Ferns:
    const Test* tests
    const int8_t* tables
    const float* floors  # the least score that goes on after each block
    Py_ssize_t blocks
    float scale


cdef inline int load_ferns(Arena arena, Ferns* ferns, tests, tables, floors, float scale) except -1:
    ferns.tests = <const Test*>arena.copy(tests, np.int16)
    ferns.tables = <const int8_t*>arena.copy(tables, np.int8)
    ferns.floors = <const float*>arena.copy(floors, np.float32)
    ferns.blocks, ferns.scale = len(floors), scale


cdef inline Py_ssize_t fern_leaf(const Test* tests, const uint8_t* evidence) noexcept nogil:
    cdef Py_ssize_t depth, leaf = 0
    for depth in range(FERN_DEPTH):
        leaf = 2 * leaf + (evidence[tests[depth].first] - evidence[tests[depth].second] > tests[depth].margin)
    return leaf


cdef inline Py_ssize_t sum_block(
    const Test* tests, const int8_t* tables, Py_ssize_t block, const uint8_t* evidence
) noexcept nogil:
    cdef Py_ssize_t fern, total = 0
    for fern in range(block * FERN_BLOCK, (block + 1) * FERN_BLOCK):
        total += tables[(fern << FERN_DEPTH) + fern_leaf(tests + fern * FERN_DEPTH, evidence)]
    return total


cdef inline float score_ferns(const Ferns* ferns, const uint8_t* evidence, float credit) noexcept nogil:
    """The ferns' log odds, or REJECTED once they and `credit` together fall below a floor."""
    cdef Py_ssize_t block, total = 0
    for block in range(ferns.blocks):
        total += sum_block(ferns.tests, ferns.tables, block, evidence)
        if total * ferns.scale + credit < ferns.floors[block]:
            return REJECTED
    return total * ferns.scale
