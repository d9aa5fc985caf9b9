"""Test whether two views of the same subjects share their clusters, and find mixed-up samples."""

from . import asymptotic
from ._boundaries import detection_boundary
from ._c_library import get_include, get_library_dir
from ._compare import compare
from ._comparison import Comparison, Split
from ._criticism import CombinedResult, berk_jones, higher_criticism
from ._data.anndata import from_anndata
from ._estimate import estimate_mean
from ._hypothesis import bonferroni_test, hc_test, lr_test
from ._match import Matching, match
from ._null_laws import berk_jones_pvalue, hc_pvalue
from ._power import min_detectable, power
from ._results import MeanEstimate, TestResult
from ._simulate import simulate
from ._stream import BoundedResult, Stream

__version__ = "0.3.2"

__all__ = [
    "BoundedResult",
    "CombinedResult",
    "Comparison",
    "Matching",
    "MeanEstimate",
    "Split",
    "Stream",
    "TestResult",
    "asymptotic",
    "berk_jones",
    "berk_jones_pvalue",
    "bonferroni_test",
    "compare",
    "detection_boundary",
    "estimate_mean",
    "from_anndata",
    "get_include",
    "get_library_dir",
    "hc_pvalue",
    "hc_test",
    "higher_criticism",
    "lr_test",
    "match",
    "min_detectable",
    "power",
    "simulate",
]
