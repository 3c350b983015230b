use crate::{assert_has, refusal, turn};
use cuprite::prelude::*;
use std::io::Write;

fn read_with(bytes: impl AsRef<[u8]>, options: TableOptions) -> Result<Table, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    load_table_with(&file, options).map_err(|error| error.to_string())
}

fn read(bytes: impl AsRef<[u8]>) -> Table {
    read_with(bytes, TableOptions::new()).unwrap()
}

/// Each column, as `name=first|second`.
fn cells(table: &Table) -> String {
    let column = |name: &String| format!("{name}={}", table.text(name).join("|"));
    table
        .names()
        .iter()
        .map(column)
        .collect::<Vec<_>>()
        .join(" ")
}

const BIRDS: &str = "kind,mass,seen,ringed\ntern,1.5,2024-03-14,true\ngull,NA,2024-03-15,false\ntern,4000.25,2024-04-01,true\n";

#[test]
fn columns_have_their_kinds() {
    let _turn = turn();
    let t = read(BIRDS);
    assert_eq!(
        (
            t.len(),
            t["mass"].dtype(),
            t["ringed"].dtype(),
            t["mass"].device()
        ),
        (3, F64, Bool, default_device())
    );
    assert_eq!(t["seen"].to_vec::<f64>(), [19_796.0, 19_797.0, 19_814.0]);
    assert_eq!(
        (t.codes("kind").to_vec::<i64>(), t.levels("kind")),
        (vec![1, 0, 1], vec!["gull".into(), "tern".into()])
    );
    assert_eq!(t.matrix(["mass", "seen"]).shape(), [3, 2]);
    assert_has(&refusal(|| _ = &t["Mass"]), &["\"Mass\"", "mass"]);
    assert_has(&refusal(|| _ = &t["kind"]), &["text", "codes"]);
}

