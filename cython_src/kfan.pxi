# The geometry of a k-fan. A layout fixes the reference parts relative to the first, and with them every part's mean.

from libc.math cimport INFINITY, exp, log

cdef enum:
    NEGLIGIBLE = 25  # a term this far below the largest, in logarithms, adds nothing to a sum


cdef inline void _layout_limits(const int32_t[:, :, ::1] offsets, Py_ssize_t layout, Py_ssize_t axis, Py_ssize_t size,
                                Py_ssize_t* limits) noexcept nogil:
    # The places of the first reference that leave every mean inside the maps.
    cdef Py_ssize_t part
    limits[0], limits[1] = 0, size
    for part in range(offsets.shape[1]):
        limits[0] = max(limits[0], -offsets[layout, part, axis])
        limits[1] = min(limits[1], size - offsets[layout, part, axis])


def add_layouts(const float[:, :, ::1] maps, const int32_t[:, :, ::1] offsets, const float[::1] priors,
                bint summing, float[:, ::1] best, int32_t[:, ::1] winner):
    """Place p in layout n scores priors[n] + the sum over parts i of maps[i, p + offsets[n, i]], with offsets as x, y.

    If `summing`, returns the logarithm of the sum of exp(score) over all places and layouts. Otherwise raises `best`
    to each place's maximum and gives `winner` its layout.
    """
    cdef float[::1] line = np.empty(maps.shape[2], np.float32)
    cdef float* scores = &line[0]
    cdef const float* row
    cdef float* highest
    cdef int32_t* layouts
    cdef Py_ssize_t across[2]
    cdef Py_ssize_t down[2]
    cdef Py_ssize_t n, part, x, y, count
    cdef int32_t better
    cdef double top = -1e30, total = 0
    with nogil:
        for n in range(offsets.shape[0]):
            _layout_limits(offsets, n, 0, maps.shape[2], across)
            _layout_limits(offsets, n, 1, maps.shape[1], down)
            count = across[1] - across[0]
            for y in range(down[0], down[1] if count > 0 else 0):
                for x in range(count):
                    scores[x] = priors[n]
                for part in range(maps.shape[0]):
                    row = &maps[part, y + offsets[n, part, 1], across[0] + offsets[n, part, 0]]
                    for x in range(count):
                        scores[x] += row[x]
                if summing:
                    for x in range(count):
                        if scores[x] > top:
                            total, top = total * exp(top - scores[x]) + 1, scores[x]
                        elif scores[x] > top - NEGLIGIBLE:
                            total += exp(scores[x] - top)
                else:
                    highest, layouts = &best[y, across[0]], &winner[y, across[0]]
                    for x in range(count):
                        better = -<int32_t>(scores[x] > highest[x])
                        layouts[x] = (<int32_t>n & better) | (layouts[x] & ~better)
                        highest[x] = scores[x] if scores[x] > highest[x] else highest[x]
    return top + log(total) if total else -INFINITY
