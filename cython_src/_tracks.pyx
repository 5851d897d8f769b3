"""Following detections from frame to frame, and noticing what changed between frames."""

include "common.pxi"

cdef float SEEDED_FROM = -3  # log odds from which an object is looked for again on the next frame
cdef float SURE = 0
cdef Py_ssize_t CONFIRMING_HITS = 3
cdef double KEPT_SECONDS = 1.5  # an unseen object keeps its identity so long
cdef double SEEDED_SECONDS = 0.6
cdef double SHOWN_SECONDS = 0.15  # and is still reported so long, or while another object hides it
cdef float FADING = 3  # log odds lost for each second unseen
cdef int CHANGED_BY = 12  # grey levels


cdef class Track:
    cdef float x, y, width, height, speed_x, speed_y, score
    cdef double seen
    cdef Py_ssize_t model, hits, identity
    cdef bint matched
    cdef object parts
    cdef float parts_x, parts_y

    cdef Box box(self) noexcept:
        return box_around(self.x, self.y, self.width, self.height)

    cdef float affinity(self, const Box* box, double time) noexcept:
        """Overlap, or for a fast or long unseen object mere nearness; 0 if the box cannot be this object."""
        cdef Box own = self.box()
        cdef float ratio = (box.bottom - box.top) / self.height
        cdef float dx = (box.left + box.right) / 2 - self.x, dy = (box.top + box.bottom) / 2 - self.y
        cdef float reach = sqrtf(self.width * self.height) * (0.9 + 0.6 * (time - self.seen))
        cdef float nearness = 1 - sqrtf(dx * dx + dy * dy) / reach
        if nearness <= 0 or not 0.66 < ratio < 1.5:
            return 0
        return overlap(&own, box) + 0.2 * nearness

    cdef void correct(self, const Box* box, float score, double time) noexcept:
        """Jitter is smoothed away, and a real move is followed at once."""
        cdef float dx = (box.left + box.right) / 2 - self.x, dy = (box.top + box.bottom) / 2 - self.y
        cdef float elapsed = max(time - self.seen, 1e-3), young = 1.0 / (self.hits + 1)
        cdef float trust = min(1.0, 0.5 + 2.5 * sqrtf((dx * dx + dy * dy) / (self.width * self.height)))
        if score < SURE and score < self.score - 1.5:
            trust *= 0.6
        self.x += trust * dx
        self.y += trust * dy
        self.speed_x += max(0.3, young) * trust * dx / elapsed
        self.speed_y += max(0.3, young) * trust * dy / elapsed
        self.width += max(0.4 * trust, young) * (box.right - box.left - self.width)
        self.height += max(0.5 * trust, young) * (box.bottom - box.top - self.height)
        self.score += (0.75 if score > self.score else 0.35) * (score - self.score)


