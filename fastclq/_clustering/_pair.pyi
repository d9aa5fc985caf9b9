from .._data.view import Floats
from .clustering import Subjects

PRIOR_POINTS: float

def pair_scores(values: Floats, size: int, rows: Subjects, first: int) -> Floats: ...
