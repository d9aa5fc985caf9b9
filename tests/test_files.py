import gzip
import re
import sys

import numpy as np
import pandas as pd
import pytest

from fastclq._cli.files import delimited, table
from fastclq._cli.files.table import ReadOptions
from fastclq._cli.files.views import read_files


def make_frame(ids, columns, corner="id"):
    values = np.random.default_rng(0).normal(size=(len(ids), len(columns))).round(4)
    values[3, -1] = np.nan
    return pd.DataFrame(values, pd.Index(ids, name=corner), columns)


pytestmark = pytest.mark.filterwarnings("ignore:.*load_merged_cells:DeprecationWarning")

MICE = [f"M{i}" for i in range(100, 130)]
GENES = [f"Abc{letter}" for letter in "abcdefghijkl"]
FRAMES = {
    "named": make_frame(MICE, GENES),
    "one column": make_frame(MICE, ["mass"], "penguin"),
    "numbered": make_frame([f"{i:03}" for i in range(30)], ["7", "08", "9"]),
}
FRAME = FRAMES["named"]


def with_lines(frame, at, *lines, **options):
    rows = frame.to_csv(**options).splitlines()
    rows[at:at] = lines
    return "\n".join(rows) + "\n"


def fill(frame, first, cell):
    return first + f",{cell}" * frame.shape[1]


SAVED_AS = {
    "plain": lambda f: f.to_csv(),
    "tabs": lambda f: f.to_csv(sep="\t"),
    "bars": lambda f: f.to_csv(sep="|"),
    "decimal commas": lambda f: f.to_csv(sep=";", decimal=","),
    "decimal commas and tabs": lambda f: f.to_csv(sep="\t", decimal=","),
    "quoted decimal commas": lambda f: f.to_csv(decimal=","),
    "mixed decimal marks": lambda f: f.to_csv(sep=";").replace(".", ",", 9),
    "byte-order mark": lambda f: "\ufeff" + f.to_csv(),
    "Windows line ends": lambda f: f.to_csv(lineterminator="\r\n"),
    "old Mac line ends": lambda f: f.to_csv(lineterminator="\r"),
    "no last line end": lambda f: f.to_csv().rstrip("\n"),
    "all quoted": lambda f: f.to_csv(quoting=1),
    "spaces": lambda f: f.to_csv().replace(",", " , "),
    "exponents": lambda f: f.to_csv(float_format="%.5E"),
    "minus signs": lambda f: f.to_csv().replace("-", "\N{MINUS SIGN}"),
    "trailing delimiters": lambda f: f.to_csv().replace("\n", ",\n"),
    "trailing delimiters below": lambda f: f.to_csv().replace("\n", ",\n").replace(",\n", "\n", 1),
    "table from B2": lambda f: "\n" + "".join(f",{row}\n" for row in f.to_csv().splitlines()),
    "title": lambda f: with_lines(f, 0, "Liver assay; run 7", ""),
    "title with a comma": lambda f: with_lines(f, 0, "Liver, run 7", "", sep=";", decimal=","),
    "padded title": lambda f: with_lines(f, 0, fill(f, "Liver", ""), fill(f, "", "")),
    "export details": lambda f: with_lines(f, 0, "Exported by,Ann", "Rows,30", ""),
    "comments": lambda f: with_lines(f, 0, "# made by a script", "# on Monday"),
    "blank rows": lambda f: with_lines(f, 9, "", "  ", fill(f, "", "")),
    "units": lambda f: with_lines(f, 1, fill(f, "", "mm")),
    "total": lambda f: with_lines(f, 99, fill(f, "Total", 9.5)),
    "footnote": lambda f: with_lines(f, 99, "", "Source: the core facility"),
    "long preamble": lambda f: with_lines(f, 0, *['!Series_title\t"Liver"'] * 500, sep="\t"),
    "lined up": lambda f: "".join(
        f"{cell or 'NA':>9}" + "\n" * (j == f.shape[1])
        for row in f.to_csv().splitlines()
        for j, cell in enumerate(row.split(","))
    ),
    "R csv": lambda f: f.to_csv(index_label="", na_rep="NA"),
    "R table": lambda f: f.to_csv(sep=" ", index_label=False, quoting=2, na_rep="NA"),
    "R tabs": lambda f: f.to_csv(sep="\t", index_label=False, na_rep="NA"),
    "row numbers": lambda f: f.reset_index().to_csv(),
    "ids last": lambda f: f.assign(sample_id=f.index).to_csv(index=False),
    "annotation": lambda f: f.assign(note='5\' end, "long"\nform').to_csv(),
    "taxonomy": lambda f: f.assign(taxon="Bacteria;Bacillota; Bacilli").to_csv(),
    "numeric annotation": lambda f: f.assign(Entrez_Gene_Id=range(900, 960, 2)).to_csv(),
} | {
    f"missing as {spelling}": lambda f, spelling=spelling: f.to_csv(na_rep=spelling)
    for spelling in ("NA", "n/a", "NaN", "#N/A", "NULL", ".", "-")
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="x.csv"):
        text = content if isinstance(content, str) else content.to_csv()
        (tmp_path / name).write_bytes(text.encode())
        return str(tmp_path / name)

    return save


