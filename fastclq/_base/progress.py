"""Show the progress of long work on a terminal."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

Item = TypeVar("Item")

QUIET_SECONDS = 1.0


def progress(
    items: Iterable[Item], label: str, total: int | None = None, unit: str = "step"
) -> Iterable[Item]:
    """The same items, with a bar on standard error if it is a terminal and they take a while."""
    if not _on_terminal():
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, delay=QUIET_SECONDS, leave=False, unit=unit)


def activity(label: str) -> AbstractContextManager[object]:
    """Show the label on a terminal while a block runs, above the bars of any steps within it."""
    if not _on_terminal():
        return nullcontext()
    from tqdm import tqdm

    return tqdm(desc=label, bar_format="{desc} ...", leave=False)


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()
