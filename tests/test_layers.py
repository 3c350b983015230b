"""The source keeps its shape: imports point down, and Unix stays in `os`."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
RUNTIME = ROOT / "runtime/src"
DOCTOR = ROOT / "runtime/doctor/src"
KERNEL = ROOT / "kernel/src"

# A module may use only those on earlier lines.
LAYERS = [
    {"os", "gpu"},
    {"core"},
    {"cpu", "cuda"},
    {"devices"},
    {"graph"},
    {"array", "memory"},
    {"custom", "explain", "fft", "files", "linalg"},
    {"functions", "random", "table"},
    {"charts", "course", "grad", "jit", "nn"},
    {"optimize"},
    {"timing"},
    {"notebook"},
    {"prelude"},
    {"kernel_tests"},
]
UNIX = re.compile(r"\b(libc|rustix|nix)::|\bos::(unix|fd|linux)\b")


def code(path):
    """A file's text without comments, strings and its unit tests."""
    text = re.sub(r'//.*|\'"\'|r#".*?"#|"(?:\\[\s\S]|[^"\\])*"', "", path.read_text())
    return text.split("#[cfg(test)]\nmod tests {")[0]


def top_module(path, root):
    return path.relative_to(root).parts[0].removesuffix(".rs")


def first_names(tree):
    """The first name of each path in the text after `crate::`, which may be a group in braces."""
    if not tree.startswith("{"):
        return re.findall(r"^\w+", tree)
    names, depth = [], 0
    for before, token in re.findall(r"(?=([{},])\s*(\w*))", tree):
        depth += {"{": 1, "}": -1, ",": 0}[before]
        if depth == 0:
            break
        if depth == 1 and before != "}" and token:
            names.append(token)
    return names


def homes(root):
    """The module behind each name at a crate's root. What `lib.rs` itself defines is in `lib`."""
    modules = {top_module(path, root) for path in root.rglob("*.rs")}
    found = {"s": "array"}
    for tree in re.findall(r"\buse ([^;]*);", code(root / "lib.rs")):
        home = None
        for name, is_path in re.findall(r"(\w+)(::)?", tree):
            if is_path and name in modules:
                home = name
            elif home:
                found[name] = home
    return found | {module: module for module in modules}


def imports(root):
    """The top-level modules that each one uses."""
    known = homes(root)
    used = {}
    for path in root.rglob("*.rs"):
        module = top_module(path, root)
        text = code(path)
        depth = len(path.relative_to(root).parts) - (path.name == "mod.rs")
        ways_to_root = re.finditer(rf"\bcrate::|(?<!::)\b(?:super::){{{depth}}}", text)
        names = [name for way in ways_to_root for name in first_names(text[way.end() :])]
        used.setdefault(module, set()).update({known.get(name, "lib") for name in names} - {module})
    return used


def test_the_reader_of_imports_sees_every_form(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "lib.rs").write_text("pub use c::{Thing, other};\npub struct Own;")
    (tmp_path / "a/inner.rs").write_text("use super::super::b::f;\nuse super::sibling;\n// crate::d")
    (tmp_path / "b.rs").write_text("use crate::{Thing, d::{a, e}};")
    (tmp_path / "c.rs").write_text("fn f() { super::a::g(); crate::Own; }")
    (tmp_path / "d.rs").write_text("")
    assert imports(tmp_path) == {"lib": set(), "a": {"b"}, "b": {"c", "d"}, "c": {"a", "lib"}, "d": set()}


def test_the_runtimes_imports_point_down():
    height = {module: number for number, layer in enumerate(LAYERS) for module in layer}
    used = imports(RUNTIME)
    del used["lib"]
    assert set(used) == set(height), "a new module needs a place in LAYERS and in docs/architecture.md"
    # The prelude also passes on names of other crates.
    used["prelude"].discard("lib")
    upward = {(module, other) for module in used for other in used[module] if height.get(other, 99) >= height[module]}
    assert upward == set()


def test_the_doctor_has_no_import_circle():
    used = imports(DOCTOR)
    order = list(TopologicalSorter(used).static_order())
    assert set(order) == set(used)


def test_the_array_layer_names_no_back_end():
    layer = [path for name in ["array", "linalg", "random"] for path in (RUNTIME / name).glob("*.rs")]
    device_specific = re.compile(r"\b(cuda|cpu)::|Device::Gpu")
    assert [path.name for path in [*layer, RUNTIME / "fft.rs"] if device_specific.search(code(path))] == []


@pytest.mark.parametrize("root", [RUNTIME, DOCTOR, KERNEL], ids=["runtime", "doctor", "kernel"])
def test_unix_calls_are_in_the_os_module(root):
    outside = [path for path in root.rglob("*.rs") if top_module(path, root) != "os" and UNIX.search(code(path))]
    assert outside == []
