"""The kernels of the two papers' own methods. Callers own every buffer and give it its documented shape."""

include "distance.pxi"
include "topdown.pxi"
include "tokens.pxi"
include "chain.pxi"
include "edgelabels.pxi"
include "kfan.pxi"

import numpy as np


def transform_distances(const float[:, ::1] score, float ax, float ay, float[:, ::1] out, int[:, ::1] source):
    """See `distance_transform` in distance.pxi."""
    cdef double[::1] scratch = np.empty(distance_scratch_size(score.shape[0], score.shape[1]))
    with nogil:
        distance_transform(&score[0, 0], score.shape[0], score.shape[1], ax, ay, &out[0, 0], &source[0, 0], &scratch[0])


def sum_columns(const uint8_t[:, ::1] image, uint64_t[:, ::1] sums):
    """See `prefix_sums` in topdown.pxi."""
    with nogil:
        prefix_sums(&image[0, 0], image.strides[0], image.shape[0], image.shape[1], &sums[0, 0])


def rasterise(int kind, const float[::1] pose, int step, Py_ssize_t rows, Py_ssize_t cols):
    """The span list of a pose: x, y, length, width, angle."""
    spans = np.empty(span_list_size(cols), np.int32)
    cdef int32_t[::1] view = spans
    return spans[:rasterise_template(kind, pose[0], pose[1], pose[2], pose[3], pose[4], step, rows, cols, &view[0])]


def score_poses(const uint64_t[:, ::1] sums, const int32_t[::1] kinds, const float[:, ::1] poses, int step,
                float variance_floor, float[::1] ratios, float[::1] contrasts):
    """Each pose's log likelihood ratio per pixel and its contrast."""
    cdef Py_ssize_t rows = sums.shape[0] - 1, cols = sums.shape[1], n
    cdef int32_t[::1] spans = np.empty(span_list_size(cols), np.int32)
    with nogil:
        for n in range(poses.shape[0]):
            rasterise_template(kinds[n], poses[n, 0], poses[n, 1], poses[n, 2], poses[n, 3], poses[n, 4], step,
                               rows, cols, &spans[0])
            ratios[n] = score_spans(&sums[0, 0], &spans[0], variance_floor, &contrasts[n])
