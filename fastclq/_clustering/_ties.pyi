from typing import NamedTuple

from .._data.view import Floats
from .clustering import Subjects

FEWEST_VALUES: int
TELLING_COLUMNS: int
MOST_DROPOUTS: float

class Smoothing(NamedTuple):
    steps: Floats
    spreads: Floats
    dropouts: Floats

def runs(values: Floats) -> tuple[Subjects, Subjects]: ...
def lone_masses(columns: Floats) -> Floats: ...
def smooth_ties(columns: Floats, width: int, seed: int) -> Smoothing | None: ...
