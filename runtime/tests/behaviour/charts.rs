use crate::turn;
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