cdef class Tracker:
    cdef list tracks
    cdef double time
    cdef Py_ssize_t identities

    def __init__(self):
        self.tracks = []

    def clear(self):
        self.tracks = []

    def predict(self, double time):
        """Move every track on to this time. Returns the boxes and models to look for, most confident first."""
        cdef Track track
        cdef Py_ssize_t count = 0
        self.tracks = [track for track in self.tracks if time - track.seen <= KEPT_SECONDS]
        box_array, model_array = np.empty((len(self.tracks), 4), np.float32), np.empty(len(self.tracks), np.int64)
        cdef float[:, ::1] boxes = box_array
        cdef int64_t[::1] models = model_array
        for track in self.tracks:
            track.x += track.speed_x * (time - self.time)
            track.y += track.speed_y * (time - self.time)
            track.matched = False
            if track.score > SEEDED_FROM and (time - track.seen <= SEEDED_SECONDS or track.seen == self.time):
                (<Box*>&boxes[count, 0])[0], models[count] = track.box(), track.model
                count += 1
        self.time = time
        return box_array[:count], model_array[:count]

    def correct(self, const float[:, ::1] found, list parts, float rows, float cols, bint cut):
        """Take in rows of box, model and score. After a cut, what is not seen at once is gone."""
        cdef Track track
        cdef Py_ssize_t index, row
        cdef const Box* box
        cdef float affinity
        cdef list pairs = [], owners = [None] * found.shape[0]
        for index in range(len(self.tracks)):
            track = self.tracks[index]
            for row in range(found.shape[0]):
                affinity = track.affinity(<const Box*>&found[row, 0], self.time) if found[row, 4] == track.model else 0
                # A weak detection may only continue a track that it sits on.
                if affinity > (0 if found[row, 5] > SURE - 1 else 0.45):
                    affinity += 0.25 * (found[row, 5] > SURE) + 0.25 * (track.score > SURE)
                    pairs.append((0.3 * (self.time - track.seen) - affinity, index, row))
        pairs.sort()
        for _, index, row in pairs:
            track = self.tracks[index]
            if not track.matched and owners[row] is None:
                owners[row], track.matched = track, True
                track.correct(<const Box*>&found[row, 0], found[row, 5], self.time)
        for row in range(found.shape[0]):
            box = <const Box*>&found[row, 0]
            if owners[row] is None:
                track = Track()
                track.x, track.y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
                track.width, track.height = box.right - box.left, box.bottom - box.top
                track.model, track.score, track.matched = <Py_ssize_t>found[row, 4], found[row, 5], True
                self.tracks.append(track)
            else:
                track = owners[row]
            track.seen, track.hits = self.time, track.hits + 1
            track.parts, track.parts_x, track.parts_y = parts[row], track.x, track.y
        ranking = [
            (-track.score, index, track) for index, track in enumerate(self.tracks)
            if track.matched or (not cut and track.score > SURE - 1 and 0 < track.x < cols and 0 < track.y < rows)
        ]
        ranking.sort()
        self.tracks = [entry[2] for entry in ranking]

    cdef bint shown_unseen(self, Track track) noexcept:
        cdef Box own = track.box(), box
        cdef Track other
        if track.hits < CONFIRMING_HITS:
            return False
        if self.time - track.seen <= SHOWN_SECONDS:
            return True
        for other in self.tracks:
            box = other.box()
            if other.matched and other.score > SURE and shared_area(&own, &box) > 0.3 * area(&own):
                return True
        return False

    def report(self, list least_scores):
        """Rows of box, model and score, best first; their parts; and their identities, given at first report."""
        cdef Track track
        cdef Py_ssize_t count, index
        cdef float score
        cdef list shown = [], parts = [], identities = []
        for index, track in enumerate(self.tracks):
            score = track.score if track.matched else min(track.score, 2.0) - FADING * (self.time - track.seen)
            if score >= <double>least_scores[track.model] and (track.matched or self.shown_unseen(track)):
                shown.append((-score, index, track))
        shown.sort()
        result = np.empty((len(shown), 6), np.float32)
        cdef float[:, ::1] rows = result
        for count in range(len(shown)):
            track = shown[count][2]
            if not track.identity:
                self.identities += 1
                track.identity = self.identities
            (<Box*>&rows[count, 0])[0] = track.box()
            rows[count, 4], rows[count, 5] = track.model, -shown[count][0]
            parts.append(track.parts.copy())
            if not track.matched:
                parts[count] += (track.x - track.parts_x, track.y - track.parts_y, 0)
            identities.append(track.identity)
        return result, parts, identities


def compare(const uint8_t[:, :] small, uint8_t[:, ::1] last, const float[:, ::1] known, float step, int32_t[::1] above):
    """Compare a small copy of the frame with the last one, which it then replaces. Returns their correlation.

    above[y] becomes the count of changed pixels above row y, outside the `known` boxes. A pixel is `step` frame
    pixels wide.
    """
    cdef Py_ssize_t x, y, index, top, bottom, left, right, rows = small.shape[0], cols = small.shape[1]
    cdef int64_t a, b, sum_a = 0, sum_b = 0, squares_a = 0, squares_b = 0, products = 0
    cdef double count = rows * cols, noise = 4 * count * count
    above[0] = 0
    for y in range(rows):
        for x in range(cols):
            a, b = small[y, x], last[y, x]
            sum_a, sum_b, products = sum_a + a, sum_b + b, products + a * b
            squares_a, squares_b = squares_a + a * a, squares_b + b * b
    for index in range(known.shape[0]):
        top, bottom = <int>(known[index, 1] / step) - 1, <int>(known[index, 3] / step) + 2
        left, right = <int>(known[index, 0] / step) - 1, <int>(known[index, 2] / step) + 2
        for y in range(clamp(top, 0, rows), clamp(bottom, 0, rows)):
            for x in range(clamp(left, 0, cols), clamp(right, 0, cols)):
                last[y, x] = small[y, x]
    for y in range(rows):
        above[y + 1] = above[y]
        for x in range(cols):
            above[y + 1] += not -CHANGED_BY < <int>small[y, x] - <int>last[y, x] < CHANGED_BY
            last[y, x] = small[y, x]
    return (count * products - <double>sum_a * sum_b + noise) / sqrtf(
        (count * squares_a - <double>sum_a * sum_a + noise) * (count * squares_b - <double>sum_b * sum_b + noise)
    )
