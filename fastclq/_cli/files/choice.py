"""Choose, from two tables together, which way round they are and which keys are their ids."""

import re
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..._data.ids import examples, find_rows, letters
from .columns import subjects_by_name
from .keys import DOUBTFUL, FEWEST_SHARED, LIKELY, NAMED, ROW_NUMBERS, SAMPLE, Key, are_shared
from .patterns import propose_pattern
from .table import ReadOptions, Table

OTHER = {"rows": "columns", "columns": "rows"}
STEMS = dict.fromkeys(["s", "pt", "subj", "tcga", "gtex", "gsm", "srr", "err"], "rows")

Way = tuple[str, str]
Pairing = tuple[Key, Key]


@dataclass
class Source:
    """A table, and what has been chosen for it so far."""

    table: Table
    options: ReadOptions
    keys: dict[str, list[Key]]
    way: str | None
    key: Key | None = None

    def candidates(self, way: str | None = None) -> list[Key]:
        return [self.key] if self.key else self.keys[way or self.way or "rows"]

    def says(self) -> str | None:
        """Where its names put the subjects, unless they contradict each other."""
        rows = [key for key in self.keys["rows"] if key.rank >= LIKELY]
        # UCSC Xena writes "sample" above the genes, so that says nothing.
        votes = {subjects_by_name(str(k.ids.name)) for k in rows if letters(k.ids.name) != "sample"}
        for way, keys in ("rows", rows[:1]), ("columns", self.keys["columns"]):
            stems = {re.split("[^a-z]", str(name).lower())[0] for k in keys for name in k.ids[-9:]}
            if len(stems) == 1 and (kind := STEMS.get(min(stems), subjects_by_name(min(stems)))):
                votes.add(way if kind == "rows" else OTHER[way])
        votes.discard(None)
        return self.way or (votes.pop() if len(votes) == 1 else None)


def choose_ways(x: Source, y: Source) -> Way:
    def pairs(way: Way) -> list[Pairing]:
        every = product(x.candidates(way[0]), y.candidates(way[1]))
        return [p for p in every if all(k.rank and len(k.ids) >= FEWEST_SHARED for k in p)]

    def alike(way: Way) -> bool:  # sorted, so that the first of each are the same subjects
        samples = ([key.ids.sort_values()[:SAMPLE] for key in pair] for pair in pairs(way))
        return any(propose_pattern(a, b, loose=False) for a, b in samples)

    ways = [(a, b) for a, b in product(OTHER, OTHER) if x.way in (None, a) and y.way in (None, b)]
    shared, said = [w for w in ways if any(are_shared(*p) for p in pairs(w))], (x.says(), y.says())
    if not shared:  # rows are matched by order, or the join shows how the ids differ
        nearly = list(filter(alike, ways))
        return nearly[0] if len(nearly) == 1 else (said[0] or "rows", said[1] or "rows")
    if len(shared) == 1:
        # The same genes are shared even when the subjects' ids are absent or spelt differently.
        opposite = OTHER[shared[0][0]], OTHER[shared[0][1]]
        unnamed = opposite == ("rows", "rows") and not pairs(opposite)
        genes = ("columns", "rows") in zip(said, shared[0], strict=True)
        usual = shared[0] == ("rows", "rows") or shared[0][0] == said[0] or shared[0][1] == said[1]
        as_many = any(0.9 < len(a.ids) / len(b.ids) < 1.1 for a, b in pairs(opposite)) and not usual
        if opposite not in ways or not (unnamed or genes or as_many or alike(opposite)):
            return shared[0]
        shared.append(opposite)
    settled = [way for way in shared if all(s in (None, w) for s, w in zip(said, way, strict=True))]
    if len(settled) == 1:
        return settled[0]
    choices = " or ".join("--subjects-in " + ",".join(dict.fromkeys(way)) for way in shared)
    raise ValueError(f"the subjects could be in the rows or in the columns. Give {choices}")


