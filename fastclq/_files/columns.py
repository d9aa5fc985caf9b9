"""Tell the id column from annotations and measurements, by their names and first cells."""

import re
from collections.abc import Sequence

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


def lists(name: str) -> str | None:
    """What a column of this name lists: "subjects", "measurements" or, if unknown, None."""
    letters = re.sub(r"[\W_]", "", name).lower()
    if SUBJECT_NAME.fullmatch(letters):
        return "subjects"
    return "measurements" if MEASUREMENT_NAME.fullmatch(letters) else None


def sort_columns(
    names: Sequence[str], samples: Sequence[Sequence[str]], options: ReadOptions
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
    locus = LOCUS if any(name.lower() in CHROMOSOME for name in names) else ()
    aside = set(words) | {
        j
        for j, name in enumerate(names)
        if name in options.ignore
        or name.lower() in locus
        or (OTHER_ID_NAME.fullmatch(name) and _are_whole(samples[j]))
    }
    if id_column and _are_row_numbers(samples[0]):
        aside.add(0)
    return id_column, sorted(aside - {id_column})


def _find_id_column(
    names: Sequence[str], samples: Sequence[Sequence[str]], words: Sequence[int]
) -> int | None:
    def varies(j: int) -> bool:
        return len(set(samples[j])) > 0.6 * len(samples[j])

    first = samples[0]
    if 0 in words and varies(0):
        return 0
    for j, name in enumerate(names):
        if (
            lists(name)
            and varies(j)
            and (j in words or name.lower() == "id" or _are_whole(samples[j]))
        ):
            return j
    numbered = _are_whole(first) and len(set(first)) == len(first)
    if not numbered or _are_row_numbers(first):
        for j in filter(varies, words):
            return j
    named = any(first) and (lists(names[0]) == "subjects" or not names[0])
    return 0 if numbered or named or 0 in words else None


def _are_whole(cells: Sequence[str]) -> bool:
    return all(cell.isdecimal() or not cell for cell in cells)


def _are_row_numbers(cells: Sequence[str]) -> bool:
    return any(all(cell == str(i) for i, cell in enumerate(cells, start)) for start in (0, 1))
