# Primal-sketch tokens (paper, section 2): scale-space maxima, linked into curves and broken into straight lines.

from libc.math cimport atan2f, fabsf, sqrtf

cdef enum:
    # A token's columns.
    TOKEN_KIND, TOKEN_POLARITY, TOKEN_X, TOKEN_Y, TOKEN_LENGTH, TOKEN_SCALE, TOKEN_ANGLE, TOKEN_SALIENCY, TOKEN_SIZE

cdef enum:
    LEFT = -1

cdef enum:
    # The planes of curve points.
    EDGE_POINTS, BRIGHT_POINTS, DARK_POINTS

cdef struct CurvePoint:
    float saliency  # 0 where there is no point, or once it is in a chain
    float x, y, normal_x, normal_y, scale


def smooth(const float[:, ::1] image, const float[::1] taps, float[:, ::1] out, float[::1] line):
    """A symmetric separable filter, taps from the centre outwards, with the border repeated."""
    cdef Py_ssize_t rows = image.shape[0], cols = image.shape[1], reach = taps.shape[0] - 1, x, y, k
    cdef float* middle = &line[reach]
    cdef float* target
    cdef const float* before
    cdef const float* after
    cdef float tap
    with nogil:
        for y in range(rows):
            for x in range(cols):
                middle[x] = taps[0] * image[y, x]
            for k in range(1, reach + 1):
                before, after, tap = &image[max(y - k, 0), 0], &image[min(y + k, rows - 1), 0], taps[k]
                for x in range(cols):
                    middle[x] += tap * (before[x] + after[x])
            for k in range(1, reach + 1):
                middle[-k] = middle[0]
                middle[cols - 1 + k] = middle[cols - 1]
            target = &out[y, 0]
            for x in range(cols):
                target[x] = taps[0] * middle[x]
            for k in range(1, reach + 1):
                tap = taps[k]
                for x in range(cols):
                    target[x] += tap * (middle[x - k] + middle[x + k])


cdef inline void _hessian(const float* p, Py_ssize_t cols, float* xx, float* yy, float* xy) noexcept nogil:
    xx[0] = p[LEFT] + p[1] - <float>2 * p[0]
    yy[0] = p[-cols] + p[cols] - <float>2 * p[0]
    xy[0] = <float>0.25 * (p[cols + 1] + p[-cols - 1] - p[cols - 1] - p[-cols + 1])


def strengths(const float[:, ::1] level, float sigma, float[:, ::1] edge, float[:, ::1] ridge, float[:, ::1] blob):
    """Inside the border: Eq. 1 to the power 1/2, Eq. 2 to the power 1/4, and minus the normalised Laplacian.

    The powers leave all three linear in contrast.
    """
    cdef Py_ssize_t rows = level.shape[0], cols = level.shape[1], x, y
    cdef float dx, dy, xx, yy, xy, ridge_gain = sigma * sqrtf(sigma)
    cdef const float* p
    cdef float* out
    with nogil:
        for y in range(1, rows - 1):
            p, out = &level[y, 0], &edge[y, 0]
            for x in range(1, cols - 1):
                dx, dy = p[x + 1] - p[x - 1], p[x + cols] - p[x - cols]
                out[x] = <float>0.5 * sqrtf(sigma * (dx * dx + dy * dy))
            out = &ridge[y, 0]
            for x in range(1, cols - 1):
                _hessian(p + x, cols, &xx, &yy, &xy)
                out[x] = ridge_gain * sqrtf(fabsf(xx + yy) * sqrtf((xx - yy) * (xx - yy) + <float>4 * xy * xy))
            out = &blob[y, 0]
            for x in range(1, cols - 1):
                _hessian(p + x, cols, &xx, &yy, &xy)
                out[x] = -sigma * sigma * (xx + yy)


cdef inline void _mark_edge(const float* p, const float* strength, Py_ssize_t cols, float x, float y, float sigma,
                            CurvePoint* point) noexcept nogil:
    cdef float dx = p[1] - p[LEFT], dy = p[cols] - p[-cols], shift, norm
    cdef bint sideways = fabsf(dx) > fabsf(dy)
    cdef Py_ssize_t across = 1 if sideways else cols
    cdef float before = strength[-across], after = strength[across]
    if strength[0] > before and strength[0] >= after and strength[0] > point.saliency:
        shift = <float>0.5 * (after - before) / (2 * strength[0] - before - after)
        norm = sqrtf(dx * dx + dy * dy)
        x, y = x + shift * sideways, y + shift * (not sideways)
        point[0] = CurvePoint(strength[0], x, y, dx / norm, dy / norm, sigma)


