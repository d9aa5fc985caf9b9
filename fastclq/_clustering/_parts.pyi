from .._data.view import Floats
from .clustering import Subjects

def cut_into_parts(points: Floats, codes: Subjects, most: int) -> Subjects: ...
