# Find the numbers in delimited text, whose dialect is known, and hand back all else as text.
# The text must end in a line feed: that is what stops every scan.

from libc.math cimport NAN, isinf
from libc.stdint cimport int64_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod
from libc.string cimport memchr, strncasecmp

import numpy as np

cdef extern from *:
    """
    static const double FCLQ_TENS[] = {
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
        1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    """
    const double* TENS "FCLQ_TENS"  # the powers of ten that a double holds exactly

cdef enum:
    MOST_DIGITS = 19  # that 64 bits always hold
    NO_MARK = 48  # "0": marks are looked for after a run of digits, so this is never found

cdef struct Marks:
    char delimiter, decimal, thousands

cdef struct TextCell:
    const char* start
    const char* stop
    bint quoted
    Py_ssize_t row, column


cdef inline bint is_digit(char character) noexcept nogil:
    return <unsigned char>(character - 48) < 10


cdef inline const char* after_digits(const char* at, uint64_t* digits) noexcept nogil:
    while is_digit(at[0]):
        digits[0] = digits[0] * 10 + (at[0] - 48)
        at += 1
    return at


cdef inline const char* after_plain(const char* at, char decimal, double* value) noexcept nogil:
    """The quick way to read what nearly all cells hold, such as -12.5. NULL if it is not that."""
    cdef bint negative = at[0] == b"-"
    cdef uint64_t digits = 0
    cdef const char* mark = after_digits(at + negative, &digits)
    cdef Py_ssize_t whole = mark - at - negative, places = 0
    at = mark
    if mark[0] == decimal:
        at = after_digits(mark + 1, &digits)
        places = at - mark - 1
    if not 0 < whole + places <= MOST_DIGITS:
        return NULL
    value[0] = digits / TENS[places] * (1 - 2 * negative)
    return at


cdef inline bint starts_thousands(const char* at, const Marks* marks) noexcept nogil:
    return ((at[0] == marks.thousands or at[0] in b" '")
            and is_digit(at[1]) and is_digit(at[2]) and is_digit(at[3]) and not is_digit(at[4]))


cdef inline double times_power_of_ten(uint64_t digits, long long power) noexcept nogil:
    cdef char[48] text
    if -22 <= power <= 22:
        return digits * TENS[power] if power > 0 else digits / TENS[-power]
    snprintf(text, sizeof(text), "%llue%lld", <unsigned long long>digits, power)
    return strtod(text, NULL)  # with no decimal mark in the text, the locale does not matter


cdef bint is_number(const char* at, const char* stop, const Marks* marks,
                    double* value) noexcept nogil:
    """Whether the text is NA, NaN or a finite number, such as +1,234.5, 1e-3 or 12%."""
    cdef bint negative = at[0] == b"-", grouped = False, fraction = False, any_digit = False
    cdef uint64_t digits = 0, exponent = 0
    cdef long long power = 0
    if after_plain(at, marks.decimal, value) == stop:
        return True
    while stop > at and (stop - 1)[0] == b" ":
        stop -= 1
    at += at < stop and at[0] in b"+-"
    if 2 <= stop - at <= 3 and strncasecmp(at, b"nan", stop - at) == 0:
        value[0] = NAN
        return True
    cdef const char* first = at
    while at < stop:
        if is_digit(at[0]):
            any_digit = True
            power -= fraction
            if digits < <uint64_t>1e18:
                digits = digits * 10 + (at[0] - 48)
            else:  # beyond a double's precision
                power += 1
        elif fraction:
            break
        elif at[0] == marks.decimal:
            fraction = True
        elif starts_thousands(at, marks) and (grouped or 0 < at - first <= 3 and first[0] != b"0"):
            grouped = True
        else:
            break
        at += 1
    if at + 1 == stop and at[0] == b"%":
        at += 1
        power -= 2
    elif at < stop and at[0] in b"eE" and not grouped:
        first = at + 1 + (at[1] in b"+-")
        at = after_digits(first, &exponent)
        if not 0 < at - first <= 4:
            return False
        power += (-1 if (first - 1)[0] == b"-" else 1) * <long long>exponent
    value[0] = times_power_of_ten(digits, power) * (1 - 2 * negative)
    return any_digit and at == stop and not isinf(value[0])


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


cdef const char* after_row(const char* at, const char* end, const Marks* marks,
                           const int64_t* slots, Py_ssize_t width, double* numbers,
                           TextCell** cell, int64_t* count) noexcept nogil:
    """Put column j in numbers[slots[j]], or in the next `cell` if it is text or has no slot."""
    cdef Py_ssize_t column = 0
    cdef const char* stop
    cdef TextCell found
    cdef double value = 0
    cdef char delimiter = marks.delimiter
    cdef char decimal = <char>NO_MARK if marks.decimal == delimiter else marks.decimal
    while True:
        stop = NULL
        if column < width and slots[column] >= 0:
            stop = after_plain(at, decimal, &value)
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
            elif slots[column] >= 0 and is_number(found.start, found.stop, marks, &value):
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


cdef Marks marks_of(str delimiter, str decimal):
    """Until a file has shown its decimal mark, or if it shows both, neither marks thousands."""
    if decimal == ".":
        return Marks(ord(delimiter), b".", b",")
    if decimal == ",":
        return Marks(ord(delimiter), b",", b".")
    return Marks(ord(delimiter), <char>b"." if decimal else <char>NO_MARK, NO_MARK)


def read_number(str cell, str decimal):
    """The cell's value, or None if it is not just a number."""
    cdef bytes text = cell.encode()
    cdef const char* start = text
    cdef double value = 0
    cdef Marks marks = marks_of("\n", decimal)
    return value if is_number(start, start + len(text), &marks, &value) else None


def read_cells(bytes text, Py_ssize_t start, str delimiter, str decimal,
               const int64_t[::1] slots, double[:, ::1] numbers):
    """Read whole rows from `start` into `numbers`, as many as fit, with NaN in the gaps.

    Returns where it stopped, each row's count of cells, and the row, column and content of each
    cell that is not empty and did not go into `numbers`.
    """
    if not text.endswith(b"\n") or np.max(slots) >= numbers.shape[1]:
        raise ValueError("text must end in a line feed, and each slot must lie in numbers")
    cdef Marks marks = marks_of(delimiter, decimal)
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
            at = after_row(begin + start, end, &marks, &slots[0], width,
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
