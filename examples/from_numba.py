"""Call fastclq from a function that Numba has compiled."""

import ctypes

import numba
import numpy as np

import fastclq

library = np.ctypeslib.load_library("libfastclq", fastclq.get_library_dir())
higher_criticism = library.fastclq_higher_criticism
pointer = ctypes.c_void_p
higher_criticism.argtypes = [pointer, ctypes.c_size_t, ctypes.c_int, pointer, pointer]
GREATER = 0


@numba.njit(nogil=True)
def scan(pvalues, width):
    """The p-value of higher criticism in each window of `width` neighbouring p-values."""
    found = np.empty(len(pvalues) - width + 1)
    result = np.empty(2)  # a fastclq_result: the statistic and the p-value
    for start in range(len(found)):
        window = pvalues[start : start + width].astype(np.float64)
        if higher_criticism(window.ctypes, width, GREATER, result.ctypes, 0) != 0:
            raise ValueError("fastclq_higher_criticism failed")
        found[start] = result[1]
    return found


if __name__ == "__main__":
    print(*scan(np.random.default_rng(0).random(12), 10))
