"""The `fastclq` command."""

from __future__ import annotations

import argparse
import codecs
import io
import os
import shlex
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import __version__
from ._c_library import compiler_flags
from ._compare import compare
from ._data.threads import count_workers
from ._extras import import_extra
from ._output import report
from ._output.atomic import write_atomically
from ._output.plot import SIZE
from ._output.progress import activity

if TYPE_CHECKING:
    from ._comparison import Comparison

VERDICT_STATUS = {"consistent": 0, "differ": 1, "undetermined": 3}
BAD_INPUT, FAULT, INTERRUPTED = 2, 4, 130
TABLE_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t", "": ","}
PLOT_SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".tif", ".tiff")


def main(argv: Sequence[str] | None = None) -> int:
    """No error may escape: Python would exit with 1, which here means "differ"."""
    arguments = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain(message, "warning")
            return int(arguments.run(arguments))
    except KeyboardInterrupt:
        return INTERRUPTED
    except (ValueError, OSError, ModuleNotFoundError) as error:
        _complain(error)
        return BAD_INPUT
    except MemoryError:
        _complain("the data do not fit in memory. Save them as .npy, which is read in blocks")
        return BAD_INPUT
    except BaseException as error:  # a panic in a compiled library is no Exception
        _complain(f"{error!r}. This is a fault in fastclq; please report it", "internal error")
        return FAULT


def _run_compare(arguments: argparse.Namespace) -> int:
    from ._files import ReadOptions, read_labels, read_views
    from ._files.formats import split_source

    if arguments.label_column is not None and arguments.labels is None:
        raise ValueError("--label-column needs --labels FILE")
    sources = [arguments.x, arguments.y]
    _check_outputs(arguments, [split_source(s)[0] for s in (*sources, arguments.labels) if s])
    options = ReadOptions(
        arguments.encoding,
        arguments.delimiter,
        arguments.decimal,
        arguments.id_column,
        arguments.ignore,
    )
    labels = None
    if arguments.labels is not None:
        labels = read_labels(arguments.labels, arguments.label_column, options)
    with activity("Reading the files"):
        files = read_views(
            sources, options, arguments.subjects_in, count_workers(arguments.workers)
        )
    try:
        with activity("Comparing the views"):
            result = compare(
                files.x,
                files.y,
                labels=labels,
                noise=arguments.noise,
                alpha=arguments.alpha,
                tolerance=arguments.tolerance,
                workers=arguments.workers,
            )
    except ValueError as error:
        context = [f"x is {arguments.x} and y is {arguments.y}", *files.notes]
        raise ValueError("\n  ".join([str(error), *context])) from None
    _answer(result, arguments, files.notes, f"X: {arguments.x}\nY: {arguments.y}")
    return VERDICT_STATUS[result.verdict]


def _run_example(arguments: argparse.Namespace) -> int:
    from ._example import STORY, example_views

    _check_outputs(arguments, [])
    _answer(compare(*example_views()), arguments, [], STORY)
    return 0


def _run_config(arguments: argparse.Namespace) -> int:
    _print(shlex.join(compiler_flags(cflags=arguments.cflags, libs=arguments.libs)))
    return 0


def _check_outputs(arguments: argparse.Namespace, inputs: Sequence[Path]) -> None:
    """Refuse before the work starts what could not, or must not, be written after it."""
    for option, suffixes in ("table", TABLE_DELIMITERS), ("plot", PLOT_SUFFIXES):
        if (path := getattr(arguments, option)) is None:
            continue
        if any(path.exists() and source.exists() and path.samefile(source) for source in inputs):
            raise ValueError(f"--{option} {path} would overwrite an input. Choose another name")
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"--{option} {path} must name a file in a folder that exists")
        if path.suffix.lower() not in suffixes:
            raise ValueError(f"--{option} {path} must end in {', '.join(filter(None, suffixes))}")
    if arguments.plot:
        import_extra("matplotlib", "plot")


def _answer(
    result: Comparison, arguments: argparse.Namespace, notes: Sequence[str], heading: str
) -> None:
    if arguments.plot:
        from matplotlib.figure import Figure

        with write_atomically(arguments.plot) as file:
            result.plot(Figure(SIZE)).savefig(file, format=arguments.plot.suffix[1:], dpi=150)
    if arguments.table:
        delimiter = TABLE_DELIMITERS[arguments.table.suffix.lower()]
        with write_atomically(arguments.table) as file:
            file.write(report.as_table(result, delimiter).encode())
    if arguments.json:
        _print(report.as_json(result, notes))
    else:
        _print(f"{heading}\n\n{report.as_text(result, notes)}")


def _print(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        print(text, flush=True)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _complain(message: Any, kind: str = "error") -> None:
    lines = map(report.printable, str(message).split("\n"))
    print(f"fastclq: {kind}:", "\n".join(lines), file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fastclq",
        description="Test whether two views of the same subjects share their two clusters.",
    )
    parser.add_argument("--version", action="version", version=f"fastclq {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    command = commands.add_parser(
        "compare",
        help="compare two files and name the subjects that differ",
        description="Compare two files and name the subjects that differ. Files may be CSV or TSV "
        "(also compressed), xlsx, Parquet, .npy, .h5ad or .h5mu. FILE:PART chooses a sheet, a "
        "modality, a layer or an embedding.",
        epilog="Exit status: 0 consistent, 1 differ, 2 bad input, 3 undetermined, 4 a fault.",
    )
    command.set_defaults(run=_run_compare)
    command.add_argument("x", metavar="X", help="the first view's file")
    command.add_argument("y", metavar="Y", help="the second view's file")
    _add_test_options(command.add_argument_group("the test").add_argument)
    _add_output_options(command.add_argument_group("output").add_argument)
    _add_reading_options(command.add_argument_group("reading, if a file is ambiguous").add_argument)

    command = commands.add_parser("example", help="compare two small simulated views")
    command.set_defaults(run=_run_example)
    _add_output_options(command.add_argument)

    command = commands.add_parser("config", help="print the compiler flags for the C library")
    command.set_defaults(run=_run_config)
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
        type=_orientation,
        metavar="rows|columns",
        help="for both files, or one for each, as in rows,columns",
    )
    add("--id-column", metavar="NAME", help="the column that names the rows")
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
        type=_encoding,
        default="utf-8-sig",
        help="such as cp1252 or utf-16 (default: UTF-8)",
    )


def _orientation(text: str) -> list[str]:
    ways = text.split(",")
    if len(ways) > 2 or not {"rows", "columns"}.issuperset(ways):
        raise argparse.ArgumentTypeError("give rows, columns, rows,columns or columns,rows")
    return [ways[0], ways[-1]]


def _delimiter(text: str) -> str:
    text = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(text) != 1 or not text.isascii() or text.isalnum() or text in '"\n\r.-':
        raise argparse.ArgumentTypeError("give tab, space or one punctuation mark, such as ';'")
    return text


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is not an encoding; try cp1252") from None
