"""What each command does, and its exit status."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import shlex
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._base.atomic import write_atomically
from .._base.extras import import_extra
from .._base.progress import activity
from .._base.threads import count_workers
from .._c_library import compiler_flags
from .._compare import compare
from .._report import text
from .._report.layout import printable
from .._report.marks import SIZE
from . import export
from .arguments import make_parser

if TYPE_CHECKING:
    from .._comparison import Comparison
    from .files.subjects import File

VERDICT_STATUS = {"consistent": 0, "differ": 1, "undetermined": 3}
BAD_INPUT, FAULT, INTERRUPTED = 2, 4, 130
TABLE_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t", "": ","}
PLOT_SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".tif", ".tiff")


def main(argv: Sequence[str] | None = None) -> int:
    """No error may escape: Python would exit with 1, which here means "differ"."""
    if argv is None:  # as a whole process, a sixth of a short run would go on collecting garbage
        gc.disable()
        atexit.register(gc.freeze)
    arguments = make_parser().parse_args(argv)
    commands = {"compare": _run_compare, "example": _run_example, "config": _run_config}
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain(message, "warning")
            return commands[arguments.command](arguments)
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
    if arguments.label_column is not None and arguments.labels is None:
        raise ValueError("--label-column needs --labels FILE")
    views = {"x": arguments.x, "y": arguments.y}
    groups = {"labels": (arguments.labels, arguments.label_column)} if arguments.labels else {}
    files = _read(arguments, views, groups)
    notes = [note for file in files.values() for note in file.notes]
    try:
        with activity("Comparing the views"):
            result = compare(
                files["x"].view or files["x"].groups,
                files["y"].view or files["y"].groups,
                labels=files["labels"].groups if groups else None,
                noise=arguments.noise,
                alpha=arguments.alpha,
                tolerance=arguments.tolerance,
                workers=arguments.workers,
            )
    except ValueError as error:
        context = [f"x is {arguments.x} and y is {arguments.y}", *notes]
        raise ValueError("\n  ".join([str(error), *context])) from None
    _answer(result, arguments, notes, f"X: {arguments.x}\nY: {arguments.y}")
    return VERDICT_STATUS[result.verdict]


def _read(
    arguments: argparse.Namespace, views: dict[str, str], groups: dict[str, tuple[str, str | None]]
) -> dict[str, File]:
    from .files.formats import split_source
    from .files.table import ReadOptions
    from .files.views import read_files

    wanted = {name: (source, None) for name, source in views.items()} | groups
    _check_outputs(arguments, [split_source(source)[0] for source, _ in wanted.values()])
    for option, given in ("encoding", arguments.encoding), ("subjects-in", arguments.subjects_in):
        if len(given) not in (1, len(views), len(wanted)):
            raise ValueError(f"--{option} takes one value, or one for each file; got {len(given)}")
    encodings = (
        arguments.encoding * len(wanted) if len(arguments.encoding) == 1 else arguments.encoding
    )
    ways = (
        arguments.subjects_in * len(views)
        if len(arguments.subjects_in) == 1
        else arguments.subjects_in
    )
    common = ReadOptions(
        delimiter=arguments.delimiter,
        decimal=arguments.decimal,
        id_column=arguments.id_column,
        id_pattern=arguments.id_pattern,
        long=arguments.long,
        ignore=arguments.ignore,
    )
    files = [
        (
            source,
            replace(
                common,
                encoding=encoding or common.encoding,
                subjects_in=way,
                column=column,
                labels=name in groups,
            ),
        )
        for (name, (source, column)), encoding, way in zip_longest(wanted.items(), encodings, ways)
    ]
    with activity("Reading the files"):
        return dict(zip(wanted, read_files(files, count_workers(arguments.workers)), strict=True))


def _run_example(arguments: argparse.Namespace) -> int:
    from .example import STORY, example_views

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
            export.write_table(result, file, delimiter)
    if arguments.json:
        _print(export.as_json(result, notes))
    else:
        _print(f"{heading}\n\n{text.as_text(replace(result, notes=[*result.notes, *notes]))}")


def _print(answer: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        print(answer, flush=True)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _complain(message: Any, kind: str = "error") -> None:
    lines = map(printable, str(message).split("\n"))
    if sys.stderr is not None:
        with suppress(OSError, ValueError):  # the exit status must still tell
            print(f"fastclq: {kind}:", "\n".join(lines), file=sys.stderr, flush=True)