cdef inline void _mark_ridge(const float* p, float strength, Py_ssize_t cols, float x, float y, float sigma,
                             CurvePoint* bright, CurvePoint* dark) noexcept nogil:
    # Eq. 2 is also strong beside a step. A ridge proper has its extremum across the curve within this pixel.
    cdef float xx, yy, xy, root, curvature, nx, ny, norm, shift
    _hessian(p, cols, &xx, &yy, &xy)
    cdef CurvePoint* point = dark if xx + yy > 0 else bright
    root = sqrtf((xx - yy) * (xx - yy) + 4 * xy * xy)
    curvature = <float>0.5 * (xx + yy + (root if xx + yy > 0 else -root))
    if fabsf(xx) > fabsf(yy):
        nx, ny = curvature - yy, xy
    else:
        nx, ny = xy, curvature - xx
    norm = sqrtf(nx * nx + ny * ny)
    nx, ny = nx / norm, ny / norm
    shift = <float>-0.5 * (nx * (p[1] - p[LEFT]) + ny * (p[cols] - p[-cols])) / curvature
    if fabsf(shift) <= <float>0.6 and strength > point.saliency:
        point[0] = CurvePoint(strength, x + shift * nx, y + shift * ny, nx, ny, sigma)


def mark_curves(const float[:, :, ::1] levels, const float[:, :, ::1] edge, const float[:, :, ::1] ridge,
                const float[::1] sigmas, float least, float[:, :, :, ::1] planes):
    """Marks the points that are maxima over scale and across their curve, in 3 x rows x cols x 6 zeroed planes."""
    cdef Py_ssize_t count = levels.shape[0], rows = levels.shape[1], cols = levels.shape[2], size = rows * cols
    cdef Py_ssize_t s, x, y, finer, coarser
    cdef CurvePoint* points = <CurvePoint*>&planes[0, 0, 0, 0]
    cdef CurvePoint* here
    cdef const float* e
    cdef const float* r
    with nogil:
        for s in range(count):
            finer, coarser = -size if s else 0, size if s + 1 < count else 0
            for y in range(1, rows - 1):
                for x in range(1, cols - 1):
                    e, r, here = &edge[s, y, x], &ridge[s, y, x], points + y * cols + x
                    if (e[0] > least) & (e[0] >= e[finer]) & (e[0] >= e[coarser]):
                        _mark_edge(&levels[s, y, x], e, cols, x + 0.5, y + 0.5, sigmas[s], here)
                    if (r[0] > least) & (r[0] >= r[finer]) & (r[0] >= r[coarser]):
                        _mark_ridge(&levels[s, y, x], r[0], cols, x + 0.5, y + 0.5, sigmas[s],
                                    here + BRIGHT_POINTS * size, here + DARK_POINTS * size)


cdef Py_ssize_t _follow(CurvePoint* points, Py_ssize_t cols, Py_ssize_t at, CurvePoint last, float way, bint signed_,
                        CurvePoint* chain, Py_ssize_t stride) noexcept nogil:
    # Moves to the neighbour ahead that best continues the curve, until there is none; returns the number of moves.
    cdef Py_ssize_t count = 0, best, dx, dy
    cdef float best_fit, fit, agreement, ahead, aside, tx = way * last.normal_y, ty = -way * last.normal_x
    cdef CurvePoint* other
    while True:
        best, best_fit = -1, -1e9
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                other = points + at + dy * cols + dx
                if other.saliency == 0:
                    continue
                agreement = other.normal_x * last.normal_x + other.normal_y * last.normal_y
                agreement = agreement if signed_ else fabsf(agreement)
                if agreement < 0.85 or other.scale > 2.1 * last.scale or last.scale > 2.1 * other.scale:
                    continue
                ahead = (other.x - last.x) * tx + (other.y - last.y) * ty
                aside = fabsf((other.x - last.x) * ty - (other.y - last.y) * tx)
                if fabsf(ahead) < 0.3:
                    other.saliency = 0  # the same place on the curve, marked twice
                    continue
                fit = agreement - aside - <float>0.5 * ahead
                if ahead > 0 and fit > best_fit:
                    best, best_fit = at + dy * cols + dx, fit
        if best < 0:
            return count
        at, last = best, points[best]
        points[at].saliency = 0
        way = 1 if last.normal_y * tx - last.normal_x * ty > 0 else -1
        tx, ty = way * last.normal_y, -way * last.normal_x
        count += 1
        chain[count * stride] = last


