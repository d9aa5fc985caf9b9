"""Test whether two views of the same subjects split them into the same two clusters."""

from ._results import MeanEstimate, TestResult
from ._simulate import simulate

__all__ = [
    "MeanEstimate",
    "TestResult",
    "simulate",
]
