import shutil
import subprocess

import pytest
from client import PREFIX, PROGRAM, Notebook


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