#[test]
fn a_file_reads_alike_however_it_is_saved() {
    let _turn = turn();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(BIRDS.as_bytes()).unwrap();
    let wide = format!("\u{feff}{}", BIRDS.replace(',', "\t"));
    let texts = [
        format!("\u{feff}{}\r\n", BIRDS.replace('\n', "\r\n")),
        BIRDS.replace('\n', "\r"),
        BIRDS.replace('\n', ",\n"),
        BIRDS.replace(',', "   "),
        BIRDS.replace(',', " | "),
        format!("Birds of the bay, 2024\n\n{BIRDS}\nSource: our own count\n"),
        format!("Birds,,,\n,,,\n{BIRDS},,,\n"),
        format!("sep=,\n{BIRDS}"),
        format!("# counted at dawn\n{BIRDS}"),
        "kind;mass;seen;ringed\ntern;1,5;14.03.2024;WAHR\ngull;;15.03.2024;FALSCH\ntern;4.000,25;01.04.2024;WAHR".into(),
        "\"kind\", \"mass\", \"seen\", \"ringed\"\n\"tern\", 1.5, 3/14/2024, TRUE\ngull, -, 3/15/2024, FALSE\ntern, \"4,000.25\", 4/1/2024, TRUE".into(),
    ];
    let others = [
        packed.finish().unwrap(),
        wide.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain(others) {
        assert_eq!(
            cells(&read(&bytes)),
            cells(&read(BIRDS)),
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn no_row_is_lost_or_misread() {
    let _turn = turn();
    let cases = [
        ("t,a,b\n1,-,-\n3,1.5,2\n", "t=1|3 a=|1.5 b=|2.0"),
        (",0,1\n0,1.5,2.5\n", "0=0 0.1=1.5 1=2.5"),
        ("level\n1.5\n\"\"\n3.5\n", "level=1.5||3.5"),
        ("1,2,\n3,4,\n", "0=1|3 1=2|4"),
        (
            "name,note\nAda,\"one, two\nthree \"\"x\"\"\"\n#1,none\n",
            "name=Ada|#1 note=one, two\nthree \"x\"|none",
        ),
        (
            "country,1990,2000\nPeru,1,2\n",
            "country=Peru 1990=1 2000=2",
        ),
        (
            "id\n12345678901234567890\n12345678901234567891\n",
            "id=12345678901234567890|12345678901234567891",
        ),
        (
            "price,share\n$1.50,10%\n$2.25,5%\n",
            "price=1.5|2.25 share=10.0|5.0",
        ),
        (
            "at\n2024-01-01T12:00:00+02:00\n2024-01-02 00:00\n",
            "at=2024-01-01 10:00:00|2024-01-02 00:00:00",
        ),
        ("a,b\n", "a= b="),
        (
            "gain,n\n1.5,3\n(2.25),4\n3.5-,\"1,200\"\n",
            "gain=1.5|-2.25|-3.5 n=3|4|1200",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(cells(&read(text)), expected, "{text}");
    }
}

#[test]
fn what_is_ambiguous_names_its_line_and_the_option_that_settles_it() {
    let _turn = turn();
    let new = TableOptions::new;
    let cases = [
        (
            "shop;sold\n1;4.300\n3;860\n",
            ["line 2", "decimal(',')"],
            new().decimal(','),
            "shop=1|3 sold=4300|860",
        ),
        (
            "day,n\n01/01/2024,1\n01/02/2024,2\n",
            ["line 3", "day_first(true)"],
            new().day_first(true),
            "day=2024-01-01|2024-02-01 n=1|2",
        ),
        (
            "a,b\n1,2\n3,4,5\n6,7\n",
            ["line 3", "skip([3])"],
            new().skip([3]),
            "a=1|6 b=2|7",
        ),
        (
            "a,b,c\n1,2,3\n4,5\n6,7,8\n",
            ["line 3", "short_rows()"],
            new().short_rows(),
            "a=1|4|6 b=2|5|7 c=3.0||8.0",
        ),
        (
            "a,b\n1,x\n2,\"y\n3,z\n",
            ["line 3", "quotation"],
            new().skip([3]),
            "a=1|3 b=x|z",
        ),
    ];
    for (text, parts, options, expected) in cases {
        assert_has(&read_with(text, new()).unwrap_err(), &parts);
        assert_eq!(cells(&read_with(text, options).unwrap()), expected);
    }
    let slipped = "x,y\n1,2\n2,3\n3,n.d.\n";
    assert_has(
        &refusal(|| _ = &read(slipped)["y"]),
        &["line 4", "missing([\"n.d.\"])"],
    );
    assert_eq!(
        read_with(slipped, new().missing(["n.d."])).unwrap()["y"]
            .nansum()
            .item::<f64>(),
        5.0
    );
    assert_eq!(
        cells(
            &read_with(
                b"zip,town\n01067,K\xf6ln\n",
                new().text(["zip"]).encoding("windows-1252")
            )
            .unwrap()
        ),
        "zip=01067 town=Köln"
    );
    for (bytes, cause) in [
        (&b""[..], "no rows"),
        (b"PK\x03\x04\0\0", "spreadsheet"),
        (b"PAR1\x15\0", "Parquet"),
        (b"\x1f\x8b\x08\0\0\0", "gzip"),
    ] {
        assert_has(&read_with(bytes, new()).unwrap_err(), &[cause]);
    }
}

#[test]
fn a_large_file_reads_alike_in_parts_and_whole() {
    let _turn = turn();
    let row = |i: usize| {
        let late = if i == 39_000 {
            String::new()
        } else {
            i.to_string()
        };
        format!(
            "{i},{late},{i}.5,\"a, {i}\",2024-01-{:02},{}\n",
            1 + i % 28,
            i.is_multiple_of(3)
        )
    };
    let rows: String = (0..40_000).map(row).collect();
    let text = format!("Our title\nn,late,x,name,day,is\n{rows}");
    let t = read(&text);
    assert!(t["n"].array_equal(arange(40_000)) && t["late"].isnan().sum().item::<i64>() == 1);
    let saved_otherwise = [
        read(format!("\u{feff}{}\u{1a}", text.replace('\n', "\r\n"))),
        read(format!("\u{feff}{}", text.replace(",\"", ", \""))),
        read(text.replace('\n', "\r")),
        read_with(&text, TableOptions::new().skip([1])).unwrap(),
    ];
    assert!(
        saved_otherwise
            .iter()
            .all(|other| cells(other) == cells(&t))
    );
    // A footer has the file read as a whole.
    assert!(cells(&t) == cells(&read(format!("{text}\nThe end\n"))));
    let broken = read(text.replace("\"a, ", "\"a\n"));
    assert!(broken.len() == 40_000 && broken["x"].array_equal(&t["x"]));
    let slipped = read(text.replace(",30000.5,", ",oops,"));
    assert_has(&refusal(|| _ = &slipped["x"]), &["line 30003"]);
    let long = read_with(text.replace(",30000.5,", ",1,2,"), TableOptions::new());
    assert_has(&long.unwrap_err(), &["line 30003"]);
}

#[test]
fn an_odd_row_deep_in_a_large_file_reads_as_in_a_small_one() {
    let _turn = turn();
    let usual = "7,2.5,reed bed,2024-02-29,true\n";
    let odd_rows = [
        "+8, 1e3 ,\"a, b\",2024-02-29T23:59:58,FALSE\r",
        "8,\"1,200.5\",\"say \"\"x\"\"\",,true,,",
        ",NA,5\" nail,2024-03-01 12:00,true",
        "8,-inf,\"two\nlines\",2024-03-01 23:59:60,true",
        "8,(2.5),\"a\"b,NaT,",
        "8,2.5x,a,2023-02-29,maybe",
        "007,1e300,a,2024-03-01,true",
        "8,-99,a,2024-03-01,true",
        "# 8,2.5,a,2024-03-01,true",
        ",,,,",
    ];
    for odd in odd_rows {
        for options in [TableOptions::new(), TableOptions::new().missing(["-99"])] {
            let [small, large] = [3, 20_000].map(|rows| {
                let around = usual.repeat(rows);
                let text = format!("n,x,name,day,is\n{around}{odd}\n{around}");
                let table = read_with(text, options.clone()).unwrap();
                (
                    table.len() - 2 * rows,
                    cells(&table.take([0, rows, table.len() - 1])),
                )
            });
            assert_eq!(large, small, "{odd}");
        }
    }
    let around = "1;860\n".repeat(100_000);
    let doubtful = read_with(
        format!("a;b\n1;\n{around}2;4.300\n{around}"),
        TableOptions::new(),
    );
    assert_has(&doubtful.unwrap_err(), &["line 100003", "decimal"]);
}

#[test]
fn rows_are_chosen_and_grouped() {
    let _turn = turn();
    let t = read(BIRDS);
    let spring = t.filter(t["seen"].lt(date("2024-04-01")) & t.is("kind", "tern"));
    assert_eq!(cells(&spring.select(["mass"])), "mass=1.5");
    assert_eq!(t.sort_by("mass").text("kind"), ["tern", "tern", "gull"]);
    assert_eq!(
        (
            t.drop_missing().len(),
            t.head(9).len(),
            t.take([-1]).text("mass")
        ),
        (2, 3, vec!["4000.25".into()])
    );
    let kinds = t.group_by("kind");
    assert_eq!(
        cells(&kinds.sum()),
        "kind=gull|tern mass=0.0|4001.75 ringed=0|2"
    );
    assert_eq!(
        cells(&kinds.mean()),
        "kind=gull|tern mass=|2000.875 ringed=0.0|1.0"
    );
    assert_eq!(
        cells(&t.group_by("mass").count()),
        "mass=1.5|4000.25| count=1|1|1"
    );
    assert!(
        kinds.std()["mass"]
            .slice(s![1])
            .allclose(3998.75 / 2f64.sqrt())
    );
    assert!(t.head(0).group_by("kind").mean().is_empty());
    assert_has(&refusal(|| _ = t.with_column("x", [1, 2])), &["3", "2"]);
}

#[test]
fn a_saved_table_loads_as_it_was() {
    let _turn = turn();
    let folder = tempfile::tempdir().unwrap();
    let t = read(BIRDS)
        .with_column("third", arange(3) / 3)
        .with_text("a, \"b\"", ["x;y", "=1\t2", "é\nz"]);
    for name in ["t.csv", "t.tsv", "t.csv.gz"] {
        t.save(folder.path().join(name)).unwrap();
        assert_eq!(
            cells(&load_table(folder.path().join(name)).unwrap()),
            cells(&t)
        );
    }
    assert!(t.save(folder.path().join("t.xlsx")).is_err());
}
