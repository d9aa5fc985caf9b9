"""Everything in a table that could be its subjects' ids."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._data.ids import counts_rows, letters, names_ids, names_subjects, spelling
from .cells import are_whole, as_text, is_number
from .columns import FIRST
from .table import ReadOptions, Table

# How much a key looks like ids: row numbers, numbers that may be measurements, any other distinct
# values, or those under a name such as sample_id.
ROW_NUMBERS, DOUBTFUL, LIKELY, NAMED = range(4)
NO_NAME = re.compile(r"(column|unnamed|level)\d+|v?1?|index|row|x")
FEWEST_SHARED = 8  # two tables with the same few names do not have those as subjects
SAMPLE = 2000  # of more ids, about this many show what kind they are and whether half are shared


@dataclass(frozen=True, eq=False)
class Key:
    """A column, or the header. `numbers` are its values, if they could be row numbers."""

    ids: pd.Index
    rank: int
    numbers: pd.Index | None = None

    @property
    def counts_up(self) -> bool:
        return self.numbers is not None and counts_rows(self.numbers)

    @property
    def may_be_ids(self) -> bool:
        return self.rank >= LIKELY or (self.rank == DOUBTFUL and self.numbers is not None)


def find_keys(table: Table, options: ReadOptions) -> dict[str, list[Key]]:
    """The keys for subjects in "rows" and in "columns"."""
    given = [title for title in options.id_column if title in table.text][:1]
    titles = given or [t for t in table.text if t not in (*options.ignore, options.column)]
    rows = [key for title in titles if (key := _column_key(table, title, options, bool(given)))]
    if sum(key.rank == DOUBTFUL and key.numbers is not None for key in rows) > 1:
        rows = [key for key in rows if key.numbers is None or names_ids(key.ids.name)]  # ranks
    names = pd.Index(list(table.text)[1:]) if options.labels else table.columns
    if not len(names) or not table.has_header:
        return {"rows": rows, "columns": []}
    numbers = _small_numbers(ids := apply_pattern(names, options.id_pattern).rename(None))
    rank = ROW_NUMBERS if numbers is not None and counts_rows(numbers) else LIKELY
    return {"rows": rows, "columns": [Key(ids, rank, numbers)]}


def _column_key(table: Table, title: str, options: ReadOptions, given: bool) -> Key | None:
    cells, first = table.text[title], title == next(iter(table.text))
    head, named = as_text(cells.iloc[:SAMPLE]), given or names_subjects(title)
    whole, different = are_whole(head[:FIRST]), len(set(head))
    unnamed = table.has_header and bool(NO_NAME.fullmatch(letters(title)))
    meant = named or (unnamed and first)  # as ids, even if they repeat: the join will say so
    fractions = 2 * sum(is_number(c) and not are_whole([c]) for c in head[:9]) > len(head[:9])
    varied = given or (2 * different > len(head) and not fractions)
    if not varied and not (meant and different >= FEWEST_SHARED):
        return None
    ids = pd.Index(as_text(cells), dtype=object, name=title)
    if whole and "." in head[0]:
        ids = ids.str.replace(r"\.0+$", "", regex=True)
    ids = apply_pattern(ids, options.id_pattern)
    numbers = _small_numbers(ids)
    counts = numbers is not None and counts_rows(numbers)
    if numbers is not None and not named and (counts or unnamed):
        return Key(ids, ROW_NUMBERS, numbers)
    if meant or not whole or names_ids(title):
        return Key(ids, NAMED if given or (named and varied and not counts) else LIKELY, numbers)
    # A first column of whole numbers stands apart if it is in order, or the others are fractions.
    ascend = pd.Index(map(float, filter(None, head[:FIRST]))).is_monotonic_increasing
    apart = first and (ascend or title not in table.columns or np.any(table.matrix[:9] % 1 > 0))
    return Key(ids, LIKELY if apart else DOUBTFUL, numbers) if ids[ids != ""].is_unique else None


def _small_numbers(ids: pd.Index) -> pd.Index | None:
    """The ids as numbers, if they start near 0 and lie close together, as row numbers do."""
    if not all(map(str.isdecimal, filter(None, ids[:SAMPLE]))):
        return None
    numbers = pd.Index(pd.to_numeric(ids.to_numpy(), errors="coerce")).dropna()
    near = 2 * numbers.min() <= len(ids) + 2 and numbers.max() <= 20 * len(ids)
    return numbers.astype(int) if near else None


def apply_pattern(ids: pd.Index, pattern: re.Pattern[str] | None) -> pd.Index:
    if pattern is None:
        return ids
    cores = [(found[1] or each) if (found := pattern.search(each)) else each for each in ids]
    return pd.Index(cores, dtype=object, name=ids.name)


def are_shared(first: Key, second: Key) -> bool:
    """Whether the longer has half of the shorter's ids, in any spelling."""
    fewer, more = sorted((first, second), key=lambda key: len(key.ids))
    sample = fewer.ids[:: len(fewer.ids) // SAMPLE + 1].unique().drop("", errors="ignore")
    if 2 * len(more.ids[more.ids.isin(sample)].unique()) >= len(sample):
        return True
    if len(more.ids) > 20 * len(fewer.ids) + SAMPLE:
        return False  # too unlikely to be worth the time
    return bool(2 * sample.map(spelling).isin(more.ids.map(spelling)).sum() >= len(sample))
