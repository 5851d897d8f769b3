"""The arrays of a default ("cells") model, and the checks that make them safe to hand to the kernels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtdet.errors import RtdetError
from rtdet.kernels import CELL, CHANNELS, FERN_BLOCK, FERN_DEPTH, HEAVIEST, MOST_PARTS, MOST_VIEWS, REACH, TAIL

Arrays = dict[str, NDArray[Any]]
Layout = dict[str, tuple[type, tuple[int | str, ...]]]

SKETCH = {"version": 1, "cell": CELL, "channels": CHANNELS, "levels_per_octave": 3}
"""The features that a model's weights are tied to."""

EFFORTS = ((1, 4), (2, 4), (2, 2), (4, 1))
"""Integration step and particles for each part, from the most thorough down."""

MOST_ENTRIES = TAIL // 2 - 2
MOST_CELLS = 64
"""Along a side of a window or patch."""

MIRRORED_CHANNELS = np.array([6, 5, 4, 3, 2, 1, 0, 11, 10, 9, 8, 7, 12, 15, 14, 13, 16, 19, 18, 17, 20, 21, 22, 23])

# Each array's type and shape. A letter is a size that must agree wherever it stands.
_LAYOUT: Layout = {
    "window": (np.float32, (4,)),
    "vote_roots": (np.int8, ("v", "r", "c", CHANNELS)),
    "vote_bias": (np.float32, ("v",)),
    "vote_scale": (np.float32, ()),
    "vote_floor": (np.float32, ()),
    "patch": (np.float32, (4,)),
    "entry_kinds": (np.int32, ("e",)),
    "entry_particles": (np.float32, ("e", EFFORTS[0][1], 5)),
    "fan_roots": (np.int8, ("V", "R", "C", CHANNELS)),
    "fan_parts": (np.int8, ("V", "P", "h", "w", CHANNELS)),
    "fan_anchors": (np.int16, ("V", "P", 2)),
    "fan_springs": (np.float32, ("V", "P", 2)),
    "fan_bias": (np.float32, ("V",)),
    "fan_scale": (np.float32, ()),
    "fusion": (np.float32, (6,)),
    "second_look": (np.float32, ()),
}
for _name in ("screen", "topdown", "detail"):
    _LAYOUT[f"{_name}_tests"] = (np.int16, (_name, FERN_DEPTH, 3))
    _LAYOUT[f"{_name}_tables"] = (np.int8, (_name, 1 << FERN_DEPTH))
    _LAYOUT[f"{_name}_floors"] = (np.float32, (f"{_name} blocks",))
    _LAYOUT[f"{_name}_scale"] = (np.float32, ())
for _name in ("aim", "refine"):
    _LAYOUT[f"{_name}_weights"] = (np.int8, (4, _name))
    _LAYOUT[f"{_name}_scale"] = _LAYOUT[f"{_name}_bias"] = (np.float32, (4,))


class Grid(NamedTuple):
    """Cells with the object in their middle; the object's size is in the grid's pixels."""

    rows: int
    cols: int
    object_height: float
    object_width: float

    @classmethod
    def of(cls, array: NDArray[np.float32]) -> "Grid":
        return cls(int(array[0]), int(array[1]), float(array[2]), float(array[3]))

    @property
    def cell_bytes(self) -> int:
        return self.rows * self.cols * CHANNELS

    @property
    def sample_bytes(self) -> int:
        return self.cell_bytes + TAIL


def mirrored(cells: NDArray[Any]) -> NDArray[Any]:
    """Cells or filters (... x rows x columns x channels) of the mirror image."""
    return cells[..., ::-1, :][..., MIRRORED_CHANNELS]


def mirrored_tests(tests: NDArray[np.int16], grid: Grid) -> NDArray[np.int16]:
    """Fern tests that read a sample as if it were mirrored."""
    places = np.arange(grid.sample_bytes)
    places[: grid.cell_bytes] = mirrored(places[: grid.cell_bytes].reshape(grid.rows, grid.cols, CHANNELS)).ravel()
    turned = tests.copy()
    turned[..., :2] = places[tests[..., :2]]
    return turned


def damaged(what: str) -> RtdetError:
    return RtdetError(f"the model is damaged ({what}); copy or train it again")


def check_layout(arrays: Arrays, layout: Layout) -> dict[str, int]:
    """Checks types, shapes and that numbers are finite. Returns the size that each letter stands for."""
    size: dict[str, int] = {}
    for name, (dtype, shape) in layout.items():
        array = arrays.get(name)
        if array is None or array.dtype != dtype or array.ndim != len(shape):
            raise damaged(name)
        sides = zip(shape, array.shape, strict=True)
        if any(length != (size.setdefault(side, length) if isinstance(side, str) else side) for side, length in sides):
            raise damaged(name)
        if dtype is np.float32 and not (np.abs(array) <= 1e6).all():
            raise damaged(name)
    return size


def validate(arrays: Arrays) -> None:
    size = check_layout(arrays, _LAYOUT)

    def within(name: str, low: Any, high: Any, values: NDArray[Any] | None = None) -> None:
        values = arrays[name] if values is None else values
        if not ((low <= values) & (values <= high)).all():
            raise damaged(name)

    for name in ("window", "patch"):
        within(name, 1, np.array([MOST_CELLS, MOST_CELLS, *CELL * arrays[name][:2]]))
    window, patch = Grid.of(arrays["window"]), Grid.of(arrays["patch"])
    for name in ("vote_roots", "fan_roots", "fan_parts"):
        within(name, -HEAVIEST, HEAVIEST)
    within("vote_scale", 1e-9, 1)
    within("entry_kinds", 0, 2)
    within("fan_springs", 0, 1e3)
    within("fan_anchors", REACH, np.array([patch.rows - size["h"], patch.cols - size["w"]]) - REACH)
    for name, length in (("screen", window.sample_bytes), ("topdown", TAIL), ("detail", patch.sample_bytes)):
        within(f"{name}_tests", 0, length - 1, arrays[f"{name}_tests"][..., :2])
        if size[name] != FERN_BLOCK * size[f"{name} blocks"]:
            raise damaged(f"{name}_floors")
    fitting = (
        (size["r"], size["c"]) == window[:2]
        and size["v"] in range(2, MOST_VIEWS + 1, 2)
        and size["e"] <= MOST_ENTRIES
        and 1 <= size["V"] <= MOST_VIEWS
        and size["P"] <= MOST_PARTS
        and all(1 <= size[side] <= MOST_CELLS for side in "RChw")
        and patch.rows - size["R"] == patch.cols - size["C"] in range(0, 2 * REACH + 1, 2)
        and (size["aim"], size["refine"]) == (window.sample_bytes, patch.sample_bytes)
        and max(size["aim"], size["refine"]) < 1 << 15
    )
    if not fitting:
        raise damaged("its arrays do not fit each other")
