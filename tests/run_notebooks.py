"""Executes notebooks against the installed kernel. With --save it stores their outputs."""

import argparse
import re
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))


def execute(path: Path, with_solutions: bool = False) -> Any:
    notebook = nbformat.read(path, as_version=4)
    exercises = [cell for cell in notebook.cells if "exercise" in cell.metadata.get("tags", [])]
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    solutions = re.findall(r"<summary>Solution</summary>\s*```\w+\n(.*?)\n```", prose, re.DOTALL)
    for cell, solution in zip(exercises, solutions, strict=True):
        cell.source = solution if with_solutions else cell.source
    client = NotebookClient(notebook, kernel_name="cuprite", timeout=600, record_timing=False, coalesce_streams=True)
    return client.execute()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=NOTEBOOKS)
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="where to write the executed notebooks")
    options = parser.parse_args()
    for path in options.paths:
        notebook = execute(path)
        if options.save:
            nbformat.write(notebook, options.save / path.name)
        print(f"{path.name} ran")


if __name__ == "__main__":
    main()
