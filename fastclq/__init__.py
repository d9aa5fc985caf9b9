"""Test whether two views of the same subjects split them into the same two clusters."""

from ._results import MeanEstimate, TestResult

__all__ = [
    "MeanEstimate",
    "TestResult",
]
