"""The command's files. Each format becomes a `Table`, and two tables become two views."""

from .labels import read_labels
from .table import ReadOptions
from .views import read_views

__all__ = ["ReadOptions", "read_labels", "read_views"]
