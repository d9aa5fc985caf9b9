import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_itemcollected(item):
    if "assert_at_most" in item.function.__code__.co_names:
        item.add_marker("rates")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data that lies beside the checkout."""
    if not SHARED.is_dir():
        if os.environ.get("FASTCLQ_REQUIRE_SHARED") == "1":
            pytest.fail(f"FASTCLQ_REQUIRE_SHARED is set, but there are no test data in {SHARED}")
        pytest.skip(f"no test data in {SHARED}")
    return SHARED
