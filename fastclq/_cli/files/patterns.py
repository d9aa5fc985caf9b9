"""Propose an --id-pattern for ids that differ by a prefix or a suffix."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..._data.ids import find_rows, spelling
from .keys import apply_pattern

LOOSE = "^(.*)[-_.]", "^([^-_.]*)", "([^-_./ ]*)$", r"([1-9]\d*)"
WORTH_ASKING = 0.1  # the share of the subjects that a pattern must add


def propose_pattern(first: pd.Index, second: pd.Index, loose: bool = True) -> str | None:
    """A pattern that joins many more ids, one to one. A `loose` one may pair gene_1 with prot_1."""
    first, second = first.unique(), second.unique()
    rows, fewer = find_rows(first, second)[0], min(len(first), len(second))
    lost = first[rows < 0], second[np.bincount(rows + 1, minlength=len(second) + 1)[1:] == 0]
    if (most := min(map(len, lost))) < (needed := max(WORTH_ASKING * fewer, most / 2, 3)):
        return None
    others = "\n".join(map(spelling, lost[1]))
    for text in [*_guesses(*(ids[len(ids) // 2] for ids in lost)), *LOOSE * loose]:
        pattern = re.compile(text)
        cores = apply_pattern(lost[0][:10], pattern)
        if any(spelling(core) in others for core in cores):
            ours, theirs = apply_pattern(first, pattern), apply_pattern(second, pattern)
            unique = ours.is_unique and theirs.is_unique
            if unique and np.sum(find_rows(ours, theirs)[0] >= 0) >= np.sum(rows >= 0) + needed:
                return text
    return None


def _guesses(*examples: str) -> Iterator[str]:
    for example in examples:
        yield from (f"({word}\\d+)" for word in re.findall(r"([A-Za-z]+)\d", example))
        for found in re.finditer(r"(?<=.)[\W_]|$", example):
            yield f"(.*){re.escape(example[found.start() :])}$"
            yield f"^{re.escape(example[: found.end()])}(.+)"
    lengths = {found.start() for each in examples for found in re.finditer(r"[\W_]|$", each)}
    yield from (f"^(.{{{length}}})" for length in sorted(lengths, reverse=True))
