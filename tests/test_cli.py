import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fastclq import _cli
from fastclq._cli.example import example_views

SWAPPED = ["S017", "S042", "S088", "S155"]
MICE = ["Mouse3655", "Mouse3659"]

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command in a folder that holds the example as x.csv and y.csv."""
    monkeypatch.chdir(tmp_path)
    for name, view in zip("xy", example_views(), strict=True):
        view.to_csv(f"{name}.csv", float_format="%.4f")

    def run(line):
        status = _cli.main(line.split())
        printed = capsys.readouterr()
        return status, json.loads(printed.out) if "--json" in line else printed.out + printed.err

    return run


@pytest.fixture(scope="module")
def mice(shared):
    folder = shared / "data" / "mouse_tissues_sex"
    return [pd.read_csv(folder / f, index_col=0) for f in ("x.csv.gz", "y.csv.gz", "labels.csv")]


def test_the_example_says_that_it_is_simulated_and_finds_its_swaps(run):
    status, text = run("example")
    assert status == 0 and text.startswith("Simulated data") and "Verdict: differ" in text
    assert run("example --json")[1]["discordant"] == SWAPPED


def test_the_exit_status_gives_the_verdict(run):
    x, y = example_views()
    y.drop(SWAPPED).to_csv("clean.csv")
    x.iloc[:, 10:].to_csv("noise.csv")
    for line, status, verdict in [
        ("x.csv y.csv", 1, "differ"),
        ("x.csv clean.csv", 0, "consistent"),
        ("x.csv y.csv --tolerance 0.05", 0, "consistent"),
        ("x.csv y.csv --alpha 1e-60", 0, "consistent"),
        ("noise.csv y.csv", 3, "undetermined"),
    ]:
        found, answer = run(f"compare {line} --json")
        assert (found, answer["verdict"]) == (status, verdict)


def test_a_mislabelled_subject_is_listed(run):
    x, y = example_views()
    y.drop(SWAPPED).to_csv("y.csv")
    pd.DataFrame({"sex": ["M", "M"] + ["F", "M"] * 99, "cage": 1}, x.index).to_excel("labels.xlsx")
    status, answer = run("compare x.csv y.csv --labels labels.xlsx --label-column sex --json")
    assert (status, answer["discordant"], answer["mislabelled"]) == (1, [], ["S001"])


def test_the_table_and_the_plot_are_written(run, tmp_path):
    assert run("compare x.csv y.csv --table out.tsv --plot out.PNG")[0] == 1
    table = pd.read_csv("out.tsv", sep="\t", index_col="id")
    assert table.index[table["status"] == "discordant"].tolist() == SWAPPED and len(table) == 200
    assert (tmp_path / "out.PNG").read_bytes().startswith(b"\x89PNG")


SAVERS = {
    "csv": lambda f, path: f.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    "tsv.gz": lambda f, path: f.to_csv(path, sep="\t", index_label=False, na_rep="NA"),
    "turned.csv": lambda f, path: f.T.assign(symbol="Xist").to_csv(path, index_label="gene"),
    "parquet": lambda f, path: f.to_parquet(path),
    "xlsx": lambda f, path: f.to_excel(path),
}


@pytest.mark.parametrize("ending", SAVERS)
def test_the_mice_in_each_format_show_the_published_swap(run, mice, ending):
    for name, frame in zip("xy", mice, strict=False):
        SAVERS[ending](frame, f"{name}.{ending}")
    status, answer = run(f"compare x.{ending} y.{ending} --json")
    assert (status, answer["n"], sorted(answer["discordant"])) == (1, 497, MICE)


def test_the_mice_as_npy_are_named_by_position(run, mice):
    x, y = mice[0].align(mice[1], join="inner")
    np.save("x.npy", x), np.save("y.npy", y)
    assert sorted(x.index[run("compare x.npy y.npy --json")[1]["discordant"]]) == MICE


def test_the_recorded_sex_puts_the_fault_in_muscle(run, mice):
    for name, frame in zip(("x", "y", "labels"), mice, strict=True):
        frame.to_csv(f"{name}.csv")
    run("compare x.csv y.csv --labels labels.csv --table out.csv")
    odd = pd.read_csv("out.csv", index_col=0)["odd_one_out"].dropna()
    assert odd.to_dict() == dict.fromkeys(MICE, "x")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x.csv absent.csv", "absent.csv: No such file"),
        ("x.csv .", ".: Is a directory"),
        ("x.csv twice.csv", "duplicate ids: 'S001'"),
        ("x.csv prefixed.csv", r"--id-pattern '(S\d+)'"),
        ("few.csv few.csv", "too few subjects"),
        ("x.csv words.csv", "They hold no numbers"),
        ("x.csv y.csv --alpha 5", "alpha must be"),
        ("x.csv y.csv --workers 0", "workers must be"),
        ("x.csv y.csv --label-column sex", "needs --labels"),
        ("x.csv y.csv --labels x.csv --label-column gene1", "two groups"),
        ("x.csv y.csv --ignore batch", "no file has a column 'batch'"),
        ("x.csv y.csv --id-column name", "no file has a column 'name'"),
        ("x.csv y.csv --table ./y.csv", "would overwrite an input"),
        ("x.csv y.csv --table link.csv", "would overwrite an input"),
        ("x.csv y.csv --labels words.csv --table words.csv", "would overwrite an input"),
        ("x.csv y.csv --table absent/out.csv", "a folder that exists"),
        ("x.csv y.csv --table out.xlsx", "must end in .csv"),
    ],
)
def test_bad_input_exits_with_2_and_changes_no_file(run, tmp_path, line, message):
    x, _ = example_views()
    x.rename(index={"S002": "S001"}).to_csv("twice.csv")
    x.add_prefix("run2_", axis=0).to_csv("prefixed.csv")
    x.iloc[:9, :3].to_csv("few.csv")
    x[[]].assign(sex="F", site="liver").to_csv("words.csv")
    os.symlink("x.csv", "link.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, text = run(f"compare {line}")
    assert status == 2 and message in text
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "xlsx", "parquet", "npy", "h5ad", "h5mu"])
@pytest.mark.parametrize("content", [b"", b"id,a\n", b"\x00\xff" * 99], ids=len)
def test_a_damaged_file_is_refused_by_name(run, tmp_path, ending, content):
    (tmp_path / f"bad.{ending}").write_bytes(content)
    status, text = run(f"compare x.csv bad.{ending}")
    assert status == 2 and text.startswith(f"fastclq: error: bad.{ending}: ")


@pytest.mark.parametrize(
    ("error", "status"), [(KeyError, 4), (MemoryError, 2), (KeyboardInterrupt, 130)]
)
def test_a_crash_is_never_taken_for_a_verdict(run, monkeypatch, error, status):
    def crash(*_, **__):
        raise error

    monkeypatch.setattr(_cli.commands, "compare", crash)
    assert run("compare x.csv y.csv")[0] == status


def test_a_closed_pipe_keeps_the_verdict_and_stays_quiet(run):
    reader, writer = os.pipe()
    os.close(reader)
    package = os.path.dirname(os.path.dirname(_cli.__file__))
    command = [sys.executable, "-m", "fastclq", "compare", "x.csv", "y.csv", "--tolerance", "0.1"]
    with open(writer) as pipe:
        done = subprocess.run(
            command, stdout=pipe, stderr=subprocess.PIPE, env=os.environ | {"PYTHONPATH": package}
        )
    assert (done.returncode, done.stderr) == (0, b"")
