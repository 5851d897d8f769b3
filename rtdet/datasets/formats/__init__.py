from pathlib import Path

from rtdet.datasets.entries import Listing
from rtdet.datasets.files import PICTURE_SUFFIXES, walk
from rtdet.datasets.formats import coco, pictures


def read_listing(path: Path, split: str, backgrounds: bool = False) -> Listing:
    if not path.is_dir():
        return coco.read(path)
    found = walk(path, PICTURE_SUFFIXES)
    return pictures.read_backgrounds(found) if backgrounds else pictures.read_crops(path, found)
