"""A matching for people to read: a short answer, as text or as HTML."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import layout
from .layout import Section
from .match_reason import power_in_words

if TYPE_CHECKING:
    import pandas as pd

    from .._match import Matching


def as_text(result: Matching) -> str:
    return layout.render_text(result.verdict, result.reason, _sections(result))


def as_html(result: Matching) -> str:
    return layout.render_html(result.verdict, result.reason, _sections(result))


def suspects(result: Matching) -> pd.DataFrame:
    """The subjects that were called, in the order of the table, then the likely ones."""
    import pandas as pd

    subjects = result.subjects
    status = subjects["status"]
    likely = subjects[(status == "uncertain") & (subjects["mismatch"] > 0.5)]
    called = [subjects[status == each] for each in ("mismatched", "unmatched")]
    return pd.concat([*called, likely.sort_values("mismatch", ascending=False, kind="stable")])


def _sections(result: Matching) -> list[Section]:
    named = suspects(result)
    columns = {
        "Status": named["status"],
        "Kind": named["kind"],
        "Partner": named["partner"],
        "At fault": named["odd_one_out"].cat.rename_categories(str.upper),
        "P(mismatch)": named["mismatch"].map(layout.chance),
    }
    evidence = [
        ["Subjects checked", f"{result.n:,}"],
        ["Swaps that would be found", f"{power_in_words(result.power)} (alpha = {result.alpha:g})"],
    ]
    doubtful = result.subjects[result.subjects["status"] == "uncertain"]["mismatch"].dropna()
    if len(doubtful):
        ids = doubtful.sort_values(ascending=False, kind="stable").index
        evidence.append(["Uncertain subjects", layout.counted(ids)])
    return [
        layout.suspects_section(columns),
        Section("Evidence", evidence),
        layout.left_out_section(result.left_out),
        Section("How the data were read", [[note] for note in result.notes]),
    ]
