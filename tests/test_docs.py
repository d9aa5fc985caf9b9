"""Every example in the docstrings and in the manual is run."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import fastclq

ROOT = Path(__file__).resolve().parents[1]
MODULES = [
    module.name
    for module in pkgutil.walk_packages(fastclq.__path__, "fastclq.")
    if module.name != "fastclq.__main__"
]
DOCSTRINGS = [
    docstring
    for name in ["fastclq", *MODULES]
    for docstring in doctest.DocTestFinder().find(importlib.import_module(name))
    if docstring.examples
]


def python_blocks(page):
    """Each block, padded so that a traceback gives the page's own line numbers."""
    text = page.read_text(encoding="utf-8")
    blocks = re.finditer(r"^```python\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in blocks]


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if python_blocks(page)
]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    (tmp_path / "checkout").mkdir()
    monkeypatch.chdir(tmp_path / "checkout")


@pytest.mark.parametrize("docstring", DOCSTRINGS, ids=lambda docstring: docstring.name)
def test_docstring(docstring):
    assert doctest.DocTestRunner(verbose=False).run(docstring).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, request):
    blocks = python_blocks(page)
    if any("../shared" in block for block in blocks):
        (tmp_path / "shared").symlink_to(request.getfixturevalue("shared"))
    namespace = {"__name__": "__main__"}
    for block in blocks:
        exec(compile(block, page, "exec"), namespace)
