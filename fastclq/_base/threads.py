"""Run kernels on several threads."""

import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_workers(workers: int | None) -> int:
    """The threads to use: by default, and for -1, the cores this process may run on."""
    if workers is None or workers == -1:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if operator.index(workers) < 1:
        raise ValueError(f"workers must be at least 1, or -1 for all cores; got {workers}")
    return workers


def map_threads(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> list[Result]:
    """Apply `function` to each item, keeping the order.

    Cut the items by the input's size, never by `workers`, so that threads cannot change a result,
    and keep each short, because Ctrl-C takes effect between items. The pool lasts for one call:
    a longer-lived one would hang in a forked child.
    """
    if workers == 1 or len(items) < 2:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    waiting = iter(range(len(items)))

    def work() -> None:
        try:
            for index in waiting:
                results[index] = function(items[index])
        finally:
            deque(waiting, maxlen=0)  # after an error or Ctrl-C, leave the others nothing to start

    # One task a thread, not one an item: Ctrl-C in the middle of `submit` can leave a lock held.
    others = min(workers, len(items)) - 1
    with ThreadPoolExecutor(others) as pool:
        tasks = [pool.submit(work) for _ in range(others)]
        work()
    for task in tasks:
        task.result()
    return [results[index] for index in range(len(items))]


def taking_turns(brief: bool) -> AbstractContextManager[Any]:
    """For a long run of NumPy calls. If they are `brief`, two threads would spend more time in
    passing the GIL back and forth than they save.
    """
    return _turn(os.getpid()) if brief else nullcontext()


@cache
def _turn(process: int) -> threading.Lock:
    """A forked child must not wait for one of its parent's threads."""
    return threading.Lock()
