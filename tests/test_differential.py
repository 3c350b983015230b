"""A program prints the same under rustc, as one cell, and as a cell for each statement.

`programs/*.rs` holds the programs, each under a line `//# name`. A statement starts at the left margin. Statements that
share a line share a cell, which is for what a notebook does not keep, such as a borrow.

A seeded sample runs by default. `CUPRITE_PROGRAMS=all` runs them all, and a number is another seed.
"""

import os
import random
import re
import subprocess
from pathlib import Path

import pytest

SAMPLE_SIZE = 40
# A notebook's variables outlive its last cell, so the program's are not dropped either.
MAIN = "fn main() -> Result<(), Box<dyn std::error::Error>> {{\n{}\nstd::process::exit(0)\n}}"


def read_programs():
    programs = {}
    for path in sorted((Path(__file__).parent / "programs").glob("*.rs")):
        parts = re.split(r"^//# (\w+)\n", path.read_text(), flags=re.MULTILINE)[1:]
        programs |= {f"{path.stem}.{name}": text.strip() for name, text in zip(parts[::2], parts[1::2], strict=True)}
    return programs


PROGRAMS = read_programs()


def chosen_names():
    choice = os.environ.get("CUPRITE_PROGRAMS", "0")
    if choice == "all":
        return list(PROGRAMS)
    return sorted(random.Random(int(choice)).sample(list(PROGRAMS), SAMPLE_SIZE))


def statements(program):
    """Attributes and comments go with what follows them."""
    cells, is_open = [], False
    for line in program.splitlines():
        if is_open or line.startswith((" ", "}")):
            cells[-1] += "\n" + line
        else:
            cells.append(line)
        is_open = line.startswith(("#[", "//", "/*"))
    return cells


def printed_under_rustc(program, folder):
    (folder / "main.rs").write_text(MAIN.format(program))
    subprocess.run(["rustc", "--edition=2024", "-Awarnings", "main.rs"], cwd=folder, check=True)
    return subprocess.run([folder / "main"], capture_output=True, text=True, check=True, timeout=60).stdout


@pytest.mark.parametrize("name", chosen_names())
def test_a_cell_means_what_it_would_in_main(nb, name, tmp_path):
    program = PROGRAMS[name]
    expected = printed_under_rustc(program, tmp_path)
    assert expected
    assert nb.ok(program).stdout == expected
    nb.ok(":clear")
    assert "".join(nb.ok(cell).stdout for cell in statements(program)) == expected
