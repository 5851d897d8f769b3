from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from rtdet.datasets import Picture
from rtdet.evaluation import FALSE, HIT, IGNORED, match, score


def picture(boxes, ignore=(), partial=False):
    boxes, ignore = (np.array(rows, np.float32).reshape(-1, 4) for rows in (boxes, ignore))
    return Picture(Path("unused"), 400, 400, boxes, ignore, partial)


def outcomes(found, scene, rule="iou"):
    return match(np.array(found), -np.arange(len(found)), scene, rule).tolist()


def test_duplicates_and_ignore_regions():
    scene = picture([[0, 0, 10, 10]], ignore=[[100, 0, 200, 100]])
    found = [[0, 0, 10, 20], [0, 0, 10, 10], [95, 0, 105, 10], [94, 0, 104, 10]]
    assert outcomes(found, scene) == [HIT, FALSE, IGNORED, FALSE]


def test_a_partly_labelled_picture_counts_only_boxes_on_its_labels():
    found = [[6, 0, 16, 10], [50, 50, 60, 60]]
    assert outcomes(found, picture([[0, 0, 10, 10]], partial=True)) == [FALSE, IGNORED]
    assert outcomes(found, picture([], partial=True)) == [FALSE, FALSE]


def test_a_curve_worked_by_hand():
    scene = picture([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]])
    found = np.array([[0, 0, 10, 10], [20, 0, 30, 10], [70, 0, 80, 10]])
    curve = score([(found, np.array([0.9, 0.5, 0.5]))], [scene])
    assert curve.hit.tolist() == [True, False, True]
    assert curve.ap == pytest.approx((1 + 2 / 3) / 3)
    assert curve.recall_at_equal_error == pytest.approx(2 / 3)
    assert (curve.recall_at(0.6), curve.false_alarms_at(0.6), curve.false_alarms_at(0.5)) == (1 / 3, 0, 1)


def test_nothing_found():
    curve = score([(np.empty((0, 4)), np.empty(0))], [picture([[0, 0, 10, 10]], ignore=[[5, 5, 9, 9]])])
    assert (curve.ap, curve.recall_at_equal_error) == (0, 0)


@pytest.mark.parametrize(
    ("dx", "dy", "expected"), [(25, 0, HIT), (26, 0, FALSE), (0, 10, HIT), (15, 8, HIT), (16, 8, FALSE)]
)
def test_uiuc_single_scale_looks_only_at_the_centre(dx, dy, expected):
    assert outcomes([[40 + dx, 10 + dy, 60 + dx, 30 + dy]], picture([[0, 0, 100, 40]]), "uiuc") == [expected]


def test_uiuc_claims_the_first_car_and_not_the_nearest():
    scene = picture([[0, 0, 100, 40], [20, 0, 120, 40]])
    assert outcomes([[20, 0, 120, 40], [-10, 0, 90, 40]], scene, "uiuc") == [HIT, FALSE]


@pytest.mark.parametrize(("width", "expected"), [(250, HIT), (252, FALSE), (150, HIT), (148, FALSE)])
def test_uiuc_multi_scale_allows_a_quarter_of_the_true_width(width, expected):
    found = [[200 - width / 2, 100, 200 + width / 2, 180]]
    assert outcomes(found, picture([[100, 100, 300, 180]]), "uiuc-scale") == [expected]


def reference_ap(results, scenes, objects):
    def xywh(box):
        return [float(value) for value in (*box[:2], *(box[2:] - box[:2]))]

    boxes = [
        (i, box, crowd) for i, s in enumerate(scenes) for crowd, rows in enumerate((s.boxes, s.ignore)) for box in rows
    ]
    truth = COCO()
    truth.dataset = {
        "images": [{"id": index} for index in range(len(scenes))],
        "categories": [{"id": 1}],
        "annotations": [
            {"id": number, "image_id": index, "category_id": 1, "bbox": xywh(box), "area": 1, "iscrowd": crowd}
            for number, (index, box, crowd) in enumerate(boxes, 1)
        ],
    }
    truth.createIndex()
    found = [
        {"image_id": index, "category_id": 1, "bbox": xywh(box), "score": confidence}
        for index, result in enumerate(results)
        for box, confidence in zip(*result, strict=True)
    ]
    scorer = COCOeval(truth, truth.loadRes(found), "bbox")
    scorer.params.iouThrs = np.array([0.5])
    # One sample inside each step of recall makes its mean the all-points AP.
    scorer.params.recThrs = (np.arange(objects) + 0.5) / objects
    scorer.evaluate()
    scorer.accumulate()
    return scorer.eval["precision"][0, :, 0, 0, -1].mean()


@pytest.mark.parametrize("seed", range(5))
def test_ap_equals_pycocotools(seed):
    random = np.random.default_rng(seed)

    def boxes(count):
        corners = random.uniform(0, 100, (count, 2))
        return np.hstack([corners, corners + random.uniform(40, 80, (count, 2))])

    scenes = [picture(boxes(random.integers(6)), boxes(random.integers(2))) for _ in range(30)]
    found = [np.vstack([s.boxes + random.normal(0, 6, s.boxes.shape), boxes(6)]) for s in scenes]
    results = [(xyxy, random.random(len(xyxy))) for xyxy in found]
    curve = score(results, scenes)
    assert 0.1 < curve.ap < 0.9
    assert curve.ap == pytest.approx(reference_ap(results, scenes, curve.objects), abs=1e-9)
