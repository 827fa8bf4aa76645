import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def reference():
    """The folder of real prices and independent results, which may not be redistributed."""
    folder = Path(os.environ.get("PCA_STRATEGIES_REFERENCE", ROOT.parent / "shared"))
    if not (folder / "expected").is_dir():
        pytest.skip(f"the reference data is not at {folder}; set PCA_STRATEGIES_REFERENCE")
    return folder
