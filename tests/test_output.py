"""Output arrives whole, in order, and while the cell runs."""

import json
import os

from client import NO_GPU, Notebook


def test_awkward_text_arrives(nb):
    markers = "EVCXR_EXECUTION_COMPLETE\nEVCXR_PANIC_NOTIFICATION\nEVCXR_BEGIN_CONTENT text/html\nunended"
    ran = nb.ok(
        'use std::io::Write; print!("1%\\r2%\\r"); std::io::stdout().write_all(b"\\xff")?;'
        f'print!({json.dumps(markers)}); eprint!("no newline");'
    )
    assert (ran.stdout, ran.stderr, ran.displays) == ("1%\r2%\r\ufffd" + markers, "no newline", [])


def test_text_and_displays_keep_their_order(nb):
    ran = nb.ok('for i in 0..20_000 { println!("{i}"); } plot([1, 2], [3, 4]).show(); print!("after"); 7')
    kinds = [message["msg_type"] for message in ran.messages[2:-1]]
    assert kinds[-3:] == ["display_data", "stream", "execute_result"] and len(kinds) < 200
    assert ran.stdout == "".join(f"{i}\n" for i in range(20_000)) + "after"
    assert set(ran.displays[0]) == {"image/svg+xml", "image/png", "text/plain"}


def test_text_without_a_newline_arrives_while_the_cell_runs(nb):
    # The cell ends only by the interrupt that its text sets off.
    nb.interrupted('print!("go"); loop { ones(1).eval(); }')


def test_floods_are_capped(nb):
    ran = nb.ok('for _ in 0..2_000_000 { println!("a line of some length"); } 1')
    assert len(ran.stdout) == 4 << 20 and "Output is cut" in ran.stderr and ran.text == "1"
    assert nb.value("vec![0u8; 50_000_000]").endswith("(cut at 1 MiB)")


def test_input(nb):
    assert nb.value("std::io::stdin().lines().count()") == "0"
    request = nb.client.execute('input("Name: ")')
    assert nb.client.get_stdin_msg(timeout=60)["content"] == {"prompt": "Name: ", "password": False}
    nb.client.input("é\nx")
    assert nb.collect(request).text == '"é\\nx"'
    assert "takes no input" in nb.run('input("?")', allow_stdin=False).traceback
    nb.interrupted('println!("go"); input("?")')


def test_pasted_text_changes_nothing(nb):
    assert nb.value('\ufeff:opt 2\r\nlet s = "a\r\nb";\r\n%who\r\ns').endswith('"a\\nb"')


def test_only_values_are_shown(nb):
    for code in ["for _ in 0..2 {}", 'println!("x")', "let flag = true", "// nothing", ""]:
        assert nb.ok(code).displays == []
    assert (nb.value("!flag"), nb.ok("!echo é").stdout) == ("false", "é\n")
    assert nb.value("let twice = |x| x * 2; twice(3)") == "6"
    assert nb.value("let shape = ones((2, 3)).shape(); zeros(&shape).shape()") == "[2, 3]"
    assert "late" in nb.error('{ panic!("late") }')
    assert nb.value(":fmt {:#x}\n255").endswith("0xff")


def test_evcxrs_display_convention(nb):
    ran = nb.ok("""
        struct Both;
        impl Both { fn evcxr_display(&self) {
            for (mime, text) in [("text/html", "<b>b</b>"), ("text/plain", "b")] {
                println!("EVCXR_BEGIN_CONTENT {mime}\\n{text}\\nEVCXR_END_CONTENT");
            }
        } }
        Both""")
    assert ran.displays == [{"text/html": "<b>b</b>", "text/plain": "b"}] and ran.stdout == ""
    nb.ok("""
        use plotters::prelude::*;
        let figure = evcxr_figure((200, 100), |root| {
            ChartBuilder::on(&root).caption("mine", ("Arial", 20)).build_cartesian_2d(0..1, 0..1)?;
            Ok(())
        });""")
    assert "mine" in nb.ok("figure").displays[0]["text/html"]


def test_the_fallback_is_said_once():
    with Notebook(env={**os.environ, "CUPRITE_DEVICE": "auto", "CUDA_VISIBLE_DEVICES": ""}) as nb:
        first = nb.ok("ones(3).to(Device::Gpu(0))")
        notes = "".join(note["data"]["text/plain"] for note in first.of("display_data"))
        # Only a GPU that is there and hidden is worth a warning.
        assert (notes, first.stderr) == (NO_GPU, "") or (notes == "" and "hidden-devices" in first.stderr)
        assert first.text.startswith("Array [3] F64 on cpu\n")
        second = nb.ok("ones(3)")
        assert second.stderr == "" and not second.of("display_data")
    with Notebook(env={**os.environ, "CUPRITE_DEVICE": "gpu", "CUDA_VISIBLE_DEVICES": ""}) as nb:
        assert "CUPRITE_DEVICE is gpu" in nb.error("ones(3)")
