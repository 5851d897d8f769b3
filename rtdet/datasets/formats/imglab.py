"""The XML of dlib's imglab."""

from pathlib import Path
from xml.etree.ElementTree import Element

from rtdet.datasets.entries import Entry, Listing, Mark, from_corner_and_size, is_set, numbers
from rtdet.datasets.files import Finder
from rtdet.datasets.formats.markup import where

ROOT_TAG = "dataset"
_SIDES = ("left", "top", "width", "height")


def _mark(box: Element) -> Mark:
    corners = from_corner_and_size(box.get(side) for side in _SIDES)
    return Mark(where(box), box.findtext("label", ""), corners, is_set(box.get("ignore")), ", ".join(_SIDES))


def read(path: Path, root: Element) -> Listing:
    finder, listing = Finder(), Listing()
    folders = finder.picture_folders(path)
    for image in root.iter("image"):
        name = image.get("file", "")
        marks = [_mark(box) for box in image.findall("box")]
        size = numbers([image.get("width"), image.get("height")])
        listing.entries.append(Entry(where(image), name, finder.find(name, folders), marks, size, unturned=True))
    return listing
