import shutil
import subprocess

import pytest
from client import PREFIX, PROGRAM, Notebook

# These build in the checkout's target folder, or install from it, so they take turns.
BUILDERS = {"test_packaging", "test_wheels", "test_install"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The builders' tests come first, since together they take longest."""
    items.sort(key=lambda item: item.path.stem not in BUILDERS)
    for item in items:
        if item.path.stem in BUILDERS:
            item.add_marker(pytest.mark.xdist_group("builders"))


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
def prefix(tmp_path, monkeypatch):
    """An installation under an awkward name. The built runtime is copied, to save building it again."""
    place = tmp_path / "Jürgen's $place, 数"
    shutil.copytree(PREFIX / "share/cuprite/runtime", place / "share/cuprite/runtime")
    subprocess.run([PROGRAM, "install", "--prefix", place], check=True)
    monkeypatch.setenv("JUPYTER_PATH", str(place / "share/jupyter"))
    return place


@pytest.fixture
def gpu(nb):
    if nb.value("gpu_available()") != "true":
        pytest.skip("needs a GPU")
    return nb


@pytest.fixture(scope="session")
def namespaces():
    if subprocess.run(["unshare", "--map-root-user", "--mount", "--uts", "true"]).returncode:
        pytest.skip("needs user namespaces")
