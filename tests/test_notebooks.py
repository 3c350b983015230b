"""The sample notebooks run, and their exercises mark themselves."""

import pytest
from run_notebooks import NOTEBOOKS, execute


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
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