cdef Py_ssize_t _fit_line(const CurvePoint* chain, Py_ssize_t count, float tolerance, float* token) noexcept nogil:
    # Takes points while Eq. 3, the fit's error over its length, is within tolerance; returns how many it took.
    cdef double sx = 0, sy = 0, sxx = 0, syy = 0, sxy = 0, x, y, xx, yy, xy, error
    cdef float saliency = 0, scale = 0, normal_x = 0, normal_y = 0, angle = 0, spread_x = 1, spread_xy = 0
    cdef Py_ssize_t n = 0
    while n < count:
        x, y = chain[n].x - chain[0].x, chain[n].y - chain[0].y
        sx, sy, sxx, syy, sxy = sx + x, sy + y, sxx + x * x, syy + y * y, sxy + x * y
        xx, yy, xy = sxx - sx * sx / (n + 1), syy - sy * sy / (n + 1), sxy - sx * sy / (n + 1)
        error = 0.5 * (xx + yy - sqrtf((xx - yy) * (xx - yy) + 4 * xy * xy)) / (n + 1)
        if n > 3 and error > tolerance * tolerance * (x * x + y * y):
            break
        saliency, scale = saliency + chain[n].saliency, scale + chain[n].scale
        normal_x, normal_y = normal_x + chain[n].normal_x, normal_y + chain[n].normal_y
        spread_x, spread_xy = xx - yy, 2 * xy
        n += 1
        token[TOKEN_X], token[TOKEN_Y] = chain[0].x + sx / n, chain[0].y + sy / n
        token[TOKEN_LENGTH] = sqrtf(x * x + y * y) + 1
    angle = <float>0.5 * atan2f(spread_xy, spread_x)
    if token[TOKEN_KIND] == TEMPLATE_EDGE and normal_y * cosf(angle) < normal_x * sinf(angle):
        angle += <float>3.14159265
    token[TOKEN_ANGLE], token[TOKEN_SCALE], token[TOKEN_SALIENCY] = angle, scale / n, saliency / n
    return n


def link_lines(float[:, :, :, ::1] planes, float tolerance, float shortest, float[:, ::1] chain_space,
               float[:, ::1] tokens):
    """Uses up the marked points and returns how many tokens it wrote. `chain_space` is (2 rows cols + 1) x 6."""
    cdef Py_ssize_t cols = planes.shape[2], size = planes.shape[1] * cols, plane, at, start, end, found = 0
    cdef CurvePoint* chain = <CurvePoint*>&chain_space[size, 0]
    cdef CurvePoint* points
    cdef float* token
    with nogil:
        for plane in range(3):
            points = <CurvePoint*>&planes[plane, 0, 0, 0]
            for at in range(size):
                if points[at].saliency == 0:
                    continue
                chain[0] = points[at]
                points[at].saliency = 0
                end = 1 + _follow(points, cols, at, chain[0], 1, plane == EDGE_POINTS, chain, 1)
                start = -_follow(points, cols, at, chain[0], -1, plane == EDGE_POINTS, chain, -1)
                while end - start > 2 and found < tokens.shape[0]:
                    token = &tokens[found, 0]
                    token[TOKEN_KIND] = TEMPLATE_EDGE if plane == EDGE_POINTS else TEMPLATE_RIDGE
                    token[TOKEN_POLARITY] = -1 if plane == DARK_POINTS else 1
                    start += _fit_line(chain + start, end - start, tolerance, token)
                    found += token[TOKEN_LENGTH] >= max(shortest, 2 * token[TOKEN_SCALE])
    return found


cdef inline bint _is_blob(const float* b, const float* level, Py_ssize_t cols, Py_ssize_t size,
                          bint finest) noexcept nogil:
    cdef float sign = 1 if b[0] > 0 else -1, xx, yy, xy
    cdef Py_ssize_t ds, dy, dx, offset
    for ds in range(0 if finest else -1, 2):
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                offset = ds * size + dy * cols + dx
                if sign * b[offset] > sign * b[0] or (offset < 0 and b[offset] == b[0]):
                    return False
    # Curvatures more than about 4 to 1 apart belong to a ridge.
    _hessian(level, cols, &xx, &yy, &xy)
    return 6 * (xx * yy - xy * xy) > (xx + yy) * (xx + yy)


def find_blobs(const float[:, :, ::1] levels, const float[:, :, ::1] blob, const float[::1] sigmas, float least,
               float[:, ::1] tokens):
    """Writes the extrema of the Laplacian over place and scale (2.4) and returns their number."""
    cdef Py_ssize_t rows = blob.shape[1], cols = blob.shape[2], s, x, y, found = 0
    cdef const float* b
    cdef float* token
    with nogil:
        for s in range(blob.shape[0] - 1):
            for y in range(1, rows - 1):
                for x in range(1, cols - 1):
                    b = &blob[s, y, x]
                    if not ((fabsf(b[0]) > least) & ((b[0] - b[LEFT]) * (b[0] - b[1]) >= 0)
                            & ((b[0] - b[-cols]) * (b[0] - b[cols]) >= 0)):
                        continue
                    if found < tokens.shape[0] and _is_blob(b, &levels[s, y, x], cols, rows * cols, s == 0):
                        token = &tokens[found, 0]
                        token[TOKEN_KIND], token[TOKEN_POLARITY] = TEMPLATE_BLOB, 1 if b[0] > 0 else -1
                        token[TOKEN_X], token[TOKEN_Y], token[TOKEN_ANGLE] = x + 0.5, y + 0.5, 0
                        token[TOKEN_LENGTH], token[TOKEN_SCALE], token[TOKEN_SALIENCY] = 0, sigmas[s], fabsf(b[0])
                        found += 1
    return found
