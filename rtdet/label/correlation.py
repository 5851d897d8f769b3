"""A background-aware correlation filter (Kiani Galoogahi, Fagg and Lucey, ICCV 2017) and the cells that it reads.

The filter is only as large as the object, but is trained against every shift of a patch several times that size. So it
learns what the surroundings do not look like, and can search that whole patch for an object that moves fast.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

CELL = 4
CELLS = 48
PATCH = CELL * CELLS
DIRECTIONS = 12

Spectrum = NDArray[np.complex64]
Plane = NDArray[np.float32]

_OFFSETS = np.arange(CELLS, dtype=np.float32) - (CELLS - 1) / 2
_TAPER = np.sqrt(np.outer(np.hanning(CELLS), np.hanning(CELLS))).astype(np.float32)
_SHIFTS = np.fft.fftfreq(CELLS, 1 / CELLS)
DISTANCE = np.hypot(_SHIFTS[:, None], _SHIFTS[None, :])
"""Length in cells of the shift that each element of a response stands for."""


def _pool(planes: NDArray) -> Plane:
    """Pixels to cells with a tent, so that a shift of less than a cell still shows."""
    return np.asarray(cv2.pyrDown(cv2.resize(planes, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)))


def describe(patch: NDArray[np.uint8]) -> Spectrum:
    """The spectra of a BGR patch's cells: gradient directions with and without sign, brightness and colour."""
    colour = cv2.cvtColor(patch, cv2.COLOR_BGR2YCrCb).astype(np.float32)
    luma = cv2.GaussianBlur(colour[..., 0], (3, 3), 0)
    across, down = cv2.Sobel(luma, cv2.CV_32F, 1, 0, ksize=1), cv2.Sobel(luma, cv2.CV_32F, 0, 1, ksize=1)
    strength, angle = (plane.ravel() for plane in cv2.cartToPolar(across, down))
    turn = angle * np.float32(DIRECTIONS / (2 * np.pi))
    lower = turn.astype(np.intp)
    upper_share = strength * (turn - np.floor(turn))
    votes = np.zeros((PATCH * PATCH, DIRECTIONS), np.float32)
    pixels = np.arange(PATCH * PATCH)
    votes[pixels, lower % DIRECTIONS] = strength - upper_share
    votes[pixels, (lower + 1) % DIRECTIONS] = upper_share
    signed = _pool(votes.reshape(PATCH, PATCH, DIRECTIONS)).transpose(2, 0, 1)
    unsigned = signed[: DIRECTIONS // 2] + signed[DIRECTIONS // 2 :]
    contrast = np.sqrt(cv2.blur((unsigned**2).sum(axis=0), (3, 3)) + np.float32(0.5))
    gradients = np.minimum(np.concatenate([signed, unsigned]) / contrast, np.float32(0.5))

    # Blur wipes out gradients long before it changes which cells are light and which are dark.
    tones = _pool(colour)
    tones -= cv2.blur(tones, (11, 11))
    tones /= np.sqrt(cv2.blur((tones**2).sum(axis=2), (11, 11)) + np.float32(32))[..., None]
    cells = np.concatenate([gradients, np.float32(0.4) * tones.transpose(2, 0, 1)])
    cells -= cells.mean(axis=(1, 2), keepdims=True)
    return np.fft.rfft2(cells * _TAPER).astype(np.complex64)


def learn(sample: Spectrum, width: float, height: float) -> Spectrum:
    """The filter, `width` by `height` cells, whose response to `sample` is nearest a peak of 1 at zero shift (ADMM)."""
    support = np.outer(np.abs(_OFFSETS) <= max(height / 2, 1), np.abs(_OFFSETS) <= max(width / 2, 1))
    goal = np.fft.rfft2(np.exp(-0.5 * (DISTANCE / (np.sqrt(width * height) / 14)) ** 2)).astype(np.complex64)
    energy = (sample.real**2 + sample.imag**2).sum(axis=0)
    penalty = max(float(energy.mean()), 1e-6)  # a blank patch has no energy
    bounded, debt = np.zeros_like(sample), np.zeros_like(sample)
    for _ in range(3):
        prior = bounded - debt
        free = prior + sample * ((goal - (sample.conj() * prior).sum(axis=0)) / (energy + penalty))
        bounded = np.fft.rfft2(np.fft.irfft2(free + debt) * support).astype(np.complex64)
        debt += free - bounded
    return bounded / np.float32(max(respond(bounded, sample)[0, 0], 1e-6))


def respond(weights: Spectrum, sample: Spectrum) -> Plane:
    """The filter's score at every circular shift of the sample."""
    return np.fft.irfft2((weights.conj() * sample).sum(axis=0)).astype(np.float32)


def peak(response: Plane) -> tuple[float, NDArray[np.float64]]:
    """The best score and its shift (x, y) in cells, to a fraction of a cell."""
    row, column = np.unravel_index(response.argmax(), response.shape)
    score, shift = float(response[row, column]), []
    for line, index in ((response[row], column), (response[:, column], row)):
        before, top, after = line[index - 1], line[index], line[(index + 1) % CELLS]
        fraction = (after - before) / max(2 * (2 * top - before - after), 1e-9)
        shift.append(_SHIFTS[index] + fraction)
        score += float((after - before) * fraction / 4)
    return score, np.array(shift)
