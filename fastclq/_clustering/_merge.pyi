from .._data.view import Floats
from .clustering import Subjects

def merge(values: Floats, size: int, codes: Subjects) -> tuple[Subjects, float]: ...
