# The detector's kernels. One source, compiled once for each instruction set.

include "common.pxi"
include "distance.pxi"
include "topdown.pxi"
include "filters.pxi"
include "views.pxi"
include "hypotheses.pxi"
include "pyramid.pxi"
include "sketch.pxi"
include "patches.pxi"
include "vote.pxi"
include "particles.pxi"
include "fan.pxi"
include "cascade.pxi"
include "frame.pxi"
include "learn.pxi"
include "search.pxi"

INSTRUCTION_SET = VECTOR_NAME.decode()
