# The recipe of the bundled person model.
train:
  cells: 30
  min_size: 96
  thoroughness: 16
  size_prior: 1
  hypotheses: 80
  margin: 3
  regularisation: 2.5
  inverted: 0.15
  false_alarms: 0.03
  tilt: 3
  notice: >-
    Trained on the INRIA Person data set (Dalal and Triggs, CVPR 2005), which is published as a research benchmark
    with no stated terms. The licence of rtdet's code does not cover this model.
