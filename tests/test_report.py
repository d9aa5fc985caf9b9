import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Annotation

import fastclq
from fastclq._cli import export
from fastclq._cli.example import example_views

AWKWARD = {"S017": "=1+1", "S042": "<b>", "S088": r"$\nothing$", "S155": "a\x1b[31m\nb"}


@pytest.fixture(scope="module")
def awkward():
    x, y = (view.rename(index=AWKWARD, columns={"gene1": "<i>"}) for view in example_views())
    return fastclq.compare(x, y, labels=pd.Series(["-/-", "$_$"] * 100, x.index))


def draw(result):
    """The names in the picture, and the boxes that they take up."""
    figure = result.plot(Figure((7.5, 7.5)))
    figure.savefig(io.BytesIO(), format="png")
    names = figure.findobj(Annotation)
    return {name.get_text(): name.get_bbox_patch().get_window_extent() for name in names}


def test_ids_stay_text_in_the_table(awkward):
    file = io.BytesIO()
    export.write_table(awkward, file, ",")
    table = pd.read_csv(io.BytesIO(file.getvalue()), index_col="id")
    named = table.index[table["status"] == "discordant"]
    assert named.tolist() == ["'=1+1", *list(AWKWARD.values())[1:]]
    assert set(table["label"]) == {"'-/-", "$_$"}
    np.testing.assert_allclose(table["x_score"], awkward.subjects["x_score"], rtol=1e-5)


def test_ids_stay_text_in_a_notebook_and_on_a_terminal(awkward):
    page = awkward._repr_html_()
    assert "&lt;b&gt;" in page and "&lt;i&gt;" in page
    assert not any(markup in page for markup in ("<b>", "<i>", r"$\nothing$"))
    assert r"a\x1b[31m\nb" in str(awkward) and "\x1b" not in str(awkward)


def test_ids_stay_text_in_the_plot(awkward):
    assert set(draw(awkward)) == {"=1+1", "<b>", r"$\nothing$", r"a\x1b[31m\nb"}


def test_json_has_the_ids_unchanged(awkward):
    assert json.loads(export.as_json(awkward))["discordant"] == list(AWKWARD.values())


def test_names_in_the_plot_do_not_overlap():
    x, y, z, sigma = fastclq.simulate(1000, 6.0, 6.0, discordant=20, rng=0)
    boxes = draw(fastclq.compare(x, y))
    assert set(boxes) == set(map(str, np.flatnonzero(z != sigma)))
    assert all(box.count_overlaps(list(boxes.values())) == 1 for box in boxes.values())


def test_many_suspects_give_a_short_answer():
    x, y, *_ = fastclq.simulate(20_000, 6.0, 6.0, discordant=500, rng=0)
    result = fastclq.compare(x, y)
    assert "the first 20 of 500" in str(result) and len(str(result).splitlines()) < 45
    assert len(draw(result)) == 6


def test_an_undetermined_result_has_every_form():
    x, y = example_views()
    result = fastclq.compare(x, y * 0)
    assert "Y  no clusters found" in str(result) and "nan" not in str(result)
    assert "undetermined" in result._repr_html_()
    assert draw(result) == {}
    fields = json.loads(export.as_json(result))
    assert (fields["pvalue"], fields["share_interval"], fields["y_split"]) == (
        None,
        [None] * 2,
        None,
    )


@pytest.mark.parametrize(("share", "shown"), [(0, "0%"), (3e-6, "0.00030%"), (0.452, "45%")])
def test_a_share_keeps_two_digits(awkward, share, shown):
    assert f"Discordant share   {shown} (" in str(replace(awkward, share=share))


@pytest.mark.parametrize("count", [3, 40])
def test_many_clusters_have_every_form(count):
    means = 9 * np.eye(count)
    x, y, z, sigma = fastclq.simulate(60 * count, means, means, discordant=3, rng=0)
    result = fastclq.compare(x, y, labels=z)
    planted = set(map(str, np.flatnonzero(z != sigma)))
    assert set(draw(result)) >= planted == set(map(str, result.discordant))
    lines = str(result).splitlines()
    assert max(map(len, lines)) <= 90 and len(lines) < 50 + count
    assert "Where the views part" in lines and "Subjects by cluster" in result._repr_html_()


def test_atypical_subjects_are_marked_and_named_in_the_plot():
    x, y = example_views()
    x.loc["S100"] = 0
    assert "S100" in draw(fastclq.compare(x, y))
