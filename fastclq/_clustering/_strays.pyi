from .._data.view import Floats
from .clustering import Subjects

def without_strays(scores: Floats) -> tuple[Subjects, Floats]: ...
