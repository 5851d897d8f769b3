# The generalised distance transform (Felzenszwalb and Huttenlocher), as a maximum.

cdef extern from *:
    """
    #include <string.h>
    /* Up to 8 x 8, trying every place in a row and then in a column, four places at a time and with no branch to
       mispredict, is several times faster than the hull. */
    typedef float distance_scores __attribute__((vector_size(16)));
    typedef int distance_sources __attribute__((vector_size(16)));
    typedef struct { distance_scores score; distance_sources source; } distance_lanes;

    static inline void distance_keep_better(distance_lanes* best, distance_scores score, distance_sources source) {
        distance_sources better = score > best->score;
        best->score = (distance_scores)(((distance_sources)score & better) | ((distance_sources)best->score & ~better));
        best->source = (source & better) | (best->source & ~better);
    }

    static inline void distance_small(const float* score, int rows, int cols, float ax, float ay,
                                      float* out, int* source) {
        distance_lanes along[8][2];
        distance_scores cost[8][2];
        const distance_sources zero = {0, 0, 0, 0};
        const distance_lanes none = {(distance_scores){0, 0, 0, 0} - __builtin_inff(), zero};
        for (int q = 0; q < cols; q++)
            for (int half = 0; half < 2; half++) {
                distance_scores gap = (distance_scores){0, 1, 2, 3} + (float)(4 * half - q);
                cost[q][half] = ax * (gap * gap);
            }
        for (int y = 0; y < rows; y++) {
            distance_lanes best[2] = {none, none};
            for (int q = 0; q < cols; q++)
                for (int half = 0; half < 2; half++)
                    distance_keep_better(best + half, score[y * cols + q] - cost[q][half], zero + (y * cols + q));
            along[y][0] = best[0], along[y][1] = best[1];
        }
        float scores[72];
        int sources[72];
        for (int y = 0; y < rows; y++) {
            distance_lanes best[2] = {none, none};
            for (int q = 0; q < rows; q++)
                for (int half = 0; half < 2; half++)
                    distance_keep_better(best + half, along[q][half].score - ay * (float)((q - y) * (q - y)),
                                         along[q][half].source);
            for (int half = 0; half < 2; half++) {
                memcpy(scores + y * cols + 4 * half, &best[half].score, 16);
                memcpy(sources + y * cols + 4 * half, &best[half].source, 16);
            }
        }
        memcpy(out, scores, 4 * rows * cols);
        memcpy(source, sources, 4 * rows * cols);
    }
    """
    void distance_small(const float* score, int rows, int cols, float ax, float ay, float* out, int* source) nogil


cdef inline Py_ssize_t distance_scratch_size(Py_ssize_t rows, Py_ssize_t cols) noexcept nogil:
    """How many doubles of scratch `distance_transform` needs."""
    return 2 * (rows if rows > cols else cols) + rows * cols


cdef inline void _distance_line(const float* score, Py_ssize_t count, Py_ssize_t stride, float spring,
                                float* out, int* source, double* height, double* place) noexcept nogil:
    # score[q] - spring (q - p)^2 is linear in the point (q, score[q] - spring q^2) but for a term in p alone, so the
    # winners are those points' upper hull. That form needs no division, and so allows a spring of 0 and scores of -inf.
    cdef Py_ssize_t p, q, top = -1, k = 0
    cdef double lifted, slope
    for q in range(count):
        lifted = score[q * stride] - <double>spring * (q * q)
        while top > 0 and not ((height[top] - height[top - 1]) * (q - place[top])
                               > (lifted - height[top]) * (place[top] - place[top - 1])):
            top -= 1
        top += 1
        height[top] = lifted
        place[top] = q
    for p in range(count):
        slope = 2.0 * spring * p
        while k < top and height[k + 1] + slope * place[k + 1] > height[k] + slope * place[k]:
            k += 1
        q = <Py_ssize_t>place[k]
        out[p * stride] = score[q * stride] - spring * <float>((q - p) * (q - p))
        source[p * stride] = <int>q


cdef void distance_transform(const float* score, Py_ssize_t rows, Py_ssize_t cols, float ax, float ay,
                             float* out, int* source, double* scratch) noexcept nogil:
    """out[p] = max over q of score[q] - ax (qx - px)^2 - ay (qy - py)^2, and source[p] = that q's flat index.

    Linear time; ax, ay >= 0. `out` may be `score`. Whatever the values, every source is inside the map.
    """
    cdef Py_ssize_t x, y, longest = rows if rows > cols else cols
    cdef float* along_rows = <float*>(scratch + 2 * longest)
    cdef int* column = <int*>(along_rows + rows * cols)
    if longest <= 8:
        distance_small(score, <int>rows, <int>cols, ax, ay, out, source)
        return
    for y in range(rows):
        _distance_line(score + y * cols, cols, 1, ax, along_rows + y * cols, column + y * cols,
                       scratch, scratch + longest)
    for x in range(cols):
        _distance_line(along_rows + x, rows, cols, ay, out + x, source + x, scratch, scratch + longest)
    for y in range(rows):
        for x in range(cols):
            source[y * cols + x] = source[y * cols + x] * <int>cols + column[source[y * cols + x] * cols + x]
