"""What each kernel computes, in plain NumPy."""

import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rtdet.kernels import BORDER, CELL, REACH


def luma(image):
    return image[..., 0] if image.shape[2] == 1 else (image[..., :3].astype(int) @ [15, 75, 38] + 64) >> 7


def halve(image):
    even = np.pad(image.astype(int), [(0, side % 2) for side in image.shape], "edge")
    return (even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2] + 2) >> 2


def view(image, left, top, step_x, step_y, rows, cols):
    """Bilinear, with places rounded to sixteenths, from the first octave that is fine enough."""
    while step_x > 1.7:
        image, left, top, step_x, step_y = halve(image), left / 2, top / 2, step_x / 2, step_y / 2

    def shares(start, step, count, size):
        place = np.clip(16 * (start + (np.arange(count) + 0.5) * step) - 7.5, 0, 16 * (size - 1)).astype(int)
        return np.maximum(0, 16 - abs(place[:, None] - 16 * np.arange(size)))

    return (shares(top, step_y, rows, image.shape[0]) @ image @ shares(left, step_x, cols, image.shape[1]).T + 128) >> 8


def patch(image, grid, box):
    rows, cols = CELL * grid.rows + 2 * BORDER, CELL * grid.cols + 2 * BORDER
    step_x, step_y = (box[2:] - box[:2]) / np.float32([grid.object_width, grid.object_height])
    x, y = box[:2] + box[2:]
    step_x, step_y = float(step_x), float(step_y)
    return view(image, (float(x) - cols * step_x) / 2, (float(y) - rows * step_y) / 2, step_x, step_y, rows, cols)


def blocks(pixels):
    """The 24 channels of each block of 2 x 2 pixels."""
    around = sliding_window_view(pixels.astype(int), (4, 4))[::2, ::2]
    gx, gy = around[..., 1:3, 2:] - around[..., 1:3, :2], around[..., 2:, 1:3] - around[..., :2, 1:3]
    cosines = [8, 7, 4, 0, -4, -7, -8, -7, -4, 0, 4, 7]
    slopes = [cosines[turn] * gx + cosines[turn - 3] * gy for turn in range(12)]
    edges = [np.minimum(slopes[turn - 2], slopes[turn - 10]).clip(0).sum(axis=(2, 3)) for turn in range(12)]

    def filtered(down, across):
        return (around * np.outer(down, across)).sum(axis=(2, 3))

    smooth, slope, bend = [1, 3, 3, 1], [-1, -1, 1, 1], [1, -1, -1, 1]
    xx, yy, xy = filtered(smooth, bend), filtered(bend, smooth), 2 * filtered(slope, slope)
    spread = np.maximum(abs(xx - yy), abs(xy)) + np.minimum(abs(xx - yy), abs(xy)) // 2
    ridges = [
        np.minimum(sign * (xx + yy), sign * way).clip(0) for sign in (1, -1) for way in (xx - yy, xy, yy - xx, -xy)
    ]
    blobs = [(sign * (xx + yy) - spread).clip(0) for sign in (1, -1)]
    return np.stack([*edges, *ridges, *blobs, 0 * xx, filtered([0, 1, 1, 0], [0, 1, 1, 0])], axis=2)


def sketch(pixels):
    taps = np.array([1, 3, 3, 1])
    columns = sliding_window_view(blocks(pixels), 4, axis=0)[::2] @ taps >> 1
    pooled = (sliding_window_view(columns, 4, axis=1)[:, ::2] @ taps).astype(np.float32)
    energy = pooled[..., :12].sum(axis=2)
    pooled[..., 22] = 0.375 * energy
    near = (sliding_window_view(np.pad(energy, 1, "edge"), (3, 3)) * np.outer([1, 2, 1], [1, 2, 1])).sum(axis=(2, 3))
    shares = pooled * (np.float32(16 * 4096) / (near + 16 * 768).astype(np.float32))[..., None]
    shares[..., 23] = pooled[..., 23] / 8
    return np.minimum(rough_root(shares), 63).astype(np.uint8)


