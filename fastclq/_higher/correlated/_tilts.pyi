from numpy.random import Generator

from .scores import Singles

DRAWS_IN_TILE: int
LEAST_GAIN: float
MOST_GAIN: float

def normals(rng: Generator, rows: int, columns: int) -> Singles: ...
def lower_product(factor: Singles, innovations: Singles) -> Singles: ...
def draw_in_turn(
    factor: Singles, thresholds: Singles, gains: Singles, two_tailed: bool, rng: Generator
) -> Singles: ...
def log_ratios_in_turn(
    factor: Singles, thresholds: Singles, gains: Singles, two_tailed: bool, innovations: Singles
) -> Singles: ...
def shares_beyond(sizes: Singles, shares: Singles, lows: Singles, highs: Singles) -> Singles: ...
