"""Held-out accuracy and atypical rows on real and simulated views: python studies/scores.py"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastclq._clustering.labelled import labelled_clusters
from fastclq._data.counts import normalized
from fastclq._data.inputs import as_view

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
LABELS = {
    "mouse_tissues_sex": "sex",
    "hapmap_counts": "sex",
    "pickrell_counts": "sex",
    "penguins": "species",
    "tcga_breast": "subtype",
    "pbmc_citeseq": "cell_type",
    "mfeat_digits": "digit",
}
PEERS = [
    LogisticRegression(max_iter=1000),
    LinearDiscriminantAnalysis(),
    QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1),
]
SHAPES = [(20, 5), (60, 200), (200, 2), (200, 20), (1000, 20)]
DRAWS = 200
NOISES = {
    "Gaussian": lambda rng, n, p: rng.normal(size=(n, p)),
    "Gaussian, correlated": lambda rng, n, p: rng.normal(size=(n, p)) + rng.normal(size=(n, 1)),
    "Student t3": lambda rng, n, p: rng.standard_t(3, (n, p)),
    "Log-normal": lambda rng, n, p: rng.lognormal(0, 0.8, (n, p)),
}


def place(x, codes):
    found = labelled_clusters(as_view(x, "x"), 0, codes.astype(np.int16), [*range(codes.max() + 1)])
    return found, sum(map(len, found.atypical.values()))


def real_views():
    print("| Data | View | Right | scikit-learn | Atypical |\n|---|---|---|---|---|")
    for name, label in LABELS.items():
        labels = pd.read_csv(DATA / name / "labels.csv", index_col=0)[label]
        for view in "xy":
            x = pd.read_csv(DATA / name / f"{view}.csv.gz", index_col=0).dropna(how="all")
            x = x[labels[x.index] != "unknown"]
            codes = pd.factorize(labels[x.index])[0]
            x = normalized(as_view(x, view), "auto")[0].few_rows(slice(None))
            found, atypical = place(x, codes)
            filled = np.where(np.isnan(x), np.nanmean(x, axis=0), x)
            steps = StandardScaler(), PCA(min(30, x.shape[1], len(x) // 2), random_state=0)
            best = max(
                cross_val_score(make_pipeline(*steps, peer), filled, codes).mean() for peer in PEERS
            )
            right = np.mean(found.codes == codes)
            print(f"| `{name}` | {view} | {right:.1%} | {best:.1%} | {atypical} of {len(x):,} |")


def simulated_flags():
    print("\n| Noise | Views with any atypical row | Atypical rows |\n|---|---|---|")
    for name, noise in NOISES.items():
        shares = np.empty((len(SHAPES), DRAWS))
        for shape, seed in np.ndindex(shares.shape):
            n, p = SHAPES[shape]
            codes = np.arange(n) % 2
            x = noise(np.random.default_rng([shape, seed]), n, p)
            x[:, 0] += 8 * codes
            shares[shape, seed] = place(x, codes)[1] / n
        print(f"| {name} | {(shares > 0).mean(1).max():.1%} | {shares.mean(1).max():.2%} |")


if __name__ == "__main__":
    real_views()
    simulated_flags()
