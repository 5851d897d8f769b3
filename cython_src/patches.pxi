# Patches: the pixels and cells round one box, at the size that a model expects.

cdef struct Grid:
    # Cells with the object in their middle.
    Py_ssize_t rows, cols
    float object_height, object_width  # in pixels of the grid


cdef struct Patch:
    View view
    Plane plane
    Sketcher sketcher
    uint8_t* cells


cdef Grid make_grid(shape):
    cdef Grid grid
    grid.rows, grid.cols, grid.object_height, grid.object_width = int(shape[0]), int(shape[1]), shape[2], shape[3]
    return grid


cdef inline Py_ssize_t grid_bytes(const Grid* grid) noexcept nogil:
    return grid.rows * grid.cols * CHANNELS


cdef int allocate_patch(Arena arena, Patch* patch, Py_ssize_t rows, Py_ssize_t cols) except -1:
    allocate_view(arena, &patch.view, pixels_for(cols))
    allocate_plane(arena, &patch.plane, pixels_for(rows), pixels_for(cols))
    allocate_sketcher(arena, &patch.sketcher, cols)
    patch.cells = <uint8_t*>arena.take(rows * cols * CHANNELS + TAIL)


cdef void draw_patch(Patch* patch, const Plane* octaves, const Grid* grid, const Box* box) noexcept nogil:
    cdef Py_ssize_t rows = pixels_for(grid.rows), cols = pixels_for(grid.cols)
    cdef double step_x = (box.right - box.left) / grid.object_width
    cdef double step_y = (box.bottom - box.top) / grid.object_height
    aim_view(
        &patch.view, octaves, (box.left + box.right - cols * step_x) / 2, (box.top + box.bottom - rows * step_y) / 2,
        step_x, step_y, cols,
    )
    patch.plane.stride = round_up(cols, 16)
    draw_view(&patch.view, &patch.plane, 0, rows)


cdef void sketch_patch(Patch* patch, const Grid* grid) noexcept nogil:
    start_sketch(&patch.sketcher, &patch.plane, grid.rows, grid.cols, 0)
    continue_sketch(&patch.sketcher, grid.rows, patch.cells)
    memset(patch.cells + grid_bytes(grid), 0, TAIL)
