"""The command's arguments and its help."""

import argparse
import codecs
import re
from pathlib import Path
from typing import Any

from .. import __version__


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fastclq",
        description="Test whether two views of the same subjects share their two clusters.",
    )
    parser.add_argument("--version", action="version", version=f"fastclq {__version__}")
    commands = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )

    command = commands.add_parser(
        "compare",
        help="compare two files and name the subjects that differ",
        description="Compare two files and name the subjects that differ. Files may be CSV or TSV "
        "(also compressed), xlsx, Parquet, .npy, .h5ad or .h5mu. FILE:PART chooses a sheet, a "
        "modality, a layer or an embedding.",
        epilog="Exit status: 0 consistent, 1 differ, 2 bad input, 3 undetermined, 4 a fault.",
    )
    command.add_argument("x", metavar="X", help="the first view's file")
    command.add_argument("y", metavar="Y", help="the second view's file")
    _add_test_options(command.add_argument_group("the test").add_argument)
    _add_output_options(command.add_argument_group("output").add_argument)
    _add_reading_options(command.add_argument_group("reading, if a file is ambiguous").add_argument)

    command = commands.add_parser("example", help="compare two small simulated views")
    _add_output_options(command.add_argument)

    command = commands.add_parser("config", help="print the compiler flags for the C library")
    command.add_argument("--cflags", action="store_true", help="those that find fastclq.h")
    command.add_argument("--libs", action="store_true", help="those that link libfastclq")
    return parser


def _add_test_options(add: Any) -> None:
    add("--alpha", type=float, default=0.05, help="the chance of a false alarm (default: 0.05)")
    add("--tolerance", type=float, default=0.0, help="the discordant share to allow (default: 0)")
    add("--labels", metavar="FILE", help="a file of recorded labels, such as sex")
    add("--label-column", metavar="NAME", help="its column, if it has several")
    add(
        "--noise",
        choices=["flexible", "gaussian"],
        default="flexible",
        help="the shape of a cluster (default: flexible)",
    )
    add("--workers", type=int, metavar="N", help="threads (default: all cores)")


def _add_output_options(add: Any) -> None:
    add("--json", action="store_true", help="print the answer as JSON")
    add("--table", type=Path, metavar="FILE", help="write a row for each subject (.csv or .tsv)")
    add("--plot", type=Path, metavar="FILE", help="draw the scores (.png, .pdf or .svg)")


def _add_reading_options(add: Any) -> None:
    add(
        "--subjects-in",
        type=_orientations,
        default=[None],
        metavar="rows|columns",
        help="for all files, or one for each, as in rows,columns",
    )
    add(
        "--id-column",
        action="append",
        default=[],
        metavar="NAME",
        help="the column that names the rows; may be repeated",
    )
    add(
        "--id-pattern",
        type=_pattern,
        metavar="REGEX",
        help="an id that matches becomes its first group, as with '(S\\d+)'",
    )
    add(
        "--long",
        type=_two_names,
        default=(),
        metavar="FEATURE,VALUE",
        help="the two columns of a table with a row for each subject and feature",
    )
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="NAME",
        help="a column to set aside; may be repeated",
    )
    add(
        "--delimiter",
        type=_delimiter,
        metavar="CHAR",
        help="what separates cells, such as ';' or tab",
    )
    add("--decimal", choices=[".", ","], metavar=".|,", help="the decimal mark")
    add(
        "--encoding",
        type=_encodings,
        default=[None],
        help="such as cp1252, or one for each file, as in utf-16,utf-8 (default: UTF-8)",
    )


def _orientations(text: str) -> list[str]:
    if not {"rows", "columns"}.issuperset(ways := text.split(",")):
        raise argparse.ArgumentTypeError("give rows or columns, or one for each file")
    return ways


def _pattern(text: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from None
    if not pattern.groups:
        raise argparse.ArgumentTypeError("put the part that is the id in parentheses")
    return pattern


def _two_names(text: str) -> list[str]:
    if len(set(names := text.split(","))) != 2 or len(names) != 2:
        raise argparse.ArgumentTypeError("give the names of two columns, as in Assay,NPX")
    return names


def _delimiter(text: str) -> str:
    text = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(text) != 1 or not text.isascii() or text.isalnum() or text in '"\n\r.+-':
        raise argparse.ArgumentTypeError("give tab, space or one punctuation mark, such as ';'")
    return text


def _encodings(text: str) -> list[str]:
    try:
        names = [codecs.lookup(name).name for name in text.split(",")]
    except LookupError as error:
        raise argparse.ArgumentTypeError(f"{error}; try cp1252") from None
    return ["utf-8-sig" if name == "utf-8" else name for name in names]
