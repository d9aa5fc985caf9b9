from .._data.view import Floats
from .clustering import Codes, Subjects

def renumber(codes: Codes, distances: Floats, ranks: Subjects) -> None: ...
