import sys

import pytest

from fastclq._base import progress as _progress


@pytest.mark.parametrize(
    ("terminal", "quiet_seconds", "shown"), [(True, 0, True), (True, 60, False), (False, 0, False)]
)
def test_only_long_work_on_a_terminal_shows(capsys, monkeypatch, terminal, quiet_seconds, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(_progress, "QUIET_SECONDS", quiet_seconds)
    assert list(_progress.progress(range(3), "Counting")) == [0, 1, 2]
    printed = capsys.readouterr()
    assert ("Counting" in printed.err) == shown
    assert not printed.out


@pytest.mark.parametrize("terminal", [True, False])
def test_an_activity_shows_on_a_terminal_and_is_then_erased(capsys, monkeypatch, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with _progress.activity("Reading"):
        assert ("Reading ..." in capsys.readouterr().err) == terminal
    assert capsys.readouterr().err.startswith("\r ") == terminal
