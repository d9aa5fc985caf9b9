"""Import what only an extra installs."""

import importlib
from typing import Any


def import_extra(module: str, extra: str) -> Any:
    """The module, or an error that gives the line to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, which is not installed. Run: pip install 'fastclq[{extra}]'",
            name=error.name,
        ) from None
