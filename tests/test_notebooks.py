"""The sample notebooks run, and their exercises mark truly. Those of release cffd938 still run."""

import re
import tomllib
from pathlib import Path

import nbformat
import pytest
from run_notebooks import NOTEBOOKS, execute

ANSWERS = tomllib.loads(Path(__file__).with_name("answers.toml").read_text())


def read(path):
    return nbformat.read(path, as_version=4)


def code(path):
    return [cell.source for cell in read(path).cells if cell.cell_type == "code"]


def tags(cell):
    return cell.metadata.get("tags", [])


def folded(title, prose):
    return re.findall(rf"<summary>{title}[^<]*</summary>.*?```\w+\n(.*?)\n```", prose, re.DOTALL)


# A released notebook whose code is still a sample's need not run twice.
CURRENT = [code(path) for path in NOTEBOOKS]
RELEASED = [path for path in sorted(Path(__file__).with_name("released").glob("*.ipynb")) if code(path) not in CURRENT]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_sample_runs_and_marks_truly(nb, path):
    cells = read(path).cells
    nb.ok(f'std::env::set_current_dir(r#"{path.parent}"#)?;')
    for index, cell in enumerate(cells):
        if tags(cell) == ["raises-exception"]:
            nb.error(cell.source)
        elif tags(cell) == ["exercise"]:
            try_answers(nb, *(cell.source for cell in cells[index : index + 3]))
        elif cell.cell_type == "code" and tags(cell) != ["check"]:
            nb.ok(cell.source)


def try_answers(nb, start, check, prose):
    def mark(answer):
        nb.ok(answer)
        nb.ok("random::seed(1);")
        return nb.ok(check).stdout

    (hint,) = folded("Hint", prose)
    solutions = folded("Solution", prose)
    answers = ANSWERS[re.search(r"(?:fn|let) (\w+)", start)[1]]
    assert len(answers["wrong"]) >= 3
    for unfinished in [start, hint]:
        assert mark(unfinished).startswith("Not yet: "), unfinished
    for answer in answers["wrong"]:
        said = mark(changed(solutions, answer))
        assert said.startswith("Not yet: ") and answer["says"] in said, answer
    for answer in [changed(solutions, answer) for answer in answers.get("right", [])] + solutions[::-1]:
        assert mark(answer) == "Correct.\n", answer


def changed(solutions, answer):
    """The first solution that has the answer's `for`, with its `put` in that place."""
    solution = next(solution for solution in solutions if answer["for"] in solution)
    return solution.replace(answer["for"], answer["put"])


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_sample_says_whose_outputs_it_holds_and_its_links_work(path):
    cells = read(path).cells
    assert "comes with outputs from" in cells[0].source
    assert all(cell.execution_count for cell in cells if cell.cell_type == "code")
    links = re.findall(r"\]\((.*?\.ipynb)\)", "\n".join(cell.source for cell in cells))
    assert links and all(path.with_name(link).exists() for link in links)


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_notebook_runs_with_its_solutions(path):
    notebook = read(path)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    exercises = [cell for cell in cells if tags(cell) == ["exercise"]]
    solutions = folded("Solution", "\n".join(cell.source for cell in notebook.cells))
    for cell, solution in zip(exercises, solutions, strict=True):
        cell.source = solution
    execute(notebook)
    printed = "".join(output.get("text", "") for cell in cells for output in cell.outputs)
    assert printed.count("Correct.") == len(exercises)
    failed = [any(output.output_type == "error" for output in cell.outputs) for cell in cells]
    assert failed == [tags(cell) == ["raises-exception"] for cell in cells]
