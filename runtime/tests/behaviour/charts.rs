use crate::{assert_has, refusal, turn};
use cuprite::prelude::*;

#[test]
fn ten_million_points_make_under_a_megabyte() {
    let _turn = turn();
    let [x, y] = [(); 2].map(|()| random::normal(10_000_000, F32));
    let noise = random::uniform((1800, 1800, 3), F32);
    let gappy = where_(x.gt(0), &y, f64::NAN);
    let charts = [
        plot(arange(x.size()), &y),
        plot(&x, gappy),
        scatter(&x, &y),
        hist(&x, 2000),
        imshow(&noise),
        panels([imshow(&noise), imshow(x.reshape((4000, -1)))]),
    ];
    for (i, chart) in charts.iter().enumerate() {
        assert!(
            (1000..1_000_000).contains(&chart.svg().len()),
            "chart {i} has {} bytes",
            chart.svg().len()
        );
    }
}

#[test]
fn every_bar_has_its_name() {
    let _turn = turn();
    let names: Vec<String> = (10..30).map(|i| format!("a long name {i}")).collect();
    let svg = bar(&names, arange(20)).svg();
    assert!(names.iter().all(|name| svg.contains(name)));
}

#[test]
fn awkward_data_draws() {
    let _turn = turn();
    let lists = [
        vec![],
        vec![3.0],
        vec![2.0; 4],
        vec![f64::NAN; 2],
        vec![f64::INFINITY, -1.0, 0.0],
        vec![-f64::MAX, f64::MAX],
        vec![1e-320, 0.0],
        vec![1e17, 1e17 + 16.0],
    ];
    for values in lists {
        let names = (0..values.len()).map(|i| i.to_string());
        for chart in [
            plot(&values, &values),
            scatter(&values, &values).log_x(),
            hist(&values, 5),
            bar(names, &values).log_y(),
            imshow(array(&values).expand_dims(0)),
        ] {
            let svg = chart.svg();
            assert!(
                svg.starts_with("<svg") && !svg.contains("NaN") && !svg.contains("inf"),
                "{values:?}"
            );
        }
    }
}

#[test]
fn text_stays_text_and_charts_save() {
    let _turn = turn();
    let chart = plot([1, 2], [3, 4]).label("<script>&").title("a < b\u{0}");
    assert!(chart.svg().contains("&lt;script&gt;&amp;") && !chart.svg().contains(['\u{0}']));
    let folder = tempfile::tempdir().unwrap();
    chart
        .size(300, 200)
        .save(folder.path().join("chart.png"))
        .unwrap();
    let picture = load(folder.path().join("chart.png")).unwrap();
    assert!(picture.shape() == [200, 300, 4] && picture.min().item::<u8>() < 200);
    chart.save(folder.path().join("chart.svg")).unwrap();
    assert_eq!(
        std::fs::read_to_string(folder.path().join("chart.svg")).unwrap(),
        chart.svg()
    );
    assert!(chart.save(folder.path().join("chart.pdf")).is_err());
}

/// A chart's PNG, as rows of red, green and blue.
fn pixels(chart: &Plot) -> Array {
    let folder = tempfile::tempdir().unwrap();
    chart.save(folder.path().join("chart.png")).unwrap();
    load(folder.path().join("chart.png"))
        .unwrap()
        .slice(s![.., .., ..3])
        .astype(I64)
}

/// The first and last row, and the first and last column, that have about this colour.
fn reach(chart: &Plot, colour: [i64; 3]) -> [i64; 4] {
    let places = (pixels(chart) - array(colour))
        .abs()
        .max_axis(2)
        .lt(40)
        .nonzero();
    [
        places[0].min(),
        places[0].max(),
        places[1].min(),
        places[1].max(),
    ]
    .map(|end| end.item())
}

const RED: [i64; 3] = [255, 0, 0];

#[test]
fn a_sharp_line_stays_within_its_values() {
    let _turn = turn();
    let i = arange(300);
    let chart = plot(&i, (&i * 2.4).sin()).color("red").ylim(-3, 3);
    let band = fill_between(&i, -1, 1).color("red").alpha(1).ylim(-3, 3);
    let (line, band) = (reach(&chart, RED), reach(&band, RED));
    assert!(
        (line[0] - band[0]).abs() <= 3 && (line[1] - band[1]).abs() <= 3,
        "{line:?} and {band:?}"
    );
}

