import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastclq import _kernels
from fastclq._cli.files.cells import to_number


def read(text, slots, rows=8):
    numbers = np.zeros((rows, max(slots) + 1))
    result = _kernels.read_cells(text.encode(), 0, ",", ".", np.array(slots), numbers)
    return numbers, *result


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["", ".6g", ".25f", "E"]))
def test_numbers_are_read_as_python_reads_them(value, form):
    cell = format(value, form)
    numbers, *_ = read(cell + "\n", [0])
    assert numbers[0, 0] == pytest.approx(float(cell), rel=5e-16, abs=0)


@pytest.mark.parametrize(
    ("cell", "with_point", "with_comma"),
    [
        ("+1,234,567.5", 1234567.5, None),
        ("-1.234", -1.234, -1234),
        ("1 234,5", None, 1234.5),
        ("1\N{NO-BREAK SPACE}234", 1234, 1234),
        ("1'234.5", 1234.5, None),
        ("\N{MINUS SIGN}12,5 %", None, -0.125),
        ("\N{FULLWIDTH DIGIT SEVEN}\N{FULLWIDTH FULL STOP}5", 7.5, None),
        ("0,123", None, 0.123),
        ("1234,567", None, 1234.567),
        ("1,2345", None, 1.2345),
        ("1,234e3", None, 1234),
        *((word, None, None) for word in ("10\N{SUPERSCRIPT TWO}", "1e999", "inf", "1 23", "1e")),
    ],
)
def test_marks_and_signs_as_people_write_them(cell, with_point, with_comma):
    assert (to_number(cell, "."), to_number(cell, ",")) == (with_point, with_comma)


@given(st.text("0123456789.-+eENA x", max_size=8))
def test_nothing_else_is_read_as_a_number(cell):
    numbers, _, _, _, _, left = read(cell + "\n", [0])
    if not len(left):
        cell = re.sub(r"^( *[-+]?[1-9]\d{0,2}) (?=\d{3}\b)", r"\1", cell)  # as in 1 234
        expected = float("nan" if cell.strip() in ("", "NA", "-NA", "+NA") else cell)
        assert numbers[0, 0] == pytest.approx(expected, rel=5e-16, abs=0, nan_ok=True)


@given(
    st.lists(
        st.lists(st.text('a1,"\n é', max_size=5), min_size=2, max_size=2), min_size=1, max_size=8
    )
)
def test_cells_are_those_that_the_csv_module_wrote(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    _, stop, counts, *found = read(text.getvalue(), [-1, -2])
    cells = np.full((len(rows), 2), "", object)
    cells[found[0], found[1]] = found[2]
    assert cells.tolist() == [[cell.strip() for cell in row] for row in rows]
    assert (stop, counts.tolist()) == (len(text.getvalue().encode()), [2] * len(rows))


def test_reading_stops_before_a_row_whose_quote_is_open():
    numbers, stop, counts, *_ = read('a,1\n"b\n', [-1, 0])
    assert (stop, len(counts), numbers[0, 0]) == (4, 1, 1)
