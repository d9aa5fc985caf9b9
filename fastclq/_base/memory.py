"""Let a table's temporaries reuse each other's memory."""

import numpy as np

BLOCK_BYTES = 2**24


def keep_freed_memory() -> None:
    """glibc gives back to the system any free memory beyond twice the largest block freed so far.

    With tables of about a megabyte, mapping it again takes a fifth of the time. So free one
    larger block, as most programs do at some point. It is never touched, and so never mapped.
    """
    np.empty(BLOCK_BYTES, np.uint8)
