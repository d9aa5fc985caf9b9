# Fitting the mixture under its normal prior.
#
# A point is a vector of effects, standard normal under the prior. The parameters are the prior's
# mean plus a sparse matrix of loadings times the point.

from libc.math cimport fabs
from libc.string cimport memcpy

import numpy as np

from fastclq._data._dense import gram

from fastclq._agreement.likelihood cimport (
    ANGLE, BALANCE, CORRELATION, DIRECTION, PARAMETERS, SHIFT, Mixture, mixture_laws,
    mixture_likelihood,
)
from fastclq._agreement.margins cimport (
    CONTAMINATION, LOCATION, MOST_BINS, PEAK, SCALE, SHAPE, SKEW, STEP, TAIL, Margin,
)
from fastclq._base.simd cimport simd, simd_log
from fastclq._data.rows cimport dot

# Python reads the layout of the parameters from here.
globals().update(
    LOCATION=LOCATION, SCALE=SCALE, SKEW=SKEW, CONTAMINATION=CONTAMINATION, TAIL=TAIL, PEAK=PEAK,
    STEP=STEP, SHAPE=SHAPE, ANGLE=ANGLE, BALANCE=BALANCE, DIRECTION=DIRECTION,
    CORRELATION=CORRELATION, SHIFT=SHIFT, PARAMETERS=PARAMETERS,
)

cdef enum:
    MOST_EFFECTS = 96
    MOST_STEPS = 300

cdef struct Prior:
    const double* mean
    Py_ssize_t effects, loadings
    const Py_ssize_t* parameter  # of each loading
    const Py_ssize_t* effect
    const double* loading


cdef inline void parameters_at(const Prior* prior, const double* point,
                               double* parameters) noexcept nogil:
    cdef Py_ssize_t k
    memcpy(parameters, prior.mean, PARAMETERS * sizeof(double))
    for k in range(prior.loadings):
        parameters[prior.parameter[k]] += prior.loading[k] * point[prior.effect[k]]


cdef double log_posterior(Mixture* model, const Prior* prior, const double* point,
                          double* gradient) noexcept nogil:
    cdef double[PARAMETERS] parameters, slopes
    cdef double value = 0
    cdef Py_ssize_t k
    parameters_at(prior, point, parameters)
    mixture_likelihood(model, parameters, &value, slopes, NULL)
    for k in range(prior.effects):
        gradient[k] = -point[k]
    for k in range(prior.loadings):
        gradient[prior.effect[k]] += prior.loading[k] * slopes[prior.parameter[k]]
    return value - 0.5 * dot(point, 1, point, prior.effects)


cdef double climb(Mixture* model, const Prior* prior, double* point, double* covariance,
                  double rival, double* shortfall) noexcept nogil:
    """BFGS from a given curvature, which lets one fit hand what it learned to the next.

    Directions in which `covariance` is zero stay fixed. Returns the value at the top, which need
    be less exact the further it lies below a `rival` value. `shortfall` is the gain that was still
    foreseen at the end, in units of the gain that is worth a step.
    """
    cdef double[MOST_EFFECTS] gradient, new_gradient, new_point, step
    cdef double value = log_posterior(model, prior, point, gradient), new_value = 0, gain, length
    cdef Py_ssize_t size = prior.effects, k, _
    for _ in range(MOST_STEPS):
        multiply(covariance, gradient, size, step)
        gain = dot(&step[0], 1, gradient, size)
        shortfall[0] = fabs(gain) / (2e-3 * max(1.0, (rival - value) / 20))
        if shortfall[0] < 1:
            break
        length = 1
        for k in range(size):
            length = min(length, 2 / fabs(step[k]))
        for _ in range(30):
            for k in range(size):
                new_point[k] = point[k] + length * step[k]
            new_value = log_posterior(model, prior, new_point, new_gradient)
            if new_value > value + 1e-4 * length * gain:
                break
            length *= 0.3
        else:
            break
        for k in range(size):
            step[k], gradient[k] = new_point[k] - point[k], gradient[k] - new_gradient[k]
        update_covariance(covariance, step, gradient, size, 1e-3 * length * gain)
        memcpy(point, new_point, size * sizeof(double))
        memcpy(gradient, new_gradient, size * sizeof(double))
        value = new_value
    return value


