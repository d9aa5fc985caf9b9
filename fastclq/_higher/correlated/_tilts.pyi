from ..._data.view import Floats
from .scores import Singles

DRAWS_IN_TILE: int
LEAST_GAIN: float
MOST_GAIN: float

def draw_in_turn(
    factor: Floats, thresholds: Floats, gains: Floats, values: Floats, two_tailed: bool
) -> None: ...
def log_ratios_in_turn(
    means: Singles,
    sizes: Singles,
    per_sd: Singles,
    thresholds: Floats,
    gains: Floats,
    two_tailed: bool,
) -> Floats: ...
def shares_beyond(sizes: Singles, shares: Singles, lows: Singles, highs: Singles) -> Singles: ...