def read_all(*sources, **options):
    return read_files([(str(source), ReadOptions(**options)) for source in sources])


def read(source, **options):
    return read_all(source, source, subjects_in="rows", **options)[0].view


def read_labels(source, column=None):
    options = ReadOptions(subjects_in="rows", labels=True, column=column)
    return read_files([(source, options)] * 2)[0]


def assert_holds(found, frame):
    assert found.ids.tolist() == frame.index.tolist()
    assert found.columns.tolist() == frame.columns.tolist()
    np.testing.assert_array_equal(found.matrix, frame.to_numpy())


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("kind", FRAMES)
def test_a_file_as_people_save_it_gives_the_clean_table(save, kind, form):
    assert_holds(read(save(SAVED_AS[form](FRAMES[kind]))), FRAMES[kind])


def test_what_is_set_aside_is_named(save):
    frame = FRAME.assign(symbol="Xist")
    path = save("Run 7\n" + with_lines(frame, 99, fill(frame, "Total", 1)))
    assert read_all(path, save(FRAME, "y.csv"))[0].notes == [
        f"{path}: set aside lines above the table: 'Run 7'",
        f"{path}: set aside rows that are not data: 'line 33 (Total)'",
        f"{path}: set aside columns that are not measurements: 'symbol'",
    ]


def test_a_line_of_labels_that_is_set_aside_is_named(save):
    path = save("id,sex,cage\na,F,1\nb,M,1\nc,F\nd,M,2\ne,F,2\nf,M,2\n")
    file = read_labels(path, "sex")
    assert "c" not in file.groups.ids and "line 4 (c)" in file.notes[0]


