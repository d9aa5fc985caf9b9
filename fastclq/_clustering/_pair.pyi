from .._data.view import Floats
from .clustering import Subjects

def pair_scores(points: Floats, size: int, rows: Subjects, first: int, prior: float) -> Floats: ...
