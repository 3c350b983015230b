import pytest
from client import Notebook


@pytest.fixture(scope="session")
def running():
    with Notebook() as notebook:
        yield notebook


@pytest.fixture
def nb(running):
    """One kernel for all tests, with nothing left from the last."""
    running.ok(":clear")
    return running


@pytest.fixture
def gpu(nb):
    if nb.value("gpu_available()") != "true":
        pytest.skip("needs a GPU")
    return nb