#[test]
fn limits_hold_and_can_run_backwards() {
    let _turn = turn();
    let dot = scatter([1], [5]).color("red").xlim(0, 10);
    assert!(reach(&dot.ylim(50, 0), RED)[0] + 100 < reach(&dot.ylim(0, 50), RED)[0]);
    let stripe = where_(
        arange(100).lt(10).reshape((1, 100, 1)),
        array([1.0, 0.0, 0.0]),
        0.0,
    )
    .tile([50, 1, 1]);
    let width = |chart: Plot| {
        let [.., left, right] = reach(&chart, RED);
        right - left
    };
    assert!(
        width(imshow(&stripe).equal_aspect(false).xlim(0, 10))
            > 5 * width(imshow(&stripe).equal_aspect(false))
    );
}

#[test]
fn a_sixteen_bit_picture_keeps_its_shades() {
    let _turn = turn();
    let picture = array([[[65_535, 0, 0], [32_768, 0, 0]]]).astype(U32);
    assert!(reach(&imshow(&picture), RED)[3] <= reach(&imshow(&picture), [128, 0, 0])[3] - 50);
}

#[test]
fn close_ticks_read_differently() {
    let _turn = turn();
    let svg = plot([0, 1], [1e9, 1e9 + 0.001]).svg();
    let texts: Vec<&str> = svg
        .split("</text>")
        .filter_map(|part| Some(part.rsplit_once('>')?.1.trim()))
        .collect();
    assert!(
        texts
            .iter()
            .all(|text| texts.iter().filter(|other| *other == text).count() <= 2),
        "{texts:?}"
    );
}

#[test]
fn nested_panels_make_a_grid_that_fits_a_cell() {
    let _turn = turn();
    let [red, blue] = ["red", "blue"].map(|name| plot([0, 1], [0, 1]).color(name).linewidth(4));
    let grid = panels([panels([&red, &red]), panels([&blue, &blue])]);
    assert!(reach(&grid, RED)[1] < reach(&grid, [0, 0, 255])[0]);
    assert!(pixels(&panels([&red; 4])).shape()[1] <= 850);
}

#[test]
fn every_kind_of_series_shows_in_its_colour() {
    let _turn = turn();
    let v = linspace(-1, 1, 9);
    let (x, y) = meshgrid(&v, &v);
    let base = plot(&v, &v);
    let charts = [
        errorbar(&v, &v, 0.2).xerr(0.1),
        base.fill_between(&v, &v - 1, &v).alpha(1),
        contour(&v, &v, x.hypot(&y)).levels([0.5]),
        quiver(&x, &y, &y, -&x),
        base.axhline(0.5),
        base.axvline(0).linestyle("--"),
    ];
    for (index, chart) in charts.iter().enumerate() {
        let [top, bottom, left, right] = reach(&chart.color("red").linewidth(3), RED);
        assert!(bottom > top && right > left, "chart {index}");
    }
    assert!(base.text(0, 0, "peak").svg().contains("peak"));
    let shaded = scatter(&v, &v)
        .markersize(12)
        .color_by(&v)
        .cmap("gray")
        .clim(-1, 1);
    assert!(reach(&shaded, [0; 3])[2] < 200);
    assert!(
        plot([date("2024-01-01"), date("2024-06-01")], [1, 2])
            .dates_on_x()
            .svg()
            .contains("2024-03")
    );
    assert_has(&refusal(|| _ = base.color("\"/><script>")), &["color"]);
    assert_has(&refusal(|| _ = base.cmap("sunny")), &["viridis"]);
}

#[test]
fn an_animation_saves_each_frame() {
    let _turn = turn();
    let folder = tempfile::tempdir().unwrap();
    let film = animate((0..5).map(|step| imshow(eye(8).roll(step, 0)).size(300, 200))).fps(20);
    film.save(folder.path().join("film.gif")).unwrap();
    let mut decoder =
        gif::Decoder::new(std::fs::File::open(folder.path().join("film.gif")).unwrap()).unwrap();
    let delays: Vec<u16> =
        std::iter::from_fn(|| Some(decoder.read_next_frame().unwrap()?.delay)).collect();
    assert_eq!((delays, decoder.width()), (vec![5; 5], 300));
    assert!(film.save(folder.path().join("film.mp4")).is_err());
}
