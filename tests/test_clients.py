"""Jupyter's other clients run the kernel."""

import os
import subprocess
import sys

import nbformat
import pexpect
from client import NO_GPU

# `jupyter run` gives a file 10 seconds, which a busy test machine may not meet.
JUPYTER_RUN = "import jupyter_client.runapp as app; app.OUTPUT_TIMEOUT = 600; app.main()"


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_jupyter_run_takes_files(tmp_path):
    (tmp_path / "a.rs").write_text('let x = ones(3);\nprintln!("first");')
    (tmp_path / "b c.rs").write_text("x.sum().item::<i32>() * 14")
    (tmp_path / "c.rs").write_text('panic!("third");')
    done = python("-c", JUPYTER_RUN, "--kernel", "cuprite", "a.rs", "b c.rs", "c.rs", cwd=tmp_path)
    assert done.stdout.removeprefix(NO_GPU) == "first\n42"
    assert done.returncode == 1 and "third" in done.stderr and "error running 'c.rs'" in done.stderr


def test_jupyter_console_continues_lines_and_quits(tmp_path):
    env = {**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "IPYTHONDIR": str(tmp_path)}
    patience = "--ZMQTerminalInteractiveShell.kernel_is_complete_timeout=600"
    arguments = ["-m", "jupyter_console", "--kernel=cuprite", patience]
    with pexpect.spawn(sys.executable, arguments, env=env, encoding="utf-8", timeout=120) as console:
        console.expect("GPU arrays in Rust")

        def enter(number, lines, expected):
            console.expect(rf"In \[(\x1b\[[0-9;]*m)*{number}\b")
            console.send("".join(line + "\r" for line in lines))
            console.expect(expected)

        enter(1, ["for i in [6] {", 'println!("<{}>", i * 7);', "}"], "<42>")
        enter(2, ["%%timeit_gpu -n 1 -r 1", "ones(3) * 2", ""], "1 run of 1 loop")
        enter(3, ["ones(3)[0:2]"], r"slice\(s!\[0..2\]\)")
        enter(4, [":quit"], pexpect.EOF)


def test_papermill_saves_outputs_and_stops_at_an_error(tmp_path):
    cells = [
        'let n: usize = std::env::var("SIZE")?.parse()?; println!("{n}"); ones(n).sum().item::<i32>()',
        "plot([1, 2], [3, 4])",
        "ones(2).matmul(ones(3))",
        "1",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    notebook.metadata.kernelspec = {"name": "cuprite", "language": "rust", "display_name": "Rust (GPU)"}
    nbformat.write(notebook, tmp_path / "in.ipynb")
    done = python("-m", "papermill", "in.ipynb", "out.ipynb", cwd=tmp_path, env={**os.environ, "SIZE": "5"})
    assert done.returncode == 1 and "matmul" in done.stderr

    saved = nbformat.read(tmp_path / "out.ipynb", as_version=4)
    nbformat.validate(saved)
    first, chart, failed, skipped = [cell.outputs for cell in saved.cells if cell.cell_type == "code"]
    assert "".join(output.text for output in first if output.get("name") == "stdout") == "5\n"
    assert first[-1].data == {"text/plain": "5"}
    assert "image/svg+xml" in chart[0].data and failed[0].ename == "Panic" and skipped == []