def test_chunks_may_end_anywhere_even_inside_quotes(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK", 50)
    frame = make_frame(MICE + [f"M\n{i}" for i in range(200)], GENES)
    (tmp_path / "x.csv.gz").write_bytes(gzip.compress(frame.to_csv().encode()))
    assert_holds(read(tmp_path / "x.csv.gz"), frame)


def test_a_file_without_header_or_ids_loses_no_cell(save):
    found = read(save(FRAME.to_csv(header=False, index=False)))
    assert found.ids is None and found.columns[0] == "column 1"
    np.testing.assert_array_equal(found.matrix, FRAME)
    assert read(save(FRAME.to_csv(header=False))).ids.tolist() == MICE


def test_counts_without_header_or_ids_lose_no_cell(save):
    counts = pd.DataFrame(np.random.default_rng(0).integers(10**6, size=(30, 4)))
    for text in counts.to_csv(header=False, index=False), counts.to_csv(index=False):
        other = save((counts + 1).to_csv(header=False, index=False), "y.csv")
        np.testing.assert_array_equal(read_all(save(text), other)[0].view.matrix, counts)
    assert read(save(counts.set_axis(MICE).to_csv(header=False))).ids.tolist() == MICE


def test_a_count_that_the_other_file_has_too_is_the_ids(save):
    rng = np.random.default_rng(0)
    counts = pd.DataFrame(rng.integers(10**6, size=(30, 4)))
    other = pd.DataFrame(rng.integers(10**6, size=(30, 4))).assign(ids=counts[0])[["ids", 1, 2, 3]]
    paths = [
        save(frame.to_csv(header=False, index=False), name)
        for frame, name in [(counts, "x.csv"), (other[::-1], "y.csv")]
    ]
    x, y = (file.view for file in read_all(*paths))
    assert y.ids.tolist() == counts[0][::-1].astype(str).tolist() and x.p == y.p == 3
    assert read_all(*paths, ignore=["column 1"])[0].view.ids is None
    assert read(save(counts.rank().astype(int).to_csv(header=False, index=False))).p == 4


def test_columns_may_be_named_by_numbers(save):
    frame = make_frame(MICE, ["400.5", "401.0", "401.5"], "wine")
    assert_holds(read(save(frame)), frame)


def test_the_header_of_numpy_savetxt_is_read(tmp_path):
    np.savetxt(tmp_path / "x.txt", FRAME, header=" ".join(GENES))
    found = read(tmp_path / "x.txt")
    assert found.columns.tolist() == GENES
    np.testing.assert_allclose(found.matrix, FRAME, rtol=5e-16)


def test_gene_coordinates_are_not_subjects(save):
    counts = "# featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\tb.bam\n"
    found = read(
        save(counts + "".join(f"g{i}\t1\t{i}\t99\t+\t50\t{i % 7}\t3\n" for i in range(20)))
    )
    assert found.columns.tolist() == ["a.bam", "b.bam"]


def test_a_mark_before_three_digits_needs_other_cells_or_the_option(save):
    path = save("id;mass\na;3.750\nb;980\nc;4.100\n")
    with pytest.raises(ValueError, match=r"'4.100' could be .* --decimal"):
        read(path)
    assert read(path, decimal=",").matrix.ravel().tolist() == [3750, 980, 4100]
    assert read(path, decimal=".").matrix.ravel().tolist() == [3.75, 980, 4.1]
    assert read(save("id;m\na;3.750\nb;980,5\n")).matrix.ravel().tolist() == [3750, 980.5]
    assert read(save('id,m\na,"3,750"\nb,12.5%\n')).matrix.ravel().tolist() == [3750, 0.125]


@pytest.mark.parametrize("delimiter", ";\t")
def test_the_decimal_mark_may_first_appear_far_down(save, delimiter):
    start = "id;mass\n" + "".join(f"M{i};{i % 3}\n" for i in range(1000))
    path = save((start + "a;1,463\n").replace(";", delimiter))
    with pytest.raises(ValueError, match=r"'1,463' could be .* --decimal"):
        read(path)
    assert read(path, decimal=",").matrix[-1] == 1.463
    path = save((start + "a;1,463\nb;0,5\n").replace(";", delimiter))
    assert read(path).matrix[-2:].ravel().tolist() == [1.463, 0.5]


def test_a_decimal_mark_given_for_one_file_spares_the_other(save):
    assert_holds(read(save(FRAME), decimal=","), FRAME)


def test_a_delimiter_is_never_taken_for_a_decimal_comma(save):
    found = read(save('id,a,b,c\nM1,"0,5",3,5\nM2,1,2,"2,5"\n'))
    assert found.matrix.tolist() == [[0.5, 3, 5], [1, 2, 2.5]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("M9,0.5,oops", "line 6 (M9), column 'Abcb': 'oops' is not a finite number"),
        ("M9,-Inf,1", "line 6 (M9), column 'Abca': '-Inf' is not a finite number"),
        ("M9,failed,failed", "line 6 (M9), column 'Abca': 'failed'"),
        ("M9,0.5", "line 6 (M9) has 2 cells, but the table has 3 columns"),
        ("M9,0.5,1,2", "line 6 (M9) has 4 cells"),
        ('"M9,0.5,1', "quote"),
    ],
)
def test_a_bad_line_is_an_error_that_gives_its_place(save, line, message):
    with pytest.raises(ValueError, match=f"x.csv: .*{re.escape(message)}"):
        read(save(with_lines(FRAME.iloc[:, :2], 5, line)))


def test_another_encoding_is_asked_for_by_name(tmp_path):
    frame = FRAME.rename(index={"M100": "Müller"})
    for encoding in ("cp1252", "utf-16", "utf-16-le"):
        frame.to_csv(tmp_path / "x.csv", encoding=encoding)
        with pytest.raises(ValueError, match="--encoding"):
            read(tmp_path / "x.csv")
        assert_holds(read(tmp_path / "x.csv", encoding=encoding), frame)


@pytest.mark.parametrize(
    ("module", "limit"), [(table, "MAX_CELLS"), (delimited, "MAX_LINE"), (table, "MAX_BYTES")]
)
def test_input_beyond_a_limit_is_refused(save, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 50)
    with pytest.raises(ValueError, match="the limit"):
        read(save(FRAME))


