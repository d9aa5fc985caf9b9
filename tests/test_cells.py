import csv
import io

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastclq._cli.files import delimited
from fastclq._cli.files.cells import plain_numbers, to_number


@given(st.text("0123456789.,-+eE x", max_size=8), st.sampled_from([".", ",", ",.", ""]))
def test_the_quick_reader_agrees_with_the_careful_one_or_leaves_the_cell_to_it(cell, decimal):
    values, left = plain_numbers(pa.array([cell]), decimal)
    assert len(left) or values[0] == to_number(cell.strip(), decimal)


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


@given(
    st.lists(
        st.lists(st.text('a1,"\né', max_size=5), min_size=2, max_size=2), min_size=1, max_size=8
    )
)
def test_cells_are_those_that_the_csv_module_wrote(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    chunks = delimited._split(text.getvalue().replace("\n", "\n\0").split("\0")[:-1], ",")
    cells = np.concatenate([delimited._as_written(chunk, ",") for chunk in chunks])
    assert cells.reshape(-1, 3)[:, :2].tolist() == [[c.strip() for c in row] for row in rows]
