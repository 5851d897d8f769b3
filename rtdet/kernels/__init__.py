"""The native kernels, in the widest build that this CPU runs. RTDET_BASELINE=1 forces the narrow one."""

import os
from enum import IntEnum
from importlib import import_module
from typing import TYPE_CHECKING

from rtdet.kernels import _baseline

if TYPE_CHECKING:
    from rtdet.kernels import _baseline as native
elif _baseline.CPU_HAS_AVX2 and os.environ.get("RTDET_BASELINE") != "1":
    native = import_module("rtdet.kernels._avx2")
else:
    native = _baseline

INSTRUCTION_SET = native.INSTRUCTION_SET

# The sizes that cython_src fixes.
CELL = 4
CHANNELS = 24
BORDER = 3
TAIL = 32
HEAVIEST = 31
REACH = 2
MOST_PARTS = 10
MOST_VIEWS = 8
MOST_PARTICLES = 256
MOST_MODELS = 30
SCREEN_SHARE = 0.5


class Column(IntEnum):
    """The columns of an array of hypotheses. The box is in the first four; WINDOW is the first of four too."""

    MODEL = 4
    SCORE = 5
    VOTE = 6
    SCREEN = 7
    TOPDOWN = 8
    DETAIL = 9
    FAN = 10
    SLOT = 11
    WINDOW = 12
    BONUS = 16
    LEADER = 17
    COUNT = 18