@pytest.mark.parametrize("kind", FRAMES)
def test_workbooks_and_parquet_give_the_same_table(tmp_path, kind):
    frame = FRAMES[kind]
    frame.assign(symbol="Xist").to_excel(tmp_path / "x.xlsx", startrow=2, startcol=1)
    frame.assign(symbol="Xist").to_parquet(tmp_path / "x.parquet")
    frame.reset_index().to_parquet(tmp_path / "flat.parquet")
    for name in ("x.xlsx", "x.parquet", "flat.parquet"):
        assert_holds(read(tmp_path / name), frame)


def test_a_workbook_with_several_tables_asks_for_the_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "x.xlsx") as book:
        FRAME.to_excel(book, sheet_name="liver")
        (-FRAME).to_excel(book, sheet_name="muscle")
    with pytest.raises(ValueError, match=r"x.xlsx:SHEET. It has 'liver', 'muscle'"):
        read(tmp_path / "x.xlsx")
    assert_holds(read(tmp_path / "x.xlsx:muscle"), -FRAME)


def test_a_stray_cell_cannot_make_a_workbook_fill_the_memory(tmp_path):
    with pd.ExcelWriter(tmp_path / "x.xlsx", engine="openpyxl") as book:
        FRAME.to_excel(book)
        book.sheets["Sheet1"]["XFD1000000"] = 1
    with pytest.raises(ValueError, match="stray cells"):
        read(tmp_path / "x.xlsx")


def test_a_missing_reader_gives_the_install_line(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(ValueError, match=re.escape("pip install 'fastclq[excel]'")):
        read(save("", "x.xlsx"))


def subjects_of(save, x, y, **options):
    files = read_all(save(x), save(y, "y.csv"), **options)
    return tuple(file.view.ids.tolist() for file in files)


def turned(frame, corner):
    return frame.T.rename_axis(corner)


@pytest.mark.parametrize("corner", ["", "gene", "id"])
@pytest.mark.parametrize("turn", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_shared_ids_show_which_way_round_the_files_are(save, turn, corner):
    frames = FRAME, FRAME.iloc[:, :9].set_axis([f"P{j}" for j in range(9)], axis=1)
    x, y = (turned(f, corner) if t else f for f, t in zip(frames, turn, strict=True))
    assert subjects_of(save, x, y) == (MICE, MICE)


def test_when_genes_are_shared_too_the_corner_or_the_option_settles_it(save):
    genes, bare = turned(FRAME, "Gene ID"), turned(FRAME, "")
    for x, y in [(FRAME, FRAME), (genes, genes), (FRAME, bare), (bare, genes)]:
        assert subjects_of(save, x, y) == (MICE, MICE)
    with pytest.raises(ValueError, match="Give --subjects-in rows or --subjects-in columns"):
        subjects_of(save, bare, bare)
    assert subjects_of(save, bare, bare, subjects_in="columns") == (MICE, MICE)


def test_shared_genes_are_not_taken_for_subjects_whose_ids_differ_by_an_affix(save):
    other = FRAME.add_suffix("_islet", axis=0)
    for x, y in (FRAME, other), (turned(FRAME, "gene"), turned(other, "gene")):
        with pytest.raises(ValueError, match=re.escape(r"--id-pattern '(M\d+)'")):
            subjects_of(save, x, y)
        assert subjects_of(save, x, y, id_pattern=re.compile(r"(M\d+)")) == (MICE, MICE)
    with pytest.raises(ValueError, match="--subjects-in"):
        subjects_of(save, turned(FRAME, ""), turned(other, ""))


def test_labels_stay_text_and_may_be_missing(save):
    path = save("Necropsy\n\nid;Sex;cage\n007;F;01\n008;NA;02\n 009 ; M ;\n010;M;02\n")
    groups = read_labels(path, "sex").groups
    assert groups.ids.tolist() == ["007", "008", "009", "010"]
    assert groups.matrix.tolist() == ["F", "", "M", "M"]
    assert read_labels(path, "cage").groups.matrix.tolist() == ["01", "02", "", "02"]
    with pytest.raises(ValueError, match=r"'Sex', 'cage'.* --label-column"):
        read_labels(path)
    assert read_labels(save("sex\nF\nM\nM\nF\n")).groups.matrix.tolist() == list("FMMF")