def choose_keys(x: Source, y: Source) -> tuple[Key | None, Key | None]:
    """Where one has no key, the subjects are matched by their order."""
    every = sorted(product(x.candidates(), y.candidates()), key=_merit, reverse=True)
    shared = [pair for pair in every if _may_join(*pair) and are_shared(*pair)]
    used, names = {key for pair in shared for key in pair}, _merit(shared[0])[0] if shared else -1
    # Ids that do not match may be the real ones, though something else does, such as the wells.
    hidden = [p for p in every if used.isdisjoint(p) and p[0].may_be_ids and p[1].may_be_ids]
    for a, b in (shared[:1] + hidden * (names < 2)) * (x.options.id_pattern is None):
        if pattern := propose_pattern(a.ids, b.ids):
            ours, theirs = a.ids[~a.ids.isin(b.ids)][-1], b.ids[~b.ids.isin(a.ids)][-1]
            raise ValueError(
                f"{x.table.name} has ids such as {ours!r}, and {y.table.name} such as {theirs!r}. "
                f"To join them on the part that they share, give --id-pattern '{pattern}'"
            )
    if not shared:  # the join will show how the likeliest differ
        return next((pair for pair in hidden if _may_join(*pair)), None) or _by_row_numbers(x, y)
    rivals = [p for p in shared[1:] if _merit(p)[0] == names and _contradict(shared[0], p)]
    for rival in rivals + [pair for pair in hidden if _merit(pair)[0] > names]:
        first, second = (f"{a.ids.name!r} with {b.ids.name!r}" for a, b in (shared[0], rival))
        raise ValueError(
            f"{x.table.name} and {y.table.name} could be joined on {first} or on {second}, which "
            "pair their rows differently. Choose with --id-column"
        )
    return shared[0]


def _merit(pair: Pairing) -> tuple[int, ...]:
    named, unique = sum(k.rank == NAMED for k in pair), sum(k.ids.is_unique for k in pair)
    return named, unique, sum(key.rank for key in pair)


def _may_join(a: Key, b: Key) -> bool:
    """Any two columns of small numbers overlap, so that shows nothing."""
    if any(key.rank <= DOUBTFUL and key.numbers is not None for key in (a, b)):
        return False
    return not (a.counts_up and b.counts_up and int(a.ids[0]) != int(b.ids[0]))


def _contradict(*pairings: Pairing) -> bool:
    found = []
    for a, b in pairings:
        ours, theirs = (np.flatnonzero(~key.ids.duplicated(keep=False)) for key in (a, b))
        found.append(np.full(len(a.ids), -1))
        found[-1][ours] = np.append(theirs, -1)[find_rows(a.ids[ours], b.ids[theirs])[0]]
    return bool(np.any((found[0] != found[1]) & (found[0] >= 0) & (found[1] >= 0)))


def _by_row_numbers(x: Source, y: Source) -> tuple[Key | None, Key | None]:
    """Nothing else matches, so it is by order, unless a file has something like ids."""
    keys = ([k for k in s.candidates() if k.rank == ROW_NUMBERS or k.may_be_ids] for s in (x, y))
    a, b = (max(each, key=lambda k: (not k.counts_up, k.rank), default=None) for each in keys)
    if not (x.table.text and y.table.text) or all(k is None or k.counts_up for k in (a, b)):
        return (a, None) if a else (None, b)  # the first test is for .npy, which cannot hold ids
    if a and b and a.numbers is not None and b.numbers is not None:
        nested = a.numbers.isin(b.numbers).all() or b.numbers.isin(a.numbers).all()
        if nested and a.numbers.min() == b.numbers.min() and DOUBTFUL not in (a.rank, b.rank):
            return a, b  # as a shuffle or a filter leaves them
    source, key, other = (x, a, y) if a and not a.counts_up else (y, b, x)
    assert key is not None
    raise ValueError(
        f"{source.table.name} has what may be ids, {examples(key.ids, 2)}, but nothing in "
        f"{other.table.name} surely matches them. Name each file's ids with --id-column, or give "
        f"--ignore {key.ids.name!r} to match the subjects by their order"
    )
