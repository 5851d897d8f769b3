from importlib import import_module

import numpy as np
import pytest

from rtdet.kernels import _baseline


@pytest.fixture(params=["_baseline", "_avx2"] if _baseline.CPU_HAS_AVX2 else ["_baseline"])
def kernels(request):
    """Each build that this CPU runs."""
    return import_module(f"rtdet.kernels.{request.param}")


@pytest.fixture
def pyramid_of(kernels):
    def make(image, parts=1):
        pyramid = kernels.Pyramid()
        pyramid.resize(*image.shape[:2])
        for part in range(parts):
            pyramid.fill(np.atleast_3d(image), part, parts)
        pyramid.finish()
        return pyramid

    return make


@pytest.fixture
def texture():
    """Sharp blocks, fine noise and flat stretches, from black to white."""

    def make(seed, rows, cols):
        random = np.random.default_rng(seed)
        coarse = np.kron(random.integers(-60, 320, (rows // 7 + 1, cols // 5 + 1)), np.ones((7, 5)))[:rows, :cols]
        return (coarse + random.normal(0, 12, (rows, cols))).clip(0, 255).astype(np.uint8)

    return make
