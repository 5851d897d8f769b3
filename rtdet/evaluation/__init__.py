"""Scoring detections against labelled pictures."""

from rtdet.evaluation.curve import Curve, score
from rtdet.evaluation.matching import FALSE, HIT, IGNORED, RULES, assign, iou, match

__all__ = ["FALSE", "HIT", "IGNORED", "RULES", "Curve", "assign", "iou", "match", "score"]
