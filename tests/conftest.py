import os
from pathlib import Path

import pytest
from hypothesis import settings

from engine import SyntheticScene
from support import need

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("ENGINE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    need(folder.is_dir(), "needs the public recordings; set ENGINE_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def truth():
    return SyntheticScene().truth(0)


@pytest.fixture(params=["cpu"])
def backend(request):
    """The name of each backend in turn."""
    return request.param
