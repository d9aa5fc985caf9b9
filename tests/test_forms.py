"""The same two tables, saved in many ways, give the clean views or an error, and nothing else."""

import re

import numpy as np
import pandas as pd
import pytest

from fastclq._cli.files.table import ReadOptions
from fastclq._cli.files.views import read_files
from fastclq._data.inputs import join

N, DRAWS = 40, 200
WELLS = [f"{row}{column}" for row in "ABCDE" for column in range(1, 9)]
IDS = {
    "text": [f"S{i:03}" for i in range(N)],
    "hyphens": [f"{100 + i}-B" for i in range(N)],
    "numbers": [str(1001 + 3 * i) for i in range(N)],
    "from 1": [str(i + 1) for i in range(N)],
}
SPELLINGS = [
    *[str] * 4,
    str.lower,
    lambda name: re.sub(r"^(?=\d)", "X", name).replace("-", "."),
    lambda name: name + ".0" * name.isdecimal(),
    "run2_{}".format,
]
TITLES = ["id", "sample", "sample_id", "Run", "eid", "tag"]


def clean_tables(rng):
    """No two cells are equal, so the values show which subjects were paired."""
    cells = rng.permutation(20_000)[: 2 * N * 10].reshape(2, N, 10) + 500
    cells = cells if rng.random() < 0.3 else cells / 100 + 0.001
    second = rng.choice(["Abc", "Xyz"])
    names = ([f"{stem}{letter}" for letter in "abcdefghij"] for stem in ("Abc", second))
    x, y = (pd.DataFrame(values, columns=each) for values, each in zip(cells, names, strict=True))
    return [x, y if second == "Abc" else y.iloc[:, :8]]


def save(frame, ids, rng, path):
    """One table in a random form. Returns its path."""
    spell, title = SPELLINGS[rng.integers(len(SPELLINGS))], rng.choice(TITLES)
    frame = frame.set_axis(pd.Index(map(spell, ids), name=title)).iloc[rng.permutation(N)]
    layout = rng.choice(["plain", "plain", "plain", "turned", "gct", "long"])
    dialect = [{}, {"sep": "\t"}, {"sep": ";", "decimal": ","}, {"quoting": 2}][rng.integers(4)]
    if layout == "gct":
        table = frame.T.assign(Description="na")[["Description", *frame.index]]
        path.write_text(f"#1.2\n{len(table)}\t{N}\n" + table.to_csv(sep="\t", index_label="Name"))
        return path
    if layout == "turned":
        table = frame.T.rename_axis(rng.choice(["", "gene", "sample", "Name"])).reset_index()
    elif layout == "long":
        table = frame.reset_index().melt(title, var_name="assay", value_name="level")
    else:
        table = frame.reset_index()
        if rng.random() < 0.3:
            table = table[[*frame.columns, title]]
        if rng.random() < 0.3:
            table.insert(0, "well", WELLS)
        if rng.random() < 0.2:
            table["note"] = "1;2"
    numbers = rng.choice(["none", "none", "from 0", "from 1", "with gaps", "R"])
    table.index = np.arange(len(table)) + (numbers in ("from 1", "R"))
    if numbers == "with gaps":
        table.index = np.sort(rng.permutation(len(table) + 9)[9:])
    if rng.random() < 0.15:
        table.to_parquet(path.with_suffix(".parquet"), index=numbers != "none")
        return path.with_suffix(".parquet")
    if layout == "plain" and table.columns[0] == title and rng.random() < 0.3:
        for name in "Mean", "SD":
            table.loc[table.index.max() + 1] = {title: name, **frame.iloc[0].add(7).to_dict()}
    label = False if numbers == "R" else None
    text = table.to_csv(index=numbers != "none", index_label=label, **dialect)
    path.write_text("Liver assay\n\n" * (rng.random() < 0.2) + text)
    return path


def outcome(seed, folder):
    rng = np.random.default_rng(seed)
    tables, ids = clean_tables(rng), IDS[rng.choice(list(IDS))]
    paths = [save(t, ids, rng, folder / f"{n}.csv") for t, n in zip(tables, "xy", strict=True)]
    options = {}
    while True:
        try:
            files = read_files([(str(path), ReadOptions(**options)) for path in paths])
            views = join({"x": files[0].view, "y": files[1].view}).views
            break
        except ValueError as error:
            if "--long" in str(error) and "long" not in options:
                options["long"] = ["assay", "level"]
            elif (found := re.search("--id-pattern '(.*)'", str(error))) and len(options) < 2:
                options |= {"id_pattern": re.compile(found[1]), "delimiter": None}
            else:
                return str(error)
    found, expected = np.hstack([view.matrix for view in views]), np.hstack(tables)
    assert found.shape == expected.shape, seed
    order, true_order = np.argsort(found[:, 0]), np.argsort(expected[:, 0])
    np.testing.assert_allclose(found[order], expected[true_order], err_msg=str(seed))
    return None


@pytest.mark.parametrize("seeds", [range(DRAWS), pytest.param(range(3000), marks=pytest.mark.slow)])
def test_every_form_gives_the_clean_views_or_an_error(tmp_path, seeds):
    errors = [error for seed in seeds if (error := outcome(seed, tmp_path))]
    assert len(errors) < len(seeds) / 4
