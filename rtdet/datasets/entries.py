"""What a label file says, before it is checked against the pictures."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Corners = tuple[float, float, float, float]


@dataclass(slots=True)
class Mark:
    """One box. `where` names its file and line."""

    where: str
    label: str
    corners: Corners | None
    """Left, top, right, bottom; None if they could not be read."""
    ignore: bool = False
    expected: str = "four numbers"
    """What the format wants, for the note on unreadable corners."""


@dataclass(slots=True)
class Entry:
    """One picture. `path` is None if the file called `name` was not found."""

    where: str
    name: str
    path: Path | None
    marks: list[Mark] = field(default_factory=list)
    size: tuple[float, ...] | None = None
    """Width and height of the frame that the boxes were drawn in; None for the picture's own."""
    relative: bool = False
    """Whether the corners are fractions of the picture."""
    unturned: bool = False
    """Whether the labelling tool is known to show pictures without their EXIF turn."""
    partial: bool = False


@dataclass(slots=True)
class Listing:
    """All that a reader found."""

    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    default_label: str = "object"
    """The class of boxes that name none."""


def numbers(values: Iterable[Any]) -> tuple[float, ...] | None:
    """The values as finite floats, or None if any is not one."""
    try:
        parsed = tuple(float(value) for value in values)
    except (TypeError, ValueError, OverflowError):
        return None
    return parsed if all(map(math.isfinite, parsed)) else None


def from_corner_and_size(values: Iterable[Any]) -> Corners | None:
    match numbers(values):
        case (left, top, width, height):
            return left, top, left + width, top + height
    return None


def is_set(flag: object) -> bool:
    """Whether a flag is on, however it was spelt."""
    return str(flag).strip().lower() in ("1", "1.0", "true", "yes")
