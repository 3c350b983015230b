"""Executes notebooks against the installed kernel. With --save it stores their outputs, and says whose they are."""

import argparse
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parent.parent / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
ASK_FOR_GPU = 'if gpu_available() { print!("{}", default_device().name()) }'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=NOTEBOOKS)
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="where to write the executed notebooks")
    options = parser.parse_args()
    for path in options.paths:
        notebook = nbformat.read(path, as_version=4)
        notebook.cells.append(nbformat.v4.new_code_cell(ASK_FOR_GPU))
        execute(notebook)
        gpu = "".join(output.text for output in notebook.cells.pop().outputs if output.get("name") == "stdout")
        credit_outputs(notebook, gpu)
        if options.save:
            nbformat.write(notebook, options.save / path.name)
        print(f"{path.name} ran")


def execute(notebook: Any) -> None:
    client = NotebookClient(notebook, kernel_name="cuprite", timeout=600, record_timing=False, coalesce_streams=True)
    client.execute(cwd=FOLDER)


def credit_outputs(notebook: Any, gpu: str) -> None:
    """Opens the notebook with a note on where its outputs came from."""
    machine = f"one {gpu}" if gpu else "a machine with no GPU"
    note = nbformat.v4.new_markdown_cell(
        f"> This notebook comes with outputs from **{machine}**, which say nothing about yours. "
        "Run it to see your own: press Shift+Enter in each cell, or choose *Run > Run All Cells*.",
        id="whose-outputs",
    )
    notebook.cells = [note] + [cell for cell in notebook.cells if cell.id != note.id]


if __name__ == "__main__":
    main()
