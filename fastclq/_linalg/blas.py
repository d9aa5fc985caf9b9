"""Keep BLAS to one thread. Its others would spin between calls, on the cores that ours need."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


@cache
def _controller(with_scipy: bool) -> ThreadpoolController:
    """It knows the libraries that are loaded when it is made, and SciPy brings its own BLAS."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the process's, so the last of the threads that ask for it lifts it."""
    global _holders
    with _lock:
        if _holders == 0:
            _limit.enter_context(
                _controller("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas")
            )
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()
