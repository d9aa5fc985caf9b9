"""Metropolis moves of normal z-scores that keep one of their order statistics in an interval."""

from libc.math cimport sqrtf

from fastclq._base.simd cimport simd

cdef enum:
    LANES = 32  # walkers that move in step, side by side in vectors

WALKERS_IN_STEP = LANES

cdef struct Group:  # each array has a row of LANES for each of its entries
    Py_ssize_t n
    float* noise
    float* scores
    const float* limits  # the rank from the top, and the least and the greatest size there
    float mirror  # a score's size is the greater of it and it times this


cdef simd move(Group group, const float* direction, const float* effect, float step,
               const float* normals) noexcept nogil:
    """Redraw part of the noise along a direction, and keep that if the limits still hold."""
    cdef float change[LANES]
    cdef int reaching[LANES]
    cdef int passing[LANES]
    cdef float size, entry
    cdef Py_ssize_t j, k
    for k in range(LANES):
        change[k] = reaching[k] = passing[k] = 0
    for j in range(group.n):
        for k in range(LANES):
            change[k] += direction[j] * group.noise[j * LANES + k]
    for k in range(LANES):
        change[k] = (sqrtf(1 - step * step) - 1) * change[k] + step * normals[k]
    for j in range(group.n):
        for k in range(LANES):
            size = group.scores[j * LANES + k] + change[k] * effect[j]
            size = max(size, group.mirror * size)
            reaching[k] += size >= group.limits[LANES + k]
            passing[k] += size > group.limits[2 * LANES + k]
    for k in range(LANES):
        change[k] *= (passing[k] < group.limits[k]) & (group.limits[k] <= reaching[k])
    for j in range(group.n):
        entry = effect[j]
        for k in range(LANES):
            group.scores[j * LANES + k] += change[k] * entry
        entry = direction[j]
        for k in range(LANES):
            group.noise[j * LANES + k] += change[k] * entry


def walk(float[:, :, ::1] noise, float[:, :, ::1] scores, const float[:, :, ::1] limits,
         const float[:, ::1] directions, const float[:, ::1] effects,
         const Py_ssize_t[:, ::1] chosen, const float[:, ::1] steps,
         const float[:, :, ::1] normals, bint two_tailed):
    """Move groups of walkers in place. The first axis is the group's, and the last the walker's.

    Move m of group g is along `directions[chosen[g, m]]`, which changes the scores by that row of
    `effects`. It replaces the share `steps[g, m] ** 2` of the variance there with `normals[g, m]`.
    """
    cdef Py_ssize_t g, m
    cdef Group group
    with nogil:
        for g in range(noise.shape[0]):
            group = Group(noise.shape[1], &noise[g, 0, 0], &scores[g, 0, 0], &limits[g, 0, 0],
                          -1 if two_tailed else 1)
            for m in range(chosen.shape[1]):
                move(group, &directions[chosen[g, m], 0], &effects[chosen[g, m], 0], steps[g, m],
                     &normals[g, m, 0])
