import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# Read before the fixture below hides it from the code under test.
REAL_DATA = os.environ.get("EVOFS_DATA")


@pytest.fixture(autouse=True, scope="session")
def _private_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVOFS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("EVOFS_BERLIN_URL", "none")
        patch.delenv("EVOFS_DATA", raising=False)
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real corpora. Tests that ask for it are skipped without one."""
    if not REAL_DATA or not Path(REAL_DATA).is_dir():
        pytest.skip("EVOFS_DATA does not name a folder")
    return Path(REAL_DATA).resolve()
