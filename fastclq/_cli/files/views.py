"""Read files as views and labels of the same subjects."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ..._data.ids import examples
from .choice import Source, choose_keys, choose_ways
from .formats import read_table
from .keys import find_keys
from .long import refuse_long
from .subjects import File, take_subjects
from .table import ReadOptions, set_aside

MAXQUANT_FAMILIES = [re.compile("^LFQ intensity (.*)"), re.compile("^Intensity (.*)")]


def read_files(files: Sequence[tuple[str, ReadOptions]], workers: int = 1) -> list[File]:
    with ThreadPoolExecutor(workers) as pool:
        try:
            sources = list(pool.map(_read_source, *zip(*files, strict=True)))
        except BaseException:  # Ctrl-C reaches only this thread
            files[0][1].stop.set()
            raise
    _check_options(sources)
    first, *others = sources
    for other in others:
        first.way, other.way = choose_ways(first, other)
    for source in sources:
        if source.way == "rows" and not source.table.subjects_in:
            refuse_long(source.table, source.keys["rows"])
    first = max(sources, key=lambda source: bool(source.table.text))
    for other in sources:
        if other is not first:
            first.key, other.key = choose_keys(first, other)
    return [take_subjects(source, sources) for source in sources]


def _read_source(name: str, options: ReadOptions) -> Source:
    table = read_table(name, options)
    # MaxQuant gives each sample a column in several families, of which one is wanted.
    families = [options.id_pattern] if options.id_pattern else MAXQUANT_FAMILIES
    for family in families * ("Protein IDs" in table.text):
        if (used := table.columns.to_series().map(family.search).notna().to_numpy()).any():
            notes = [*table.notes, *set_aside("other columns", table.columns[~used])]
            table = replace(table, matrix=table.matrix[:, used], columns=table.columns[used])
            table = replace(table, notes=notes, subjects_in="columns")
            options = replace(options, id_pattern=family)
            break
    way = options.subjects_in or table.subjects_in
    return Source(table, options, find_keys(table, options), way)


def _check_options(sources: Sequence[Source]) -> None:
    """A column that an option names may be in one file only, but not in none."""
    options = sources[0].options
    for option, names in ("--id-column", options.id_column), ("--ignore", options.ignore):
        for name in names:
            if not any(name in source.table.text for source in sources):
                raise ValueError(f"{option}: no file has a column {name!r}")
    if options.long and not any(source.table.subjects_in == "rows" for source in sources):
        raise ValueError(f"--long: no file has both of the columns {examples(options.long)}")
