include "engine.pxi"

CPU_HAS_AVX2 = cpu_has_avx2()
