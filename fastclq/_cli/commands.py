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
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._base.atomic import write_atomically
from .._base.extras import import_extra
from .._base.progress import activity
from .._c_library import compiler_flags
from .._compare import compare
from .._match import Matching, match
from .._report.layout import printable
from .._report.marks import SIZE
from . import export
from .arguments import make_parser

if TYPE_CHECKING:
    from .._comparison import Comparison
    from .export import Result
    from .files.subjects import File
    from .reading import Input

VERDICT_STATUS = {"consistent": 0, "differ": 1, "undetermined": 3}
BAD_INPUT, FAULT, INTERRUPTED = 2, 4, 130
TABLE_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t", "": ","}
PLOT_SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".tif", ".tiff")


def main(argv: Sequence[str] | None = None) -> int:
    """No error may escape: Python would exit with 1, which here means "differ"."""
    if argv is None:  # as a whole process, a sixth of a short run would go on collecting garbage
        gc.disable()
        atexit.register(gc.freeze)
        atexit.register(_settle_output)
    arguments = make_parser().parse_args(argv)
    run = {"compare": _run_compare, "match": _run_match, "example": _run_example}
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain(message, "warning")
            return run.get(arguments.command, _run_config)(arguments)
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
    from .reading import compare_inputs

    def run(files: dict[str, File]) -> Comparison:
        views = [files[name].view or files[name].groups for name in "xy" if name in files]
        # A file that holds nothing but clusters is the view itself.
        given = [files.get(f"{name} clusters", files.get(name)) for name in "xy"]
        in_x, in_y = (
            f.groups if f and not any(f.groups is v for v in views) else None for f in given
        )
        return compare(
            *views,
            labels=files["labels"].groups if "labels" in files else None,
            clusters=(in_x, in_y),
            n_clusters=arguments.n_clusters,
            noise=arguments.noise,
            tolerance=arguments.tolerance,
            **_common(arguments),
        )

    return _run_on_files(run, compare_inputs(arguments), arguments)


def _run_match(arguments: argparse.Namespace) -> int:
    from .reading import match_inputs

    def run(files: dict[str, File]) -> Matching:
        return match(*(file.view or file.groups for file in files.values()), **_common(arguments))

    return _run_on_files(run, match_inputs(arguments), arguments)


def _common(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("normalize", "alpha", "workers")}


def _run_on_files(
    run: Callable[[dict[str, File]], Result],
    inputs: dict[str, Input],
    arguments: argparse.Namespace,
) -> int:
    from .files.formats import split_source
    from .reading import read_inputs

    _check_outputs(arguments, [split_source(each.source)[0] for each in inputs.values()])
    files = read_inputs(inputs, arguments)
    notes = list(dict.fromkeys(note for file in files.values() for note in file.notes))
    views = {name: each.source for name, each in inputs.items() if each.is_view}
    try:
        with activity("Comparing the views"):
            result = run(files)
    except ValueError as error:
        names = " and ".join(f"{name} is {source}" for name, source in views.items())
        raise ValueError("\n  ".join([str(error), names, *notes])) from None
    heading = "\n".join(f"{name.upper()}: {printable(source)}" for name, source in views.items())
    _answer(replace(result, notes=[*result.notes, *notes]), arguments, heading)
    return VERDICT_STATUS[result.verdict]


def _run_example(arguments: argparse.Namespace) -> int:
    from .example import STORY, example_views

    _check_outputs(arguments, [])
    _answer(compare(*example_views()), arguments, STORY)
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


def _answer(result: Result, arguments: argparse.Namespace, heading: str) -> None:
    if arguments.plot:
        from matplotlib.figure import Figure

        with write_atomically(arguments.plot) as file:
            result.plot(Figure(SIZE)).savefig(file, format=arguments.plot.suffix[1:], dpi=150)
    if arguments.table:
        delimiter = TABLE_DELIMITERS[arguments.table.suffix.lower()]
        with write_atomically(arguments.table) as file:
            export.write_table(result, file, delimiter)
    _print(export.as_json(result) if arguments.json else f"{heading}\n\n{result}")


def _print(answer: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with suppress(BrokenPipeError):  # the reader, such as head, has seen enough
        print(answer, flush=True)


def _complain(message: Any, kind: str = "error") -> None:
    lines = map(printable, str(message).split("\n"))
    if sys.stderr is not None:
        with suppress(OSError):  # the exit status must still tell
            print(f"fastclq: {kind}:", "\n".join(lines), file=sys.stderr)


def _settle_output() -> None:
    """Drop what cannot be written, or Python would try again at exit and change the status."""
    for stream in filter(None, [sys.stdout, sys.stderr]):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
