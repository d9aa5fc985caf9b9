"""Show the progress of long work on a terminal."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")

QUIET_SECONDS = 1.0


def progress(
    items: Iterable[Item], label: str, total: int | None = None, unit: str = "step"
) -> Iterable[Item]:
    """The same items, with a bar on standard error if it is a terminal and they take a while."""
    if sys.stderr is None or not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, delay=QUIET_SECONDS, leave=False, unit=unit)
