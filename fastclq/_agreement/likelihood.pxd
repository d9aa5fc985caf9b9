# The likelihood of two clusters in each of two views, on a table of binned scores.
#
# The margins are x0, x1, y0, y1. A component pairs an x margin with a y margin through a Gaussian
# copula: 00 and 11 agree, 01 and 10 are discordant. The normal scores of those two may be shifted,
# for a group that changes sides need not land on the other cluster's centre.

from libc.math cimport cos, cosh, exp, fabs, log, log1p, sin, sinh, sqrt, tanh
from libc.string cimport memcpy

from fastclq._agreement.margins cimport SHAPE, Margin, add_slopes, fill_margin
from fastclq._base.simd cimport simd, simd_exp, simd_exp_unclamped, simd_log
from fastclq._data.rows cimport dot

cdef enum:
    # What follows the margins in the parameter vector.
    ANGLE = 4 * SHAPE  # the discordant share is sin(angle)^2
    BALANCE = ANGLE + 1  # log odds of 11 against 00
    DIRECTION = ANGLE + 2  # log odds of 10 against 01, through sinh so that a group may go one way
    CORRELATION = ANGLE + 3  # of 00, of 11, and of the discordant components
    SHIFT = ANGLE + 6  # of 01 in x and in y, then of 10; through sinh too, in quarters
    SHARED = 10
    PARAMETERS = ANGLE + SHARED
    ABREAST = 64  # cells handled at a time, side by side

cdef struct Mixture:
    Margin margins[4]
    Py_ssize_t cells
    const Py_ssize_t* rows
    const Py_ssize_t* columns
    const double* counts
    double subjects
    # The copula is taken at each bin's mean, so over wide bins the cells need not sum to one. If
    # the table lists every cell, the counts can be treated as Poisson, which cannot gain from that.
    bint poisson
    # What the shared parameters come to: for each component, then for the weights.
    double rho[4]
    double constant[4]
    double shift[4][2]
    double by_agreeing, by_discordant, balance, direction
    double stretch[SHARED]  # the slope of sinh, where a shared parameter goes through it

cdef struct Batch:
    # For each component and cell. `joint` holds log probabilities, then the components' shares.
    double joint[4][ABREAST]
    double pull_x[4][ABREAST]
    double pull_y[4][ABREAST]
    double shifted[4][2][ABREAST]  # the normal scores, less the component's shift
    # Each cell's log probability, and its derivatives: by each margin's bin, and by what is shared.
    double log_density[ABREAST]
    double by_mass[4][ABREAST]
    double by_score[4][ABREAST]
    double by_shared[SHARED][ABREAST]


cdef inline double set_parameters(Mixture* model, const double* parameters,
                                  double* gradient) noexcept nogil:
    """Returns the margins' penalty, and starts `gradient` at its slope."""
    cdef double sine = sin(parameters[<int>ANGLE]), cosine = cos(parameters[<int>ANGLE])
    cdef double balance = 1 / (1 + exp(-parameters[<int>BALANCE]))
    cdef double direction = 1 / (1 + exp(-sinh(parameters[<int>DIRECTION])))
    cdef double[4] weight = [cosine * cosine * (1 - balance), sine * sine * (1 - direction),
                             sine * sine * direction, cosine * cosine * balance]
    cdef double penalty = 0, rho
    cdef Py_ssize_t m, k
    for m in range(PARAMETERS):
        gradient[m] = 0
    for m in range(4):
        penalty += fill_margin(&model.margins[m], parameters + m * SHAPE, model.subjects,
                               gradient + m * SHAPE)
        rho = 0.95 * tanh(parameters[CORRELATION + (0 if m == 0 else 1 if m == 3 else 2)])
        model.rho[m] = rho
        model.constant[m] = (log(weight[m]) if weight[m] > 0 else -1e300) - 0.5 * log1p(-rho * rho)
        for k in range(2):
            model.shift[m][k] = sinh(parameters[SHIFT + 2 * (m - 1) + k]) / 4 if 0 < m < 3 else 0
            model.constant[m] += 0.5 * model.shift[m][k] * model.shift[m][k]
    for k in range(SHARED):
        model.stretch[k] = cosh(parameters[ANGLE + k]) / 4 if ANGLE + k >= SHIFT else 1
    model.stretch[DIRECTION - ANGLE] = cosh(parameters[<int>DIRECTION])
    model.balance, model.direction = balance, direction
    model.by_agreeing = -2 * sine / cosine
    model.by_discordant = 2 * cosine / sine if sine != 0 else 0
    return penalty


