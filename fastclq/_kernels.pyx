"""The paper's kernels and the C library, one included part per job.

Each part has `cdef ... noexcept nogil` functions over pointers and lengths, which use no Python
object and no module-level variable, and ends with the thin `def` wrappers that Python calls.
"""

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from fastclq._base.simd cimport (
    QUAD_ZERO, bits_of, double_of, quad, quad_at, quad_put, quad_sum, scaled_tail, simd,
    simd_exp_unclamped, simd_log,
)
from fastclq._data.rows cimport TILE, Rows, dot, project_rows, rows_of, some_rows

include "kernels/contrast_tails.pxi"
include "kernels/contrast.pxi"
include "kernels/scores.pxi"
include "kernels/misfit.pxi"
include "kernels/bonferroni.pxi"
include "kernels/known_lr.pxi"
include "kernels/binomial.pxi"
include "kernels/terms.pxi"
include "kernels/band.pxi"
include "kernels/crossing.pxi"
include "kernels/nodes.pxi"
include "kernels/last_exit.pxi"
include "kernels/null_tables.pxi"
include "kernels/null_laws.pxi"
include "kernels/keys.pxi"
include "kernels/supremum.pxi"
include "kernels/criticism.pxi"
include "kernels/sorted_keys.pxi"
include "kernels/whole_tests.pxi"
include "kernels/stream.pxi"
include "kernels/c_library.pxi"
include "kernels/c_stream.pxi"
include "kernels/log_odds.pxi"
