# Find the numbers in delimited text, whose dialect is known, and hand back all else as text.
# The text must end in a line feed: that is what stops every scan.

from libc.math cimport NAN, pow
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memchr

import numpy as np

cdef extern from *:
    """
    static const double FCLQ_TENS[] = {
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
        1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    """
    const double* TENS "FCLQ_TENS"  # the powers of ten that a double holds exactly

cdef struct TextCell:
    const char* start
    const char* stop
    bint quoted
    Py_ssize_t row, column


cdef inline const char* after_digits(const char* at, uint64_t* value) noexcept nogil:
    while <unsigned char>(at[0] - 48) < 10:
        value[0] = value[0] * 10 + (at[0] - 48)
        at += 1
    return at


cdef inline const char* after_number(const char* at, char decimal, double* value) noexcept nogil:
    """Read a plain number, NA or NaN and return its end, or NULL if there is none."""
    cdef bint negative = at[0] == b"-"
    cdef const char* first = at + negative
    cdef const char* digit
    cdef uint64_t digits = 0, exponent = 0
    cdef Py_ssize_t count, power = 0
    at = after_digits(first, &digits)
    count = at - first
    if at[0] == decimal:
        digit = at + 1
        at = after_digits(digit, &digits)
        power = digit - at
        count -= power
    if count == 0:
        value[0] = NAN
        if at == first and at[0] | 32 == b"n" and at[1] | 32 == b"a":  # 32 sets the lower case
            return at + 2 + (at[2] | 32 == b"n")
        return NULL
    while count > 18:  # only leading zeros can keep so many digits from overflowing
        if first[0] != b"0" and first[0] != decimal:
            if count > 19:
                return NULL
            break
        count -= first[0] == b"0"
        first += 1
    if at[0] == b"e" or at[0] == b"E":
        digit = at + 1 + (at[1] == b"-" or at[1] == b"+")
        at = after_digits(digit, &exponent)
        if at == digit or at - digit > 3:
            return NULL
        power += -<Py_ssize_t>exponent if (digit - 1)[0] == b"-" else <Py_ssize_t>exponent
    if -22 <= power <= 0:
        value[0] = digits / TENS[-power]
    elif -280 < power < 280:
        value[0] = digits * pow(10, power)
    else:
        return NULL
    value[0] *= 1 - 2 * negative
    return at


cdef inline const char* after_spaces(const char* at, char delimiter) noexcept nogil:
    while at[0] == b" " and delimiter != b" ":
        at += 1
    return at


cdef inline bint ends_cell(const char* at, char delimiter) noexcept nogil:
    return at[0] == delimiter or at[0] == b"\n"


cdef inline const char* after_cell(const char* at, const char* end, char delimiter,
                                   TextCell* cell) noexcept nogil:
    """Find a cell's content and return its end, or NULL if its quote is still open at `end`."""
    cdef const char* close
    while at[0] == b" ":
        at += 1
    if at[0] == b'"':
        close = <const char*>memchr(at + 1, b'"', end - at - 1)
        while close != NULL and close[1] == b'"':
            close = <const char*>memchr(close + 2, b'"', end - close - 2)
        if close == NULL:
            return NULL
        cell.start, cell.stop, cell.quoted = at + 1, close, True
        close = after_spaces(close + 1, delimiter)
        if ends_cell(close, delimiter):
            return close
    cell.start, cell.quoted = at, False
    while not ends_cell(at, delimiter):
        at += 1
    cell.stop = at
    return at


cdef const char* after_row(const char* at, const char* end, char delimiter, char decimal,
                           const int64_t* slots, Py_ssize_t width, double* numbers,
                           TextCell** cell, int64_t* count) noexcept nogil:
    """Put column j in numbers[slots[j]], or in the next `cell` if it is text or has no slot."""
    cdef Py_ssize_t column = 0
    cdef const char* stop
    cdef TextCell found
    cdef double value = 0
    while True:
        stop = NULL
        if column < width and slots[column] >= 0:
            stop = after_number(at, decimal, &value)
        if stop != NULL and ends_cell(stop, delimiter):
            numbers[slots[column]] = value
        else:
            stop = after_cell(at, end, delimiter, &found)
            if stop == NULL:
                return NULL
            if found.start == found.stop:
                pass
            elif column >= width:
                count[0] = column + 1
            elif slots[column] >= 0 and after_number(found.start, decimal, &value) == found.stop:
                numbers[slots[column]] = value
            else:
                found.column = column
                cell[0][0] = found
                cell[0] += 1
        column += 1
        if stop[0] == b"\n":
            count[0] = max(count[0], min(column, width))
            return stop + 1
        at = stop + 1


def read_cells(bytes text, Py_ssize_t start, char delimiter, char decimal,
               const int64_t[::1] slots, double[:, ::1] numbers):
    """Read whole rows from `start` into `numbers`, as many as fit, with NaN in the gaps.

    Returns where it stopped, each row's count of cells, and the row, column and content of each
    cell that is not empty and did not go into `numbers`.
    """
    if not text.endswith(b"\n") or np.max(slots) >= numbers.shape[1]:
        raise ValueError("text must end in a line feed, and each slot must lie in numbers")
    cdef Py_ssize_t most = numbers.shape[0], width = slots.shape[0], row = 0, k
    cdef unsigned char[::1] room = np.empty(most * width * sizeof(TextCell), np.uint8)
    cdef int64_t[::1] counts = np.zeros(most, np.int64)
    cdef TextCell* cells = <TextCell*>&room[0]
    cdef TextCell* free
    cdef Py_ssize_t used = 0
    cdef const char* begin = text
    cdef const char* end = begin + len(text)
    cdef const char* at
    with nogil:
        while row < most and begin + start < end:
            for k in range(numbers.shape[1]):
                numbers[row, k] = NAN
            free = cells + used
            at = after_row(begin + start, end, delimiter, decimal, &slots[0], width,
                           &numbers[row, 0] if numbers.shape[1] else NULL, &free, &counts[row])
            if at == NULL:
                break
            while cells + used < free:
                cells[used].row = row
                used += 1
            start = at - begin
            row += 1
    cdef int64_t[:, ::1] places = np.empty((2, used), np.int64)
    cdef object[::1] contents = np.empty(used, object)
    cdef str content
    for k in range(used):
        places[0, k], places[1, k] = cells[k].row, cells[k].column
        content = cells[k].start[:cells[k].stop - cells[k].start].decode("utf-8")
        contents[k] = (content.replace('""', '"') if cells[k].quoted else content).strip()
    return start, np.asarray(counts)[:row], *np.asarray(places), np.asarray(contents)
