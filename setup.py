"""Compile the kernels. FASTCLQ_CHECKED=1 turns bounds checks on and vector dispatch off."""

import os
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("FASTCLQ_CHECKED") == "1"

# No contraction and no fast-math: every instruction set must give the same bits.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off", "-fno-wrapv"]

kernels = Extension(
    "fastclq._kernels",
    ["fastclq/_kernels.pyx"],
    depends=glob("fastclq/kernels/*"),
    extra_compile_args=FLAGS,
    define_macros=[("Py_LIMITED_API", "0x030B0000"), ("FCLQ_DISPATCH", str(int(not CHECKED)))],
    py_limited_api=True,
)

setup(
    ext_modules=cythonize(
        [kernels],
        build_dir="build/checked" if CHECKED else "build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
