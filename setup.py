"""Compile each .pyx file, and link the paper's kernels a second time, into libfastclq.

FASTCLQ_CHECKED=1 turns bounds checks on and vector dispatch off.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CHECKED = os.environ.get("FASTCLQ_CHECKED") == "1"
HEADER = "fastclq/include/fastclq.h"

# No contraction and no fast-math: every instruction set must give the same bits.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off", "-fno-wrapv"]
# A section for each function lets the linker drop all those that need Python.
FLAGS += ["-ffunction-sections", "-fdata-sections", "-fno-lto"]


class BuildKernelsAndLibrary(build_ext):
    def run(self):
        super().run()
        (module,) = (each for each in self.extensions if each.name == "fastclq._kernels")
        (compiled,) = self.compiler.object_filenames(module.sources, output_dir=self.build_temp)
        names = re.findall(r"\b(fastclq_\w+)\(", Path(HEADER).read_text())
        folder = Path(self.get_ext_fullpath(module.name)).parent / "lib"
        folder.mkdir(exist_ok=True)
        if sys.platform == "darwin":
            # Apple's linker cannot prune an object file, so users of the archive do the pruning.
            exports = [f"-Wl,-exported_symbol,_{name}" for name in names]
            identity = "-Wl,-install_name,@rpath/libfastclq.dylib"
            flags = ["-dynamiclib", "-Wl,-dead_strip", identity, *exports]
            self.link(folder / "libfastclq.dylib", compiled, *flags)
        else:
            whole, compiled = compiled, os.path.join(self.build_temp, "fastclq.o")
            roots = [f"-Wl,-u,{name}" for name in names]
            self.link(compiled, whole, "-r", "-nostdlib", "-Wl,--gc-sections", *roots)
            objcopy = os.environ.get("OBJCOPY", "objcopy")
            python_names = ["--wildcard", "--strip-symbol=Py*", "--strip-symbol=_Py*"]
            subprocess.run([objcopy, *python_names, compiled], check=True)
            # With -z defs, a kernel that does reach Python fails the build.
            flags = ["-shared", "-Wl,-z,defs", "-Wl,-soname,libfastclq.so", "-lm"]
            self.link(folder / "libfastclq.so", compiled, *flags)
        (folder / "libfastclq.a").unlink(missing_ok=True)
        self.compiler.create_static_lib([compiled], "fastclq", output_dir=str(folder))

    def link(self, target, *arguments):
        command = [*self.compiler.compiler_so, "-fno-lto", "-o", target, *arguments]
        subprocess.run(command, check=True)


def extension(source):
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        depends=[HEADER],
        include_dirs=["fastclq/include"],
        libraries=["m"],
        extra_compile_args=FLAGS,
        define_macros=[("Py_LIMITED_API", "0x030B0000"), ("FCLQ_DISPATCH", str(int(not CHECKED)))],
        py_limited_api=True,
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(Path("fastclq").rglob("*.pyx"))],
        build_dir="build/checked" if CHECKED else "build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    cmdclass={"build_ext": BuildKernelsAndLibrary},
    options={"build_ext": {"parallel": os.cpu_count()}, "bdist_wheel": {"py_limited_api": "cp311"}},
)
