"""The sample notebooks run, and their exercises mark themselves. So do those of release cffd938."""

from pathlib import Path

import nbformat
import pytest
from run_notebooks import NOTEBOOKS, execute


def sources(path):
    return [cell.source for cell in nbformat.read(path, as_version=4).cells]


CURRENT = [sources(path) for path in NOTEBOOKS]
# A released notebook that is still a sample, cell for cell, need not run twice.
RELEASED = [
    path for path in sorted(Path(__file__).with_name("released").glob("*.ipynb")) if sources(path) not in CURRENT
]


@pytest.mark.parametrize("path", NOTEBOOKS + RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_notebook(path):
    for with_solutions in [False, True]:
        cells = [cell for cell in execute(path, with_solutions).cells if cell.cell_type == "code"]
        tagged = [cell.metadata.get("tags", []) for cell in cells]
        printed = "".join(output.get("text", "") for cell in cells for output in cell.outputs)
        assert printed.count("Correct." if with_solutions else "Not yet:") == tagged.count(["exercise"])
        failed = [any(output.output_type == "error" for output in cell.outputs) for cell in cells]
        assert failed == [tags == ["raises-exception"] for tags in tagged]
        if ["exercise"] not in tagged:
            break
