"""The compiled kernels, one included part per job.

Each part has `cdef ... noexcept nogil` functions over pointers and lengths, which use no Python
object and no module-level variable, and ends with the thin `def` wrappers that Python calls.
"""

include "kernels/simd.pxi"
include "kernels/rows.pxi"
include "kernels/contrast_tails.pxi"
include "kernels/contrast.pxi"
include "kernels/scores.pxi"
include "kernels/bonferroni.pxi"
include "kernels/cells.pxi"
include "kernels/known_lr.pxi"
include "kernels/binomial.pxi"
include "kernels/crossing.pxi"
include "kernels/null_tables.pxi"
include "kernels/null_laws.pxi"
include "kernels/terms.pxi"
include "kernels/keys.pxi"
include "kernels/supremum.pxi"
include "kernels/criticism.pxi"
include "kernels/stream.pxi"
include "kernels/c_library.pxi"
include "kernels/c_stream.pxi"
include "kernels/draws.pxi"
include "kernels/moments.pxi"
include "kernels/binning.pxi"
include "kernels/mixture.pxi"
