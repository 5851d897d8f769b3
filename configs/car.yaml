# The recipe of the bundled car model, for cars seen from the side.
train:
  cells: 48
  min_size: 34
  thoroughness: 8
  tilt: 3
  notice: >-
    Trained on the UIUC Image Database for Car Detection (Agarwal, Awan and Roth, TPAMI 2004), which is published as
    a research benchmark with no stated terms. The licence of rtdet's code does not cover this model.
