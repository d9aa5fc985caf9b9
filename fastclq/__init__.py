"""Test whether two views of the same subjects split them into the same two clusters."""

from ._null_laws import berk_jones_pvalue, hc_pvalue
from ._results import MeanEstimate, TestResult
from ._simulate import simulate

__all__ = [
    "MeanEstimate",
    "TestResult",
    "berk_jones_pvalue",
    "hc_pvalue",
    "simulate",
]
