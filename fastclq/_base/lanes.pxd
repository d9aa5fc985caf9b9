# For the kernels that stand in for BLAS and LAPACK: the widest vectors, and fused multiply-adds.
# Unlike the other kernels, and like those libraries, they round differently on other processors.

from fastclq._base.simd cimport quad, quad_at, quad_sum

cdef extern from *:
    """
    #if FCLQ_DISPATCH && defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define FCLQ_FMA __attribute__((flatten, optimize("fp-contract=fast"), \
                                    target_clones("avx512f", "fma", "default"))) void
    #define FCLQ_LANES \
        (__builtin_cpu_supports("avx512f") ? 8 : __builtin_cpu_supports("fma") ? 4 : 2)
    #else
    #define FCLQ_FMA __attribute__((flatten)) void
    #define FCLQ_LANES 2
    #endif
    typedef double fclq_duo __attribute__((vector_size(16), aligned(8), may_alias));
    typedef double fclq_octet __attribute__((vector_size(64), aligned(8), may_alias));
    """
    # Like `simd`. Such a function calls its kernel with vectors of LANES doubles: wider ones than
    # the processor's would be kept in memory, and be many times slower.
    ctypedef void simd_fma "FCLQ_FMA"
    const int LANES "FCLQ_LANES"

    # Two and eight doubles. Cython needs only to tell them from each other and from a quad.
    ctypedef float duo "fclq_duo"
    ctypedef long double octet "fclq_octet"

ctypedef fused lanes:
    duo
    quad
    octet

cdef enum:
    LINE = 8  # doubles in an octet, and in a line of cache


cdef inline double lane_sum(const lanes* values) noexcept nogil:
    cdef const double* each = <const double*>values
    if sizeof(lanes) < sizeof(quad):
        return each[0] + each[1]
    cdef quad total = quad_at(each)
    if sizeof(lanes) > sizeof(quad):
        total += quad_at(each + 4)
    return quad_sum(total)


cdef inline Py_ssize_t whole_lines(Py_ssize_t count) noexcept nogil:
    return (count + LINE - 1) & -LINE


cdef inline double* next_line(double* memory) noexcept nogil:
    """The first address from here, under LINE doubles on, at which a line of cache starts."""
    return memory + (-(<Py_ssize_t>memory >> 3) & (LINE - 1))


cdef inline Py_ssize_t pieces(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    return (count + size - 1) // size
