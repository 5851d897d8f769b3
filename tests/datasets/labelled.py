"""Writes one small data set in every format."""

import json

from PIL import Image

WIDTH, HEIGHT = 200, 100
SCENES = {
    "a": [("cat", (10, 20, 60, 70)), ("dog", (100, 10, 180, 90))],
    "b": [("cat", (0, 0, 40, 50)), ("cat", (120, 40, 200, 100))],
    "empty": [],
}
CATS = {name: [list(box) for kind, box in objects if kind == "cat"] for name, objects in SCENES.items()}
CLASSES = ["cat", "dog"]


def write_picture(path, size=(WIDTH, HEIGHT)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", size, 128).save(path)


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_pictures(folder):
    for name in SCENES:
        write_picture(folder / f"{name}.jpg")


def coco(root):
    write_pictures(root / "images")
    document = {
        "images": [{"id": n, "file_name": f"images/{n}.jpg", "width": WIDTH, "height": HEIGHT} for n in SCENES],
        "annotations": [
            {"image_id": name, "category_id": CLASSES.index(kind), "bbox": [x0, y0, x1 - x0, y1 - y0]}
            for name, objects in SCENES.items()
            for kind, (x0, y0, x1, y1) in objects
        ],
        "categories": [{"id": index, "name": name} for index, name in enumerate(CLASSES)],
    }
    return write_text(root / "data.json", json.dumps(document, indent=1))


def voc(root):
    write_pictures(root / "images")
    for name, objects in SCENES.items():
        lines = [
            '<?xml version="1.0"?>',
            f"<annotation><filename>images/{name}.jpg</filename>",
            f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>",
            *(
                f"<object><name>{kind}</name><bndbox><xmin>{x0 + 1}</xmin><ymin>{y0 + 1}</ymin>"
                f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>"
                for kind, (x0, y0, x1, y1) in objects
            ),
            "</annotation>",
        ]
        write_text(root / "Annotations" / f"{name}.xml", "\n".join(lines))
    return root


def imglab(root):
    write_pictures(root / "images")
    lines = ["<?xml version='1.0' encoding='ISO-8859-1'?>", "<dataset><images>"]
    for name, objects in SCENES.items():
        lines.append(f"<image file='images/{name}.jpg'>")
        for kind, (x0, y0, x1, y1) in objects:
            lines.append(
                f"<box top='{y0}' left='{x0}' width='{x1 - x0}' height='{y1 - y0}'><label>{kind}</label></box>"
            )
        lines.append("</image>")
    return write_text(root / "data.xml", "\n".join([*lines, "</images></dataset>"]))


def write_yolo_labels(folder):
    for name, objects in SCENES.items():
        lines = []
        for kind, (x0, y0, x1, y1) in objects:
            x, y, width, height = (x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0
            lines.append(f"{CLASSES.index(kind)} {x / WIDTH} {y / HEIGHT} {width / WIDTH} {height / HEIGHT}\n")
        write_text(folder / f"{name}.txt", "".join(lines))


def yolo_yaml(root):
    write_pictures(root / "images/train")
    write_yolo_labels(root / "labels/train")
    write_picture(root / "images/val/other.jpg")
    return write_text(root / "data.yaml", "path: .\ntrain: images/train\nval: images/val\nnames:\n  0: cat\n  1: dog\n")


def yolo_flat(root):
    write_pictures(root)
    write_yolo_labels(root)
    write_text(root / "classes.txt", "cat\ndog\n")
    return root


FORMATS = [coco, voc, imglab, yolo_yaml, yolo_flat]


def boxes_by_name(dataset):
    return {picture.path.stem: picture.boxes.astype(float).round(2).tolist() for picture in dataset.pictures}


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def edit_labels(root, change):
    for path in root.rglob("*"):
        if path.suffix in (".json", ".xml", ".txt", ".yaml"):
            path.write_bytes(change(path.read_text()).encode())
