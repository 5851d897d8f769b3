# A frame's octaves, and the samples that training and inspection take from them with the detector's own kernels.

cdef class Pyramid(Arena):
    """The luma of one frame and its octaves. Buffers last until the frame's size changes."""

    cdef Plane octaves[OCTAVES]

    def resize(self, Py_ssize_t rows, Py_ssize_t cols):
        if rows < 1 or cols < 1:
            raise ValueError("a frame needs at least one pixel")
        if rows != self.octaves[0].rows or cols != self.octaves[0].cols:
            self.arrays = []
            allocate_octaves(self, self.octaves, rows, cols)

    def fill(self, const uint8_t[:, :, :] image, Py_ssize_t part, Py_ssize_t parts):
        """One thread's share of an image of 1, 3 or 4 channels whose rows are contiguous."""
        if image.shape[0] != self.octaves[0].rows or image.shape[1] != self.octaves[0].cols:
            raise ValueError("the pyramid has another size")
        with nogil:
            fill_octaves(self.octaves, &image[0, 0, 0], image.strides[0], image.shape[2], part, parts)

    def finish(self):
        finish_octaves(self.octaves)

    def octave(self, Py_ssize_t index):
        """A view of one octave, valid until the next frame."""
        cdef Plane* plane = &self.octaves[index]
        start = <Py_ssize_t>plane.pixels - self.arrays[index].base.ctypes.data
        return np.ndarray((plane.rows, plane.cols), np.uint8, self.arrays[index].base, start, (plane.stride, 1))


cdef class Sampler(Arena):
    """Patches of one grid (rows, columns, object height, object width) round boxes."""

    cdef Grid grid
    cdef Bench bench

    def __init__(self, grid):
        self.grid = make_grid(grid)
        allocate_bench(self, &self.bench, self.grid.rows, self.grid.cols)

    def pixels(self, Pyramid pyramid, const float[:, ::1] boxes):
        result = np.empty((boxes.shape[0], pixels_for(self.grid.rows), pixels_for(self.grid.cols)), np.uint8)
        cdef uint8_t[:, :, ::1] out = result
        cdef Plane* plane = &self.bench.patch.plane
        cdef Py_ssize_t index, y
        for index in range(boxes.shape[0]):
            draw_patch(&self.bench.patch, pyramid.octaves, &self.grid, <const Box*>&boxes[index, 0])
            for y in range(out.shape[1]):
                memcpy(&out[index, y, 0], plane.pixels + y * plane.stride, out.shape[2])
        return result

    def cells(self, Pyramid pyramid, const float[:, ::1] boxes):
        """A row for each box: its cells, then the tail."""
        result = np.empty((boxes.shape[0], grid_bytes(&self.grid) + TAIL), np.uint8)
        cdef uint8_t[:, ::1] out = result
        cdef Py_ssize_t index
        with nogil:
            for index in range(boxes.shape[0]):
                draw_patch(&self.bench.patch, pyramid.octaves, &self.grid, <const Box*>&boxes[index, 0])
                sketch_patch(&self.bench.patch, &self.grid)
                memcpy(&out[index, 0], self.bench.patch.cells, out.shape[1])
        return result

    def particle_fits(self, Pyramid pyramid, const float[:, ::1] boxes, kinds, poses, int step):
        """A row for each box: the fit of each particle."""
        cdef Arena arena = Arena()
        cdef Particles particles
        cdef Py_ssize_t index
        trace_particles(arena, &particles, &self.grid, kinds, poses, step)
        result = np.empty((boxes.shape[0], particles.count), np.float32)
        cdef float[:, ::1] out = result
        for index in range(boxes.shape[0] if particles.count else 0):
            draw_patch(&self.bench.patch, pyramid.octaves, &self.grid, <const Box*>&boxes[index, 0])
            fit_particles(&particles, &self.bench.patch, &self.grid, self.bench.sums, &out[index, 0])
        return result
