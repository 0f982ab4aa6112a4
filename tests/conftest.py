from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public corpora and ontologies, which is not part of this repository."""
    if not DATA.is_dir():
        pytest.skip("needs the public data in ../shared/data")
    return DATA
