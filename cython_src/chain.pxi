# The primal-sketch paper's vote (3.3) and its search for parts (section 4).

from libc.math cimport expf

cdef enum:
    STATE = 5  # x, y, log length, log width, angle

cdef struct Vote:
    # The log likelihood ratio that one match gives an object at p is peak - sum of spring (p - place)^2.
    float x, y, spring_x, spring_y, peak


cdef inline float _vote_at(const Vote* vote, float x, float y) noexcept nogil:
    return vote.peak - vote.spring_x * (x - vote.x) * (x - vote.x) - vote.spring_y * (y - vote.y) * (y - vote.y)


def cast_votes(const float[:, ::1] votes, float spacing, float[:, ::1] total):
    """Adds each vote wherever it is positive; total[i, j] stands for the place (j, i) * spacing."""
    cdef Py_ssize_t n, y, x, left, right, rows = total.shape[0], cols = total.shape[1]
    cdef Vote vote
    cdef float reach_x, reach_y, value
    cdef float* row
    with nogil:
        for n in range(votes.shape[0]):
            vote = (<const Vote*>&votes[n, 0])[0]
            reach_x, reach_y = sqrtf(vote.peak / vote.spring_x), sqrtf(vote.peak / vote.spring_y)
            left = <Py_ssize_t>_span_clamp((vote.x - reach_x) / spacing, 0, cols)
            right = <Py_ssize_t>_span_clamp((vote.x + reach_x) / spacing + 1, 0, cols)
            for y in range(<Py_ssize_t>_span_clamp((vote.y - reach_y) / spacing, 0, rows),
                           <Py_ssize_t>_span_clamp((vote.y + reach_y) / spacing + 1, 0, rows)):
                row = &total[y, 0]
                for x in range(left, right):
                    value = _vote_at(&vote, <int32_t>x * spacing, y * spacing)
                    row[x] += value if value > 0 else 0


def assign_tokens(const float[:, ::1] votes, const int32_t[::1] entry, const int32_t[::1] token,
                  const float[:, ::1] places, int32_t[:, ::1] chosen, float[::1] totals):
    """For each place, takes matches greedily so that no token or entry is used twice.

    chosen[place, entry], -1 on entry, gets the match.
    """
    cdef int32_t[::1] rivals = np.empty(votes.shape[0] + 1, np.int32)
    cdef float[::1] gains = np.empty(votes.shape[0] + 1, np.float32)
    cdef Py_ssize_t h, n, count, kept, best, winner
    with nogil:
        for h in range(places.shape[0]):
            count, totals[h] = 0, 0
            for n in range(votes.shape[0]):
                rivals[count], gains[count] = n, _vote_at(<const Vote*>&votes[n, 0], places[h, 0], places[h, 1])
                count += gains[count] > 0
            while count:
                best = 0
                for n in range(count):
                    best = n if gains[n] > gains[best] else best
                winner, kept = rivals[best], 0
                chosen[h, entry[winner]] = winner
                totals[h] += gains[best]
                for n in range(count):
                    if entry[rivals[n]] != entry[winner] and token[rivals[n]] != token[winner]:
                        rivals[kept], gains[kept] = rivals[n], gains[n]
                        kept += 1
                count = kept


def sample_parts(const uint64_t[:, ::1] sums, const int32_t[::1] kinds, const int32_t[::1] polarities,
                 const float[:, ::1] means, const float[:, ::1] spreads, const float[:, :, ::1] draws,
                 const int32_t[::1] entries, int step, float variance_floor, float sharpness,
                 float[:, ::1] strongest, float[:, ::1] refit_means, float[:, ::1] refit_variances):
    """Steps (ii) to (iv) for a list of Gaussian messages, each to one entry's part.

    Particles are mean + spread * draws[entry], weighted by exp(sharpness * score). Gives the best scores with the
    entry's sign of contrast and against it, and the weighted mean and variance.
    """
    cdef Py_ssize_t rows = sums.shape[0] - 1, cols = sums.shape[1], m, n, axis, k
    cdef int32_t[::1] spans = np.empty(span_list_size(cols), np.int32)
    cdef float state[STATE]
    cdef double first[STATE]
    cdef double second[STATE]
    cdef double mass, weight
    cdef float score, contrast, best, contrary
    with nogil:
        for m in range(means.shape[0]):
            k, mass, best, contrary = entries[m], 0, 0, 0
            for axis in range(STATE):
                first[axis] = second[axis] = 0
            for n in range(draws.shape[1]):
                for axis in range(STATE):
                    state[axis] = means[m, axis] + spreads[m, axis] * draws[k, n, axis]
                rasterise_template(kinds[k], state[0], state[1], expf(state[2]), expf(state[3]), state[4], step,
                                   rows, cols, &spans[0])
                score = score_spans(&sums[0, 0], &spans[0], variance_floor, &contrast)
                if contrast * polarities[k] < 0:
                    contrary, score = max(contrary, score), 0
                best = score if score > best else best
                weight = expf(_span_clamp(sharpness * score, 0, 80))
                mass += weight
                for axis in range(STATE):
                    first[axis] += weight * state[axis]
                    second[axis] += weight * state[axis] * state[axis]
            strongest[m, 0], strongest[m, 1] = best, contrary
            for axis in range(STATE):
                refit_means[m, axis] = first[axis] / mass
                refit_variances[m, axis] = max(second[axis] / mass - (first[axis] / mass) ** 2, 0)
