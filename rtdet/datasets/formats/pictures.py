"""Folders of pictures with no label files."""

from pathlib import Path

from rtdet.datasets.entries import Entry, Listing, Mark


def read_backgrounds(pictures: list[Path]) -> Listing:
    return Listing([Entry(str(path), path.name, path) for path in pictures])


def read_crops(folder: Path, pictures: list[Path]) -> Listing:
    """Each picture is one object. If all are in subfolders, those are the classes."""
    listing = read_backgrounds(pictures)
    listing.default_label = folder.resolve().name
    by_class = all(path.parent != folder for path in pictures)
    for entry, path in zip(listing.entries, pictures, strict=True):
        entry.relative = True
        entry.marks.append(Mark(entry.where, path.relative_to(folder).parts[0] if by_class else "", (0, 0, 1, 1)))
    listing.notes.append(f"{folder} has no label files, so each picture is taken as one tightly cropped object")
    return listing
