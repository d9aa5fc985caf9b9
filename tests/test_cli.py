import json
import os
import signal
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
        ("x.csv y.csv --labels x.csv --label-column gene1", "groups"),
        ("x.csv", "give a second file"),
        ("x.csv y.csv --x-clusters leiden", "beside any ids, its columns are"),
        ("x.csv y.csv --long assay,level", "no file has both"),
        ("x.csv y.csv --encoding utf-8,utf-8,utf-8", "one for each file"),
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


def start(line, **streams):
    package = os.path.dirname(os.path.dirname(os.path.dirname(_cli.__file__)))
    command = [sys.executable, "-m", "fastclq", *line.split()]
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": package}, **streams)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        yield pipe


def test_a_closed_pipe_keeps_the_verdict_and_stays_quiet(run, closed_pipe):
    line = "compare x.csv y.csv --tolerance 0.1"
    with start(line, stdout=closed_pipe, stderr=subprocess.PIPE) as process:
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("line", ["compare x.csv absent.csv", "compare"])
def test_an_error_that_cannot_be_shown_still_exits_with_2(run, closed_pipe, line):
    assert start(line, stderr=closed_pipe).wait() == 2


def test_ctrl_c_stops_the_reading_of_an_endless_file(run):
    os.mkfifo("endless.csv")
    with start("compare x.csv endless.csv", stderr=subprocess.PIPE) as process:
        with pytest.raises(BrokenPipeError), open("endless.csv", "wb") as file:
            for count in range(2000):
                file.write(b"S1,0.5,1.5\n" * 10_000)
                if count == 30:
                    process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)


def test_match_gives_the_corrections(run, tmp_path):
    rng = np.random.default_rng(0)
    shared, ids = rng.normal(size=(120, 15)), [f"S{i}" for i in range(120)]
    for name in "xyz":
        values = shared @ rng.normal(size=(15, 30)) + rng.normal(size=(120, 30))
        swap = {"S3": "S9", "S9": "S3"} if name == "y" else {}
        frame = pd.DataFrame(values, ids).add_prefix(name).rename(index=swap)
        (frame.T if name == "z" else frame).to_csv(f"{name}.csv")
    status, answer = run("match x.csv y.csv z.csv --json --table out.csv --plot out.png")
    found = [(row["id"], row["partner"], row["odd_one_out"]) for row in answer["corrections"]]
    assert (status, found) == (1, [("S3", "S9", "y"), ("S9", "S3", "y")])
    assert len(pd.read_csv("out.csv")) == 120 and (tmp_path / "out.png").stat().st_size
    status, text = run("match x.csv z.csv")
    assert status == 0 and "z.csv: the subjects are in columns" in text


def test_clusters_come_from_a_column_or_a_file_or_are_the_view(run):
    x, y = example_views()
    in_x = pd.Series(np.arange(200) % 2, x.index, name="leiden")
    in_y = pd.Series(np.arange(200) % 2, y.index, name="calls").map({0: "a", 1: "b"})[::-1]
    x.assign(leiden=in_x).to_csv("with.csv")
    in_x.to_csv("in_x.csv"), in_y.to_csv("in_y.csv")
    pd.concat([in_x, in_y], axis=1).to_csv("both.csv")
    for line in [
        "with.csv y.csv --x-clusters leiden --y-clusters in_y.csv",
        "x.csv y.csv --x-clusters both.csv:leiden --y-clusters both.csv:calls",
        "in_x.csv in_y.csv --x-clusters leiden",
    ]:
        status, answer = run(f"compare {line} --json")
        assert (status, sorted(answer["discordant"]), answer["relation"]) == (1, SWAPPED, "same")
        assert answer["crosstab"] == {"0": {"a": 98, "b": 2}, "1": {"a": 2, "b": 98}}
        assert [row["drawn_by"] for row in answer["boundaries"]] == ["both"]


def test_one_view_is_checked_against_labels(run):
    x, _ = example_views()
    pd.Series(["F", "M"] * 100, x.index, name="sex").to_csv("labels.csv")
    status, answer = run("compare y.csv --labels labels.csv --json")
    assert (status, sorted(answer["mislabelled"])) == (1, SWAPPED)


def test_the_number_of_clusters_and_normalising_can_be_set(run, monkeypatch):
    calls, real = [], _cli.commands.compare
    monkeypatch.setattr(_cli.commands, "compare", lambda *v, **k: calls.append(k) or real(*v, **k))
    run("compare x.csv y.csv --n-clusters 3,2 --no-normalize"), run("compare x.csv y.csv")
    found = [(call["n_clusters"], call["normalize"]) for call in calls]
    assert found == [((3, 2), False), (None, "auto")]
