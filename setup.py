"""Builds the kernels: every cython_src/NAME.pyx becomes rtdet.kernels.NAME."""

import os
import platform
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_namespace_packages, setup

SOURCES = Path("cython_src")
CHECKED = os.environ.get("RTDET_CHECKED") == "1"
IS_X86 = os.environ.get("RTDET_MACHINE", platform.machine()).lower() in {"x86_64", "amd64"}

# Python's own flags may stop at -O2, which vectorises little. Fused multiply-adds would round differently on ARM.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing"]
# When GCC 12 vectorises straight-line code it drops the rounding in (double)(float)x, so the builds would disagree.
FLAGS += ["-fno-tree-slp-vectorize"]
SANITIZERS = ["-fsanitize=address"] if CHECKED else []


def extension(source: Path) -> Extension:
    return Extension(
        f"rtdet.kernels.{source.stem}",
        [str(source)],
        include_dirs=[str(SOURCES)],
        depends=["setup.py", *map(str, SOURCES.glob("*.h"))],
        extra_compile_args=FLAGS + SANITIZERS + (["-mavx2" if source.stem == "_avx2" else "-mssse3"] if IS_X86 else []),
        extra_link_args=SANITIZERS,
    )


setup(
    packages=[*find_namespace_packages(include=["rtdet", "rtdet.*"]), "rtdet.presets"],
    package_dir={"rtdet.presets": "configs"},
    package_data={"": ["*.npz", "*.yaml", "*.pyi", "py.typed", "*.html", "*.js", "*.css", "*.md"]},
    ext_modules=cythonize(
        [extension(source) for source in sorted(SOURCES.glob("*.pyx")) if IS_X86 or source.stem != "_avx2"],
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
        },
    ),
)
