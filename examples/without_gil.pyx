# distutils: libraries = fastclq
"""Call fastclq from Cython, without the GIL.

    CFLAGS=$(fastclq config --cflags) LDFLAGS=$(fastclq config --libs) cythonize -i without_gil.pyx
"""

from fastclq cimport libfastclq as lib


def berk_jones(const double[::1] pvalues):
    cdef lib.fastclq_result result
    cdef int code
    with nogil:
        code = lib.fastclq_berk_jones(&pvalues[0], pvalues.shape[0], &result, NULL)
    if code != lib.FASTCLQ_OK:
        raise ValueError(lib.fastclq_strerror(code).decode())
    return result.statistic, result.pvalue