def rough_root(values):
    return ((values.view(np.int32) >> 1) + 0x1FBB4000).view(np.float32)


def correlate(cells, weights):
    windows = sliding_window_view(cells.astype(int), weights.shape[1:])[:, :, 0]
    return np.einsum("yxrcd,frcd->fyx", windows, weights.astype(int))


def linear(arrays, name, cells):
    """Each view's score."""
    return (arrays[f"{name}_roots"].astype(int) * cells).sum(axis=(1, 2, 3)) * arrays[f"{name}_scale"] + arrays[
        f"{name}_bias"
    ]


def regress(arrays, name, view, sample, box):
    sums = arrays[f"{name}_weights"][view, :, : len(sample)].astype(int) @ sample
    move = np.clip(sums * arrays[f"{name}_scale"][view] + arrays[f"{name}_bias"][view], -0.6, 0.6)
    size = box[2:] - box[:2]
    middle, half = box[:2] + size * (0.5 + move[:2]), size * (2 + move[2:]) / (2 - move[2:]) / 2
    return np.concatenate([middle - half, middle + half])


def fan(arrays, cells):
    """Score, view, the root's place and the parts' places, by trying every place of every part."""
    roots = correlate(cells, arrays["fan_roots"]) * float(arrays["fan_scale"])
    inset, placements = len(roots[0]) // 2, []
    moves = np.array(list(itertools.product(range(-REACH, REACH + 1), repeat=2)))
    for view, *root in np.ndindex(roots.shape):
        total, places = roots[view][tuple(root)] + arrays["fan_bias"][view], []
        maps = correlate(cells, arrays["fan_parts"][view]) * float(arrays["fan_scale"])
        for scores, anchor, spring in zip(maps, arrays["fan_anchors"][view], arrays["fan_springs"][view], strict=True):
            worth = scores[tuple((anchor + moves).T)] - (moves - root + inset) ** 2 @ spring
            total += worth.max()
            places.append((anchor + moves[worth.argmax()]).tolist())
        placements.append((total, view, root, places))
    return max(placements)


def particle_fit(pixels, kind, pose):
    """From sums over the template's whole area."""
    x, y, length, width, angle = pose.astype(float)
    dy, dx = np.indices(pixels.shape) + 0.5 - np.reshape([y, x], (2, 1, 1))
    along, across = dx * np.cos(angle) + dy * np.sin(angle), dy * np.cos(angle) - dx * np.sin(angle)
    whole = np.hypot(dx, dy) < 0.75 * width if kind == 2 else (abs(along) < length / 2) & (abs(across) < width)
    inner = whole & (across > 0, abs(across) < width / 2, np.hypot(dx, dy) < width / 2)[kind]
    first, second = pixels[inner], pixels[whole & ~inner]
    if not first.size or not second.size:
        return 0
    within = (first.var() * first.size + second.var() * second.size) / whole.sum()
    return np.sign(first.mean() - second.mean()) * np.sqrt(abs(np.log((pixels[whole].var() + 6) / (within + 6))) / 2)


def distinct(rows, most_overlap, most_inside):
    """The rows (box, model, score) that greedy suppression keeps."""
    kept = []
    for row in rows[np.argsort(-rows[:, 5])]:
        rivals = np.reshape([other[:4] for other in kept if other[4] == row[4]], (-1, 4))
        shared = (np.minimum(rivals[:, 2:], row[2:4]) - np.maximum(rivals[:, :2], row[:2])).clip(0).prod(axis=1)
        own, theirs = (row[2:4] - row[:2]).prod(), (rivals[:, 2:] - rivals[:, :2]).prod(axis=1)
        if not (
            (shared / (own + theirs - shared) > most_overlap) | (shared > most_inside * np.minimum(own, theirs))
        ).any():
            kept.append(row)
    return np.array(kept)
