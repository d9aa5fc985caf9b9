import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data that lies beside the checkout."""
    if not SHARED.is_dir():
        if os.environ.get("FASTCLQ_REQUIRE_SHARED") == "1":
            pytest.fail(f"FASTCLQ_REQUIRE_SHARED is set, but there are no test data in {SHARED}")
        pytest.skip(f"no test data in {SHARED}")
    return SHARED
