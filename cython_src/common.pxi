# Vector types, the sizes that all stages share, and small helpers.

from libc.math cimport copysignf, fabsf, sqrtf
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

import numpy as np


cdef extern from "vectors.h" nogil:
    # Cython takes these for numbers, so that + - * & | << become C's lane-wise operators.
    ctypedef long Bytes
    ctypedef long Shorts
    ctypedef long Ints
    ctypedef double Floats
    enum: VECTOR_BYTES
    const char* VECTOR_NAME
    bint cpu_has_avx2()
    Bytes load_bytes(const void*)
    Bytes held(Bytes)  # in a register: GCC would load it again for each use
    Shorts load_shorts(const void*)
    Floats load_floats(const void*)
    void store_shorts(void*, Shorts)
    void store_ints(void*, Ints)
    void store_floats(void*, Floats)
    Shorts all_shorts(int16_t)
    Ints all_ints(int32_t)
    Floats all_floats(float)
    Shorts as_shorts(Bytes)
    Floats to_floats(Ints)
    Ints to_ints(Floats)
    Shorts smaller(Shorts, Shorts)
    Shorts larger(Shorts, Shorts)
    Shorts magnitude(Shorts)
    Floats smaller_floats(Floats, Floats)
    Floats rough_roots(Floats)  # square roots to within 4%, by halving the exponent
    Shorts shift_down(Shorts, int)  # as unsigned
    Bytes load_groups(const uint8_t*, const uint8_t*)  # 16 bytes from each; a narrow vector takes the first
    Bytes pick(Bytes, Bytes)  # by index within each 16 bytes; index 128 gives 0
    Shorts weigh_bytes(Bytes, Bytes)  # v[2i] w[2i] + v[2i+1] w[2i+1], with weights from 0 to 127
    Ints weigh_shorts(Shorts, Shorts)
    Shorts add_products(Shorts, Bytes, Bytes)  # adds to each lane two products of 0..127 and a signed byte
    Ints add_pairs(Ints, Shorts)
    void store_totals(int32_t*, Ints, Ints, Ints, Ints)  # the sum of the lanes of each
    void store_narrowed(uint8_t*, Shorts)


cdef enum:
    CELL = 4  # pixels along a cell
    CHANNELS = 24  # bytes in a cell
    STRONGEST = 63  # the largest value of a channel
    BORDER = 3  # pixels that the sketch reads beyond its cells
    TAIL = 32  # bytes after the cells of a sample, for the shifts of its parts
    SLACK = 256  # spare bytes after a row or buffer, so that loops need no scalar tail
    SHORT_LANES = VECTOR_BYTES >> 1
    INT_LANES = VECTOR_BYTES >> 2


cdef struct Box:
    float left, top, right, bottom


cdef inline double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + 1e-9 * time.tv_nsec


cdef inline Py_ssize_t clamp(Py_ssize_t value, Py_ssize_t low, Py_ssize_t high) noexcept nogil:
    return min(max(value, low), high)


cdef inline Py_ssize_t round_up(Py_ssize_t value, Py_ssize_t unit) noexcept nogil:
    return (value + unit - 1) // unit * unit


cdef inline float area(const Box* box) noexcept nogil:
    return (box.right - box.left) * (box.bottom - box.top)


cdef inline float shared_area(const Box* a, const Box* b) noexcept nogil:
    cdef float width = min(a.right, b.right) - max(a.left, b.left)
    cdef float height = min(a.bottom, b.bottom) - max(a.top, b.top)
    return width * height if width > 0 and height > 0 else 0


cdef inline float overlap(const Box* a, const Box* b) noexcept nogil:
    """Intersection over union."""
    cdef float shared = shared_area(a, b)
    return shared / (area(a) + area(b) - shared) if shared > 0 else 0


cdef inline Box box_around(float x, float y, float width, float height) noexcept nogil:
    cdef Box box
    box.left, box.right = x - width / 2, x + width / 2
    box.top, box.bottom = y - height / 2, y + height / 2
    return box


cdef class Arena:
    """Owns the memory that an object's structs point into."""

    cdef list arrays

    def __cinit__(self):
        self.arrays = []

    cdef void* take(self, Py_ssize_t size) except NULL:
        """Zeroed memory on a cache line, with SLACK to spare."""
        cdef uint8_t[::1] memory = np.zeros(size + SLACK + 64, np.uint8)
        self.arrays.append(memory)
        return <void*>round_up(<Py_ssize_t>&memory[0], 64)

    cdef void* copy(self, array, dtype) except NULL:
        cdef bytes data = np.asarray(array, dtype).tobytes()
        return memcpy(self.take(len(data)), <const char*>data, len(data))
