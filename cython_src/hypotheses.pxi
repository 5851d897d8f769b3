# Lists of hypotheses, and the suppression of overlaps.

from libc.stdlib cimport free, qsort, realloc


cdef enum:
    STRIPS = 256  # kept boxes are filed by the height of their centres, so that a box meets only its neighbours
    STRIP_PIXELS = 32

cdef float SAME_OBJECT = 0.35  # perhaps, from this overlap


cdef struct Hypothesis:
    # All floats, so that Python sees a list as one array; rtdet.kernels.Column names the columns.
    Box box
    float model, score
    float vote, screen, topdown, detail, fan
    float slot  # its row among the placed parts
    Box window  # where the vote found it
    float bonus  # for its size
    float leader  # the rank of the best hypothesis that may be the same object


cdef struct Hypotheses:
    Hypothesis* items
    Py_ssize_t count, capacity
    bint out_of_memory


cdef void append(Hypotheses* found, const Hypothesis* item) noexcept nogil:
    cdef void* grown
    if found.count == found.capacity:
        grown = realloc(found.items, (2 * found.capacity + 256) * sizeof(Hypothesis))
        if grown == NULL:
            found.out_of_memory = True
            return
        found.items, found.capacity = <Hypothesis*>grown, 2 * found.capacity + 256
    found.items[found.count] = item[0]
    found.count += 1


cdef object as_array(const Hypothesis* items, Py_ssize_t count):
    array = np.empty((count, sizeof(Hypothesis) // sizeof(float)), np.float32)
    cdef float[:, ::1] rows = array
    if count:
        memcpy(&rows[0, 0], items, count * sizeof(Hypothesis))
    return array


cdef int best_first(const void* first, const void* second) noexcept nogil:
    """A total order, so that it does not matter which thread found what."""
    cdef const Hypothesis* a = <const Hypothesis*>first
    cdef const Hypothesis* b = <const Hypothesis*>second
    cdef Py_ssize_t field
    if a.score != b.score:
        return -1 if a.score > b.score else 1
    for field in range(5):
        if (<const float*>a)[field] != (<const float*>b)[field]:
            return -1 if (<const float*>a)[field] < (<const float*>b)[field] else 1
    return (a.slot > b.slot) - (a.slot < b.slot)


cdef inline Py_ssize_t strip_at(float y) noexcept nogil:
    return <Py_ssize_t>min(STRIPS - 1.0, max(0.0, y / STRIP_PIXELS))


cdef struct Cluster:
    Py_ssize_t next_in_strip
    Box sum
    float weight


cdef Py_ssize_t suppress(
    Hypothesis* items, Py_ssize_t count, float most_overlap, float most_inside, float blend_overlap, float leeway
) noexcept nogil:
    """Sort, and keep each box that no better box of its model overlaps or contains. Returns how many, or -1.

    A kept box becomes the mean of those that overlap it by `blend_overlap`, weighted towards the better ones.
    A box may overlap by `leeway` more for each unit of its bonus, up to three.
    """
    cdef Py_ssize_t index, strip, other, owner, leader, kept = 0
    cdef Py_ssize_t heads[STRIPS]
    cdef Cluster* clusters = <Cluster*>realloc(NULL, (count + 1) * sizeof(Cluster))
    cdef Cluster* cluster
    cdef Hypothesis item
    cdef float shared, own, their, closest, ratio, weight, allowed, reach = 0
    if clusters == NULL:
        return -1
    memset(heads, 255, sizeof(heads))
    if count:
        qsort(items, count, sizeof(Hypothesis), best_first)
    for index in range(count):
        item, owner, leader, closest = items[index], -1, kept, 0
        own, allowed = area(&item.box), most_overlap + leeway * min(item.bonus, 3)
        # Boxes that overlap by half hold each other's centres; for the other tests they need only touch.
        for strip in range(strip_at(item.box.top - reach), strip_at(item.box.bottom + reach) + 1):
            other = heads[strip]
            while other >= 0:
                shared = shared_area(&item.box, &items[other].box)
                if shared > 0 and items[other].model == item.model:
                    their = area(&items[other].box)
                    ratio = shared / (own + their - shared)
                    if ratio > closest and (ratio > allowed or shared > most_inside * min(own, their)):
                        owner, closest = other, ratio
                    if ratio > SAME_OBJECT:
                        leader = min(leader, <Py_ssize_t>items[other].leader)
                other = clusters[other].next_in_strip
        if owner < 0:
            strip = strip_at((item.box.top + item.box.bottom) / 2)
            items[kept] = item
            items[kept].leader = leader
            clusters[kept].next_in_strip, clusters[kept].sum, clusters[kept].weight = heads[strip], item.box, 1
            heads[strip] = kept
            kept += 1
            if most_overlap < 0.5 or most_inside < 1:
                reach = max(reach, (item.box.bottom - item.box.top) / 2)
        elif closest > blend_overlap:
            cluster = &clusters[owner]
            weight = 1 / (1 + 0.25 * (items[owner].score - item.score) * (items[owner].score - item.score))
            cluster.weight += weight
            cluster.sum.left += weight * item.box.left
            cluster.sum.top += weight * item.box.top
            cluster.sum.right += weight * item.box.right
            cluster.sum.bottom += weight * item.box.bottom
    for index in range(kept):
        cluster = &clusters[index]
        items[index].box.left = cluster.sum.left / cluster.weight
        items[index].box.top = cluster.sum.top / cluster.weight
        items[index].box.right = cluster.sum.right / cluster.weight
        items[index].box.bottom = cluster.sum.bottom / cluster.weight
    free(clusters)
    return kept


def distinct(float[:, ::1] rows, float most_overlap, float most_inside, float blend_overlap):
    """Suppress overlaps among rows of hypotheses, in place. Returns how many stay, at the top."""
    cdef Py_ssize_t kept
    if rows.shape[1] * sizeof(float) != sizeof(Hypothesis):
        raise ValueError("a row must be one hypothesis")
    if rows.shape[0] == 0:
        return 0
    kept = suppress(<Hypothesis*>&rows[0, 0], rows.shape[0], most_overlap, most_inside, blend_overlap, 0)
    if kept < 0:
        raise MemoryError
    return kept
