import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def shared():
    """The folder that holds the real recordings (data/) and reference values (reference/)."""
    folder = Path(os.environ.get("SKLEARN_FNIRS_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("needs the real recordings: set SKLEARN_FNIRS_DATA to their folder")
    return folder
