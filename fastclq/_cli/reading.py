"""From the command's arguments to the files that they name, read."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from .._base.progress import activity
from .._base.threads import count_workers
from .._data.join import view_name
from .files.formats import split_source
from .files.subjects import File
from .files.table import ReadOptions
from .files.views import read_files


class Input(NamedTuple):
    source: str
    column: str | None = None  # the one that holds labels or clusters
    is_view: bool = True


def compare_inputs(arguments: argparse.Namespace) -> dict[str, Input]:
    """The views first, then the labels, then any files of clusters."""
    if arguments.label_column is not None and arguments.labels is None:
        raise ValueError("--label-column needs --labels FILE")
    if arguments.y is None and (arguments.labels is None or arguments.y_clusters):
        raise ValueError("give a second file, Y, or else --labels FILE and no --y-clusters")
    inputs = {name: Input(file) for name in "xy" if (file := getattr(arguments, name)) is not None}
    if arguments.labels is not None:
        inputs["labels"] = Input(arguments.labels, arguments.label_column, is_view=False)
    for name, given in ("x", arguments.x_clusters), ("y", arguments.y_clusters):
        if given is None:
            continue
        file, _, column = given.rpartition(":")
        if Path(given).is_file():
            inputs[f"{name} clusters"] = Input(given, is_view=False)
        elif file and split_source(file)[0].exists():
            inputs[f"{name} clusters"] = Input(file, column, is_view=False)
        else:
            inputs[name] = Input(inputs[name].source, given)
    return inputs


def match_inputs(arguments: argparse.Namespace) -> dict[str, Input]:
    sources = [arguments.x, arguments.y, *arguments.more]
    return {view_name(k): Input(source) for k, source in enumerate(sources)}


def read_inputs(inputs: dict[str, Input], arguments: argparse.Namespace) -> dict[str, File]:
    views = sum(each.is_view for each in inputs.values())
    encodings = _for_each("--encoding", arguments.encoding, len(inputs), views, len(inputs))
    ways = _for_each("--subjects-in", arguments.subjects_in, views, views, len(inputs))
    shared = ("delimiter", "decimal", "id_column", "id_pattern", "long", "ignore")
    common = ReadOptions(**{name: getattr(arguments, name) for name in shared})
    files = []
    for each, encoding, way in zip(inputs.values(), encodings, ways, strict=True):
        options = replace(common, encoding=encoding or common.encoding, subjects_in=way)
        files.append((each.source, replace(options, column=each.column, labels=not each.is_view)))
    with activity("Reading the files"):
        return dict(zip(inputs, read_files(files, count_workers(arguments.workers)), strict=True))


def _for_each(
    option: str, given: list[str], one_for: int, views: int, files: int
) -> list[str | None]:
    """One value stands for the first `one_for` files. Several must reach at least to the views."""
    if len(given) > 1 and not views <= len(given) <= files:
        raise ValueError(f"{option} takes one value, or one for each file; got {len(given)}")
    values = given * one_for if len(given) == 1 else given
    return [*values, *[None] * (files - len(values))]
