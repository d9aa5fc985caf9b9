"""Tell the id column from annotations and measurements, by their names and first cells."""

import re
from collections.abc import Iterable, Sequence

from .cells import holds_words
from .table import ReadOptions

SUBJECT_NAME = re.compile(
    r"i?ids?|(sample|subject|patient|participant|individual|donor|specimen|animal|mouse|cell"
    r"|barcode|obs)s?(id|name|barcode)?s?"
)
MEASUREMENT_NAME = re.compile(
    r"idref|symbol|ens[a-z]*g|(ensembl|entrez|hugo|hgnc)[a-z]*|(gene|probe|probeset|transcript|feature"
    r"|protein|peptide|metabolite|analyte|marker|peak|snp|cpg|mirna|variable)s?(id|name|symbol)?s?"
)
OTHER_ID_NAME = re.compile(r"(.*[\W_])?(id|ID|Id)|.*[a-z](ID|Id)|Unnamed: \d+|")
CHROMOSOME = {"chr", "chrom", "chromosome", "seqnames"}
LOCUS = CHROMOSOME | {"start", "end", "stop", "pos", "position", "strand", "length", "width"}

Samples = Sequence[Sequence[str]]  # the first cells of each column


def subjects_by_name(name: str) -> str | None:
    """Where an id column of this name puts the subjects: "rows", "columns" or, if unknown, None."""
    letters = re.sub(r"[\W_]", "", name).lower()
    if SUBJECT_NAME.fullmatch(letters):
        return "rows"
    return "columns" if MEASUREMENT_NAME.fullmatch(letters) else None


def pattern(name: str) -> str:
    """What the names of one numbered series, such as M7 and M12, have in common."""
    return re.sub(r"\d+", "0", name)


def are_whole(cells: Sequence[str]) -> bool:
    return all(cell.isdecimal() or not cell for cell in cells)


def count_up(cells: Iterable[str]) -> bool:
    """Whether they are 0, 1, 2 and so on, or the same from 1."""
    return any(all(cell == str(i) for i, cell in enumerate(cells, start)) for start in (0, 1))


def sort_columns(
    names: Sequence[str], samples: Samples, options: ReadOptions
) -> tuple[int | None, list[int]]:
    """The positions of the id column, if there is one, and of the annotations."""
    words = [j for j, cells in enumerate(samples) if holds_words(cells)]
    if options.id_column is not None and options.id_column in names:
        id_column: int | None = names.index(options.id_column)
    elif options.labels and len(names) == 1:
        id_column = None
    else:
        id_column = _find_id_column(names, samples, words)
    if options.labels:
        return id_column, [j for j in range(len(names)) if j != id_column]
    locus = () if CHROMOSOME.isdisjoint(map(str.lower, names)) else LOCUS
    aside = set(words) | {
        j
        for j, name in enumerate(names)
        if name in options.ignore
        or name.lower() in locus
        or (OTHER_ID_NAME.fullmatch(name) and are_whole(samples[j]))
    }
    if id_column and count_up(samples[0]):
        aside.add(0)
    return id_column, sorted(aside - {id_column})


def _find_id_column(names: Sequence[str], samples: Samples, words: Sequence[int]) -> int | None:
    def varies(j: int) -> bool:
        return len(set(samples[j])) > 0.6 * len(samples[j])

    def could_be_ids(j: int) -> bool:
        return varies(j) and (j in words or names[j].lower() == "id" or are_whole(samples[j]))

    if 0 in words and varies(0):
        return 0
    for j, name in enumerate(names):
        if subjects_by_name(name) and could_be_ids(j):
            return j
    first = samples[0]
    numbered = are_whole(first) and len(set(first)) == len(first) and not _is_count(names, samples)
    if not numbered or count_up(first):
        for j in filter(varies, words):
            return j
    named = any(first) and (subjects_by_name(names[0]) == "rows" or not names[0])
    return 0 if numbered or named or 0 in words else None


def _is_count(names: Sequence[str], samples: Samples) -> bool:
    """Whether a first column of whole numbers is, in no order, one of a series such as V1, V2."""
    numbers = [int(cell) for cell in samples[0] if cell]
    in_series = len(names) > 1 and pattern(names[0]) == pattern(names[1]) and are_whole(samples[1])
    return in_series and numbers != sorted(numbers)
