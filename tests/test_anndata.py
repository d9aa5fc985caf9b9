import json

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastclq
from fastclq._cli import main
from fastclq._cli.example import example_views

SWAPPED = ["S017", "S042", "S088", "S155"]

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


def as_anndata(frame):
    obs, var = (pd.DataFrame(index=names.astype(object)) for names in frame.axes)
    return anndata.AnnData(sparse.csr_matrix(frame.to_numpy()), obs, var)


@pytest.fixture
def cells(monkeypatch, tmp_path):
    """RNA whose layer and embedding hold only noise, and protein with its cells reordered."""
    monkeypatch.chdir(tmp_path)
    x, y = example_views()
    rna = as_anndata(x)
    rna.layers["noise"] = np.random.default_rng(0).normal(size=x.shape)
    rna.obsm["X_pca"] = x.to_numpy()[:, 10:20]
    rna.obs["sex"] = pd.Categorical([None, "M"] + ["F", "M"] * 99)
    with anndata.settings.override(allow_write_nullable_strings=True):
        yield rna, as_anndata(y.iloc[:2:-1])


def test_objects_are_joined_on_their_obs_names(cells):
    rna, protein = cells
    result = fastclq.compare(rna, protein, labels=rna.obs["sex"])
    assert result.discordant == SWAPPED
    assert result.left_out == {"only in x": ["S001", "S002", "S003"]}
    assert sorted(result.x_split.top_columns) == [f"gene{j}" for j in range(1, 6)]
    assert fastclq.compare(rna[10:], protein.to_df()).discordant == SWAPPED


@pytest.mark.parametrize("choice", [{"layer": "noise"}, {"embedding": "X_pca"}])
def test_a_layer_or_an_embedding_is_used_in_place_of_x(cells, choice):
    result = fastclq.compare(fastclq.from_anndata(cells[0], **choice), cells[1])
    assert result.x_split is None and result.y_split is not None


def test_a_wrong_choice_lists_the_right_ones(cells):
    with pytest.raises(ValueError, match=r"no 'counts'.*\['noise'\].*\['X_pca'\]"):
        fastclq.from_anndata(cells[0], layer="counts")
    with pytest.raises(ValueError, match="not both"):
        fastclq.from_anndata(cells[0], layer="noise", embedding="X_pca")


def test_a_backed_object_is_read(cells):
    cells[0].write_h5ad("rna.h5ad")
    backed = anndata.read_h5ad("rna.h5ad", backed="r")
    assert fastclq.compare(backed, cells[1]).discordant == SWAPPED
    backed.file.close()


def test_the_command_reads_h5ad_and_h5mu(cells, capsys):
    rna, protein = cells
    rna.write_h5ad("rna.h5ad")
    protein.write_h5ad("protein.h5ad")
    with h5py.File("both.h5mu", "w") as file:  # MuData keeps each modality under "mod"
        anndata.io.write_elem(file, "mod", {"rna": rna, "protein": protein})
    for line, status in [
        ("rna.h5ad protein.h5ad --labels rna.h5ad --label-column sex", 1),
        ("both.h5mu:rna both.h5mu:protein --labels both.h5mu:rna", 1),
        ("rna.h5ad:noise protein.h5ad", 3),
        ("both.h5mu:rna/X_pca both.h5mu:protein", 3),
    ]:
        assert main(["compare", "--json", *line.split()]) == status
        assert json.loads(capsys.readouterr().out)["discordant"] == (SWAPPED if status == 1 else [])
    for line, hint in (
        ("both.h5mu both.h5mu", "both.h5mu:MODALITY"),
        ("rna.h5ad:raw rna.h5ad", "X_pca"),
    ):
        assert main(["compare", *line.split()]) == 2
        assert hint in capsys.readouterr().err