cdef inline void fill_components(Mixture* model, const Py_ssize_t* rows,
                                 const Py_ssize_t* columns, Py_ssize_t size,
                                 Batch* batch) noexcept nogil:
    cdef double[4][ABREAST] log_mass, score, reached
    cdef const Margin* margin
    cdef const Py_ssize_t* bins
    cdef double rho, precision, constant, zx, zy, shift_x, shift_y
    cdef Py_ssize_t i, m, first, last
    for m in range(4):
        margin, bins = &model.margins[m], rows if m < 2 else columns
        first, last = margin.first_reached, margin.last_reached
        for i in range(size):
            log_mass[m][i], score[m][i] = margin.log_mass[bins[i]], margin.score[bins[i]]
        for i in range(size):
            reached[m][i] = -1e300 if (bins[i] < first) | (bins[i] > last) else 0
    for m in range(4):
        rho, constant = model.rho[m], model.constant[m]
        precision, shift_x, shift_y = 1 / (1 - rho * rho), model.shift[m][0], model.shift[m][1]
        for i in range(size):
            zx, zy = score[m >> 1][i] - shift_x, score[2 + (m & 1)][i] - shift_y
            batch.shifted[m][0][i], batch.shifted[m][1][i] = zx, zy
            batch.pull_x[m][i] = precision * (zy - rho * zx)
            batch.pull_y[m][i] = precision * (zx - rho * zy)
            batch.joint[m][i] = (log_mass[m >> 1][i] + log_mass[2 + (m & 1)][i] + constant
                                 + shift_x * zx + shift_y * zy
                                 + 0.5 * rho * (zx * batch.pull_x[m][i] + zy * batch.pull_y[m][i]))
    for i in range(size):
        batch.joint[1][i] = max(batch.joint[1][i] + reached[0][i] + reached[3][i], -1e300)
        batch.joint[2][i] = max(batch.joint[2][i] + reached[1][i] + reached[2][i], -1e300)


cdef inline void fill_derivatives(const Mixture* model, Py_ssize_t size,
                                  Batch* batch) noexcept nogil:
    cdef double[4][ABREAST] by_rho
    cdef double[ABREAST] largest, inverse
    cdef double rho, precision, share, balance = model.balance, direction = model.direction
    cdef double by_agreeing = model.by_agreeing, by_discordant = model.by_discordant
    cdef double shift_x, shift_y
    cdef Py_ssize_t i, m
    for i in range(size):
        largest[i] = max(max(batch.joint[0][i], batch.joint[1][i]),
                         max(batch.joint[2][i], batch.joint[3][i]))
    for m in range(4):
        for i in range(size):
            share = batch.joint[m][i] - largest[i]
            batch.joint[m][i] = simd_exp_unclamped(max(share, -230.0)) if share > -230 else 0
    for i in range(size):
        share = (batch.joint[0][i] + batch.joint[1][i]) + (batch.joint[2][i] + batch.joint[3][i])
        batch.log_density[i], inverse[i] = largest[i] + simd_log(share), 1 / share
    for m in range(4):
        rho = model.rho[m]
        precision = 1 / (1 - rho * rho)
        for i in range(size):
            share = batch.joint[m][i] * inverse[i]
            by_rho[m][i] = (share * (0.95 - rho * rho / 0.95)
                            * (rho * precision + batch.pull_x[m][i] * batch.pull_y[m][i]))
            batch.joint[m][i] = share
            batch.pull_x[m][i] *= share * rho
            batch.pull_y[m][i] *= share * rho
    for m in range(1, 3):
        shift_x, shift_y = model.shift[m][0], model.shift[m][1]
        for i in range(size):
            share = batch.joint[m][i]
            batch.by_shared[4 + 2 * m][i] = share * batch.shifted[m][0][i] - batch.pull_x[m][i]
            batch.by_shared[5 + 2 * m][i] = share * batch.shifted[m][1][i] - batch.pull_y[m][i]
            batch.pull_x[m][i] += share * shift_x
            batch.pull_y[m][i] += share * shift_y
    for m in range(2):
        for i in range(size):
            batch.by_mass[m][i] = batch.joint[2 * m][i] + batch.joint[2 * m + 1][i]
            batch.by_score[m][i] = batch.pull_x[2 * m][i] + batch.pull_x[2 * m + 1][i]
            batch.by_mass[2 + m][i] = batch.joint[m][i] + batch.joint[m + 2][i]
            batch.by_score[2 + m][i] = batch.pull_y[m][i] + batch.pull_y[m + 2][i]
    for i in range(size):
        batch.by_shared[0][i] = (by_agreeing * (batch.joint[0][i] + batch.joint[3][i])
                                 + by_discordant * (batch.joint[1][i] + batch.joint[2][i]))
        batch.by_shared[1][i] = batch.joint[3][i] * (1 - balance) - batch.joint[0][i] * balance
        batch.by_shared[2][i] = batch.joint[2][i] * (1 - direction) - batch.joint[1][i] * direction
        batch.by_shared[3][i], batch.by_shared[4][i] = by_rho[0][i], by_rho[3][i]
        batch.by_shared[5][i] = by_rho[1][i] + by_rho[2][i]


