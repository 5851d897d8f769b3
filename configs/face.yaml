# The recipe of the bundled face model.
train:
  cells: 24
  min_size: 40
  thoroughness: 32
  particles: 16
  size_prior: 2
  held_out: 0.06
  hypotheses: 20
  mining: 1.6
  margin: 1
  parts: 8
  regularisation: 0.5
  tilt: 8
  false_alarms: 0.03
  notice: >-
    Trained on WIDER FACE (Yang, Luo, Loy and Tang, CVPR 2016), which is under CC BY-NC-ND 4.0.
    Use this model for non-commercial purposes only. The licence of rtdet's code does not cover it.
