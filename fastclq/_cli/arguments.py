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
        description="Test whether two views of the same subjects share their clusters, "
        "and find mixed-up samples.",
    )
    parser.add_argument("--version", action="version", version=f"fastclq {__version__}")
    commands = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )

    command = _add_file_command(commands, "compare", "test whether two files share their clusters")
    command.add_argument("y", metavar="Y", nargs="?", help="the second's, unless X has --labels")
    _add_compare_options(command.add_argument_group("clusters").add_argument)

    command = _add_file_command(commands, "match", "find mixed-up samples, and whose they are")
    command.add_argument("y", metavar="Y", help="the second view's file")
    command.add_argument("more", metavar="Z", nargs="*", default=[], help="any more views")

    command = commands.add_parser("example", help="compare two small simulated views")
    _add_output_options(command.add_argument)

    command = commands.add_parser("config", help="print the compiler flags for the C library")
    command.add_argument("--cflags", action="store_true", help="those that find fastclq.h")
    command.add_argument("--libs", action="store_true", help="those that link libfastclq")
    return parser


def _add_file_command(commands: Any, name: str, purpose: str) -> argparse.ArgumentParser:
    command = commands.add_parser(
        name,
        help=purpose,
        description=f"{purpose.capitalize()}. Files may be CSV, TSV or GCT (also compressed), "
        "xlsx, Parquet, Feather, .npy, .h5ad or .h5mu. FILE:PART chooses a sheet, a modality, a "
        "layer or an embedding.",
        epilog="Exit status: 0 consistent, 1 differ, 2 bad input, 3 undetermined, 4 a fault.",
    )
    add = command.add_argument
    add("x", metavar="X", help="the first view's file")
    add("--alpha", type=float, default=0.05, help="the chance of a false alarm (default: 0.05)")
    add(
        "--no-normalize",
        dest="normalize",
        action="store_const",
        const=False,
        default="auto",
        help="leave raw counts as they are",
    )
    add("--workers", type=int, metavar="N", help="threads (default: all cores)")
    _add_output_options(command.add_argument_group("output").add_argument)
    _add_reading_options(command.add_argument_group("reading, if a file is ambiguous").add_argument)
    return command


def _add_compare_options(add: Any) -> None:
    add("--tolerance", type=float, default=0.0, help="the discordant share to allow (default: 0)")
    add("--labels", metavar="FILE", help="a file of recorded labels, such as sex")
    add("--label-column", metavar="NAME", help="its column, if it has several")
    for view in "XY":
        add(
            f"--{view.lower()}-clusters",
            metavar="NAME",
            help=f"your own clusters of {view}: a column of its file or obs, FILE, or FILE:COLUMN",
        )
    add(
        "--n-clusters",
        type=_counts,
        metavar="K",
        help="how many each view has, or one number for each, as in 3,2 (default: found)",
    )
    add(
        "--noise",
        choices=["flexible", "gaussian"],
        default="flexible",
        help="the shape of a cluster (default: flexible)",
    )


def _add_output_options(add: Any) -> None:
    add("--json", action="store_true", help="print the answer as JSON")
    add("--table", type=Path, metavar="FILE", help="write a row for each subject (.csv or .tsv)")
    add("--plot", type=Path, metavar="FILE", help="draw the scores (.png, .pdf or .svg)")


def _add_reading_options(add: Any) -> None:
    add(
        "--subjects-in",
        type=_orientations,
        default=[],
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
        default=[],
        help="such as cp1252, or one for each file, as in utf-16,utf-8 (default: UTF-8)",
    )


def _orientations(text: str) -> list[str]:
    if not {"rows", "columns"}.issuperset(ways := text.split(",")):
        raise argparse.ArgumentTypeError("give rows or columns, or one for each file")
    return ways


def _counts(text: str) -> int | tuple[int | None, ...]:
    if not re.fullmatch(r"\d+|\d*,\d*", text):
        raise argparse.ArgumentTypeError("give a number, or one for each view, as in 3,2")
    counts = tuple(int(each) if each else None for each in text.split(","))
    return counts if "," in text else int(text)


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
