"""Tables, figures and live outputs, as a front end gets them."""

import base64

import nbformat
from nbconvert import HTMLExporter

PNG = b"\x89PNG"


def test_a_table_shows_with_its_notes_and_its_text_stays_text(nb, tmp_path):
    (tmp_path / "t.csv").write_text("Our count\n\nname,n\n<script>x</script>,1\nTotal,1\n")
    ran = nb.ok(f'let t = load_table("{tmp_path}/t.csv")?; let groups = t.group_by("name");')
    assert "skipped 1 line above the table" in ran.stderr and "Our count" in ran.stderr and "skip([5])" in ran.stderr
    (shown,) = nb.ok("groups.sum()").displays
    assert "&lt;script&gt;" in shown["text/html"] and "2 rows" in shown["text/plain"]


def test_a_file_in_another_format_than_its_name_says_gets_a_note(nb, tmp_path):
    assert ".npy format" in nb.ok(f'ones(2).save("{tmp_path}/x.h5")?;').stderr
    assert not nb.ok(f'ones(2).save("{tmp_path}/x.npy")?;').stderr


def test_a_chart_has_a_png_beside_its_svg(nb):
    (shown,) = nb.ok("plot([1, 2], [3, 4])").displays
    assert shown["image/svg+xml"].startswith("<svg") and base64.b64decode(shown["image/png"]).startswith(PNG)


def test_what_a_chart_cannot_show_gets_a_note(nb, tmp_path):
    assert "no positive values" in nb.ok("plot([1, 2], [-3, -4]).log_y()").stderr
    assert "font" in nb.ok(f'plot([1], [1]).title("\\u{{10fff0}}").save("{tmp_path}/x.png")?;').stderr


def test_plotters_writes_a_bitmap(nb, tmp_path):
    nb.ok(f"""use plotters::prelude::*;
        {{ let area = BitMapBackend::new("{tmp_path}/x.png", (9, 9)).into_drawing_area();
        area.fill(&RED)?; area.present()?; }}""")
    assert (tmp_path / "x.png").read_bytes().startswith(PNG)


def test_outputs_pass_the_sanitiser_of_an_export(nb):
    cell = nbformat.v4.new_code_cell()
    for code in [
        "%gpuinfo",
        'Table::new().with_column("x", [1])',
        "%timeit_gpu ones(3).sum()",
        "for _ in progress(0..2) {}",
    ]:
        cell.outputs += [nbformat.v4.new_output("display_data", data) for data in nb.ok(code).displays]
    page, _ = HTMLExporter(sanitize_html=True, template_name="basic").from_notebook_node(
        nbformat.v4.new_notebook(cells=[cell])
    )
    assert "<table" in page and "&lt;" not in page


def updates(ran):
    return [content["data"]["text/plain"] for content in ran.of("update_display_data")]


def test_a_live_output_is_redrawn_in_place_and_ends_on_its_last_value(nb):
    ran = nb.ok('let view = live("start"); for i in 0..100_000 { view.update(format!("step {i}")); }')
    assert ran.text == "start" and updates(ran)[-1] == "step 99999" and len(updates(ran)) < 100
    later = nb.ok("view.update(plot([1], [1]));")
    assert later.of("update_display_data")[0]["transient"] == ran.of("display_data")[-1]["transient"]


def test_nested_bars_take_two_outputs(nb):
    ran = nb.ok('for _ in progress(0..300).label("<outer>") { for _ in progress(0..1000) {} }')
    assert len(ran.displays) == 2 and len(updates(ran)) < 100 and "&lt;outer&gt;" in ran.displays[0]["text/html"]
    assert any("300/300" in text and "a second" in text for text in updates(ran))


def test_a_loop_with_a_bar_can_be_interrupted_and_keeps_variables(nb):
    nb.ok("let kept = 5;")
    nb.interrupted('println!("go"); for _ in progress(0..u64::MAX) {}')
    assert nb.value("kept") == "5"


def test_an_animation_plays_and_is_kept(nb):
    nb.ok("let film = animate((0..3).map(|i| imshow(eye(4).roll(i, 0))));")
    (shown,) = nb.ok("film").displays
    assert "image/gif" in str(shown)