cdef inline simd mixture_likelihood(Mixture* model, const double* parameters, double* total,
                                    double* gradient, double* scores) noexcept nogil:
    """The log likelihood and its gradient.

    If not null, `scores` gains each cell's own gradient, times the root of its count.
    """
    cdef Batch batch
    cdef double[ABREAST] counts
    cdef double expected
    cdef Margin* margin
    cdef const Py_ssize_t* bins
    cdef Py_ssize_t start = 0, size, i, m
    total[0] = -set_parameters(model, parameters, gradient)
    while start < model.cells:
        size = min(<Py_ssize_t>ABREAST, model.cells - start)
        fill_components(model, model.rows + start, model.columns + start, size, &batch)
        fill_derivatives(model, size, &batch)
        memcpy(counts, model.counts + start, size * sizeof(double))
        total[0] += dot(&counts[0], 1, batch.log_density, size)
        if model.poisson:
            for i in range(size):
                expected = model.subjects * simd_exp(batch.log_density[i])
                total[0] -= expected
                counts[i] -= expected
        for m in range(SHARED):
            gradient[ANGLE + m] += model.stretch[m] * dot(&counts[0], 1, batch.by_shared[m], size)
        for i in range(size):
            for m in range(4):
                margin, bins = &model.margins[m], (model.rows if m < 2 else model.columns) + start
                margin.by_mass[bins[i]] += counts[i] * batch.by_mass[m][i]
                margin.by_score[bins[i]] += counts[i] * batch.by_score[m][i]
        if scores != NULL:
            for i in range(size):
                add_cell_score(model, &batch, i, start + i, scores + (start + i) * PARAMETERS)
        start += ABREAST
    for m in range(4):
        margin = &model.margins[m]
        for i in range(margin.size):
            add_slopes(margin, i, margin.by_mass[i], margin.by_score[i], gradient + m * SHAPE)


cdef inline void add_cell_score(Mixture* model, const Batch* batch, Py_ssize_t i,
                                Py_ssize_t cell, double* out) noexcept nogil:
    cdef double root = sqrt(model.counts[cell])
    cdef Py_ssize_t m
    for m in range(4):
        add_slopes(&model.margins[m], model.rows[cell] if m < 2 else model.columns[cell],
                   root * batch.by_mass[m][i], root * batch.by_score[m][i], out + m * SHAPE)
    for m in range(SHARED):
        out[ANGLE + m] = root * model.stretch[m] * batch.by_shared[m][i]


cdef inline simd mixture_laws(Mixture* model, double* parameters, double* laws) noexcept nogil:
    """Fill four rows, over every cell of the table: the log probability for an agreeing subject,
    the probability for a discordant one, their log ratio, and the log odds of 11 against 00.
    """
    cdef Py_ssize_t width = model.margins[2].size, cells = model.margins[0].size * width
    cdef Py_ssize_t start = 0, row = 0, column = 0, size, i
    cdef Py_ssize_t[ABREAST] rows, columns
    cdef double[PARAMETERS] gradient
    cdef double[4][ABREAST] found
    cdef double discordant
    cdef Batch batch
    parameters[<int>ANGLE] = 0.7853981633974483  # gives each of the two laws a weight of one half
    set_parameters(model, parameters, gradient)
    while start < cells:
        size = min(<Py_ssize_t>ABREAST, cells - start)
        for i in range(size):
            rows[i], columns[i] = row, column
            row, column = row + (column + 1 == width), 0 if column + 1 == width else column + 1
        fill_components(model, rows, columns, size, &batch)
        for i in range(size):
            found[0][i] = log_twice_sum(batch.joint[0][i], batch.joint[3][i])
            discordant = log_twice_sum(batch.joint[1][i], batch.joint[2][i])
            found[1][i] = simd_exp(discordant) if discordant > -300 else 0
            found[2][i] = discordant - found[0][i]
            found[3][i] = batch.joint[3][i] - batch.joint[0][i]
        for i in range(4):
            memcpy(laws + i * cells + start, found[i], size * sizeof(double))
        start += ABREAST


cdef inline double log_twice_sum(double a, double b) noexcept nogil:
    return max(a, b) + simd_log(2 + 2 * simd_exp_unclamped(max(-fabs(a - b), -40.0)))