cdef simd multiply(const double* matrix, const double* vector, Py_ssize_t size,
                   double* out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        out[k] = dot(matrix + k * size, 1, vector, size)


cdef simd update_covariance(double* covariance, const double* moved, const double* turned,
                            Py_ssize_t size, double least_curvature) noexcept nogil:
    cdef double[MOST_EFFECTS] side
    cdef double curvature = dot(moved, 1, turned, size), stretch
    cdef Py_ssize_t i, j
    if not curvature > least_curvature:
        for i in range(size * size):
            covariance[i] *= 2
        return
    multiply(covariance, turned, size, side)
    stretch = 0.5 + 0.5 * dot(turned, 1, side, size) / curvature
    for i in range(size):
        side[i] = (moved[i] * stretch - side[i]) / curvature
    for i in range(size):
        for j in range(size):
            covariance[i * size + j] += side[i] * moved[j] + moved[i] * side[j]


cdef simd sweep_pivot(double* matrix, Py_ssize_t size, Py_ssize_t k) noexcept nogil:
    cdef double[MOST_EFFECTS] row
    cdef double inverse = 1 / matrix[k * size + k], factor
    cdef Py_ssize_t i, j
    memcpy(row, matrix + k * size, size * sizeof(double))
    for i in range(size):
        factor = row[i] * inverse
        for j in range(size):
            matrix[i * size + j] -= factor * row[j]
        matrix[i * size + k] = factor
    for j in range(size):
        matrix[k * size + j] = row[j] * inverse
    matrix[k * size + k] = -inverse


def sweep(double[:, ::1] matrix, Py_ssize_t start, Py_ssize_t stop):
    """Beaton's sweep of a symmetric matrix, in place, on the positive pivots in that range.

    The rest becomes their Schur complement, and their own block minus its inverse.
    """
    cdef Py_ssize_t k
    with nogil:
        for k in range(start, min(stop, matrix.shape[0])):
            if matrix[k, k] > 0:
                sweep_pivot(&matrix[0, 0], matrix.shape[0], k)


cdef class Posterior:
    """A table of counts with its margins and prior, for many fits by one thread."""

    cdef Mixture* model
    cdef Prior prior
    cdef object arrays

    def __init__(self, margins, prior, const Py_ssize_t[::1] rows, const Py_ssize_t[::1] columns,
                 const double[::1] counts, bint poisson):
        cdef const double[:, :, ::1] basis = margins.basis
        cdef const double[:, ::1] widths = margins.widths, outliers = margins.outliers
        cdef const double[::1] mean = margins.prior_mean, loading = prior.loading
        cdef const Py_ssize_t[::1] parameter = prior.parameter, effect = prior.effect
        cdef double[::1] memory = np.empty(sizeof(Mixture) // 8 + 1)
        cdef Margin* margin
        cdef Py_ssize_t m, j
        if basis.shape[1] >= MOST_BINS or prior.effects > MOST_EFFECTS:
            raise ValueError("the model has more bins or effects than the kernels have room for")
        self.arrays = margins, prior, rows, columns, counts, memory
        self.prior = Prior(&mean[0], prior.effects, loading.shape[0], &parameter[0], &effect[0],
                           &loading[0])
        self.model = <Mixture*>&memory[0]
        self.model.rows, self.model.columns, self.model.counts = &rows[0], &columns[0], &counts[0]
        self.model.cells, self.model.poisson, self.model.subjects = counts.shape[0], poisson, 0
        for j in range(counts.shape[0]):
            self.model.subjects += counts[j]
        for m in range(4):
            margin = &self.model.margins[m]
            margin.size, margin.anchor = margins.sizes[m], margins.anchors[m]
            margin.first_reached, margin.last_reached = margins.reached[m]
            margin.basis, margin.widths = &basis[m, 0, 0], &widths[m, 0]
            margin.outliers = &outliers[m, 0]
            for j in range(margin.size):
                margin.log_widths[j] = simd_log(widths[m, j])

    def evaluate(self, const double[::1] point):
        """The log posterior and its gradient."""
        gradient = np.empty(self.prior.effects)
        cdef double[::1] out = gradient
        return log_posterior(self.model, &self.prior, &point[0], &out[0]), gradient

    def parameters(self, const double[::1] point):
        parameters = np.empty(PARAMETERS)
        cdef double[::1] out = parameters
        parameters_at(&self.prior, &point[0], &out[0])
        return parameters

    def information(self, point):
        """The sum over subjects of the outer product of each one's gradient by the effects."""
        cdef double[::1] parameters = self.parameters(point)
        scores = np.zeros((self.model.cells, PARAMETERS))
        information = np.zeros((self.prior.effects, self.prior.effects))
        cdef double[:, ::1] by_cell = scores, out = information
        cdef double[PARAMETERS] gradient
        cdef double value = 0
        cdef Prior* prior = &self.prior
        cdef Py_ssize_t a, b
        with nogil:
            mixture_likelihood(self.model, &parameters[0], &value, gradient, &by_cell[0, 0])
        cdef const double[:, ::1] products = gram(scores, np.zeros(PARAMETERS))
        for a in range(prior.loadings):
            for b in range(prior.loadings):
                value = products[prior.parameter[a], prior.parameter[b]]
                out[prior.effect[a], prior.effect[b]] += prior.loading[a] * prior.loading[b] * value
        return information

    def maximise(self, double[::1] point, double[:, ::1] covariance, double rival):
        """The greatest log posterior and its shortfall. Updates `point` and `covariance`."""
        cdef double value, shortfall = 0
        with nogil:
            value = climb(self.model, &self.prior, &point[0], &covariance[0, 0], rival, &shortfall)
        return value, shortfall

    def laws(self, point):
        cdef double[::1] parameters = self.parameters(point)
        laws = np.empty((4, self.model.margins[0].size * self.model.margins[2].size))
        cdef double[:, ::1] out = laws
        with nogil:
            mixture_laws(self.model, &parameters[0], &out[0, 0])
        return laws
