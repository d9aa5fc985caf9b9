"""Tell the columns of numbers from those of text, by their names and first cells."""

import re
from collections.abc import Sequence

from ..._data.ids import ID_NAME, letters, names_subjects
from .cells import are_whole, holds_words, is_number
from .table import ReadOptions

MEASUREMENT_NAME = re.compile(
    r"idref|symbol|ens[a-z]*g|cg|(ensembl|entrez|hugo|hgnc)[a-z]*|(gene|probe|probeset|transcript"
    r"|feature|protein|peptide|metabolite|analyte|marker|peak|snp|cpg|mirna|variable)s?"
    r"(id|name|symbol)?s?"
)
DATE = re.compile(r"(?i)(?<![a-z])date(?![a-z])")  # a spreadsheet may have left a count of days
CHROMOSOME = {"chr", "chrom", "chromosome", "seqnames"}
LOCUS = CHROMOSOME | {"start", "end", "stop", "pos", "position", "strand", "length", "width"}
FIRST = 20  # the cells that show whole numbers. Further down there may be a "Mean" or a "12b"
EDGE = 3  # where every column holds counts, only this many at each end are tried as ids


def subjects_by_name(name: str) -> str | None:
    """Where an id column of this name puts the subjects: "rows", "columns" or, if unknown, None."""
    if names_subjects(name):
        return "rows"
    return "columns" if MEASUREMENT_NAME.fullmatch(letters(name)) else None


def series(name: str) -> str:
    """What the names of one numbered series, such as M7 and M12, have in common."""
    return re.sub(r"\d+", "0", name)


def sort_columns(
    names: Sequence[str], samples: Sequence[Sequence[str]], options: ReadOptions
) -> tuple[list[str], list[int], list[int]]:
    """A name for every column, and the positions of those to read as numbers and as text."""
    blank = {j for j, name in enumerate(names) if not name and not any(samples[j])}
    names = [name or f"column {j + 1}" for j, name in enumerate(names)]
    every = range(len(names))
    if options.labels or (options.long and set(options.long) <= set(names)):
        numbers = [] if options.labels else [names.index(options.long[1])]
        return names, numbers, [j for j in every if j not in numbers]
    given = {*options.ignore, *options.id_column, options.column}
    locus = () if CHROMOSOME.isdisjoint(map(str.lower, names)) else LOCUS
    words = {
        j
        for j, name in enumerate(names)
        if j in blank
        or name in given
        or name.lower() in locus
        or DATE.search(name)
        or holds_words(samples[j])
        or (ID_NAME.fullmatch(name) and not any("." in c and is_number(c) for c in samples[j]))
    }
    whole = [
        j for j in every if j not in words and any(samples[j]) and are_whole(samples[j][:FIRST])
    ]
    varied = [j for j in whole if 2 * len(set(samples[j])) > len(samples[j])]
    maybe = {*varied[:EDGE], *varied[-EDGE:], *(j for j in whole if names_subjects(names[j]))}
    first = next((j for j in every if j not in blank), 0)
    return names, [j for j in every if j not in words], sorted(words | maybe | {first})
