use crate::oracle::{numpy, path};
use crate::sample;
use cuprite::prelude::*;

#[test]
fn numpys_files_load() {
    let a = sample((3, 4, 2), I32, 1);
    for dtype in [
        "?", "i1", ">i2", "<u2", ">i4", ">u8", "f2", ">f4", ">f8", ">c8", ">c16",
    ] {
        let loaded = numpy(
            &[("a", &a)],
            &format!("np.asfortranarray(abs(a).astype('{dtype}'))"),
        )
        .unwrap();
        assert!(
            loaded.array_equal(if dtype == "?" { a.ne(0) } else { a.abs() }),
            "{dtype}"
        );
    }
    assert!(
        numpy(
            &[("a", &a)],
            "np.savez_compressed('theirs.npz', x=a, y=1.5) or 0"
        )
        .is_ok()
    );
    let archive = load_npz(path("theirs.npz")).unwrap();
    assert!(archive["x"].array_equal(&a) && archive["y"].item::<f64>() == 1.5);

    savez_compressed(path("ours.npz"), [("é", a.t())]).unwrap();
    a.flip(0).save(path("ours.npy")).unwrap();
    (a.slice(s![0]) / 3).save(path("ours.csv")).unwrap();
    same!(a; a.t() => "np.load('ours.npz')['é']"; a.flip(0) => "np.load('ours.npy')"; a.slice(s![0]) / 3 => "np.loadtxt('ours.csv', delimiter=',')";);
}

#[test]
fn other_writers_headers_and_archives_load() {
    for (dtype, shape) in [("<f8", "(3L,)"), ("=f8", "(3,)"), ("f8", "(3,)")] {
        let header =
            format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}, }}\n");
        let values = [1f64, 2.0, 3.0].map(f64::to_le_bytes).concat();
        let bytes = [
            b"\x93NUMPY\x01\x00",
            &[header.len() as u8, 0][..],
            header.as_bytes(),
            &values,
        ]
        .concat();
        std::fs::write(path("other.npy"), bytes).unwrap();
        assert_eq!(
            load(path("other.npy")).unwrap().to_vec::<f64>(),
            [1.0, 2.0, 3.0]
        );
    }
    _ = numpy(
        &[],
        "np.savez('mixed.npz', names=['a'], x=[4], anything=[{}]) or 0",
    )
    .unwrap();
    let archive = load_npz(path("mixed.npz")).unwrap();
    assert!(archive.len() == 1 && archive["x"].item::<i64>() == 4);
}

#[test]
fn damaged_files_are_refused() {
    arange(100).save(path("good.npy")).unwrap();
    let good = std::fs::read(path("good.npy")).unwrap();
    let with = |old: &str, new: &str| {
        [
            &good[..10],
            String::from_utf8_lossy(&good[10..128])
                .replacen(old, new, 1)
                .as_bytes()
                .get(..117)
                .unwrap(),
            &good[127..],
        ]
        .concat()
    };
    let cases = [
        (good[..500].to_vec(), "cut"),
        (good[..40].to_vec(), "cut"),
        (
            with("100,", "9000000000000,"),
            "promises shape [9000000000000]",
        ),
        (with("100,", "99999999999, 99999999999,"), "promises more"),
        (with("<i8", "|O"), "object array"),
        (with("<i8", "<U8"), "not a number"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "limit"),
        (b"1,2\n".to_vec(), "load_csv"),
    ];
    for (bytes, expected) in cases {
        std::fs::write(path("bad.npy"), bytes).unwrap();
        let message = load(path("bad.npy")).unwrap_err().to_string();
        assert!(
            message.contains(expected) && message.contains("bad.npy"),
            "{message}"
        );
    }
}

#[test]
fn a_failed_save_leaves_the_old_file() {
    eye(2).save(path("kept.csv")).unwrap();
    assert!(ones((2, 2, 2)).save(path("kept.csv")).is_err());
    assert!(load_csv(path("kept.csv")).unwrap().array_equal(eye(2)));
    assert!(std::fs::read_dir(path("")).unwrap().all(|entry| {
        !entry
            .unwrap()
            .file_name()
            .to_string_lossy()
            .starts_with(".cuprite")
    }));
}

fn table(bytes: impl AsRef<[u8]>) -> Result<String, String> {
    std::fs::write(path("table.csv"), bytes).unwrap();
    load_csv(path("table.csv"))
        .map(|table| format!("{:?} {:?}", table.shape(), table.to_vec::<f64>()))
        .map_err(|error| error.to_string())
}

#[test]
fn tables_load_as_people_save_them() {
    let utf16: Vec<u8> = "\u{feff}a\tb\r\n1.5\t-2\r\n3\t4000\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let alike: [&[u8]; 14] = [
        b"1.5,-2\n3,4000",
        b"\xef\xbb\xbf1.5,-2\r\n3,4e3\r\n\r\n",
        b"Run of 3 May, 2024\n# note\n\nt,temp \xb0C\n1.5, -2\n,\n3, 4000\n",
        b"\xca\xb1\xbc\xe4;x\n1,5;-2\n3;4.000,0\n",
        b"sep=;\n\"1,5\";\"-2\"\n3;4 000\n",
        b"  1.5   -2\n\t3 4000 # last\n",
        b"1,5 -2\n3 4000\n",
        b"a,b,\r1.5,-2,\r3,\"4,000.0\",\r",
        b"a\tb\n1,5\t\xe2\x88\x922\n3\t4000\n",
        b"year,2020\n1.5,-2\n3,4D3\n",
        &utf16,
        &utf16[2..],
        b"1,5;-2\n3;4\xa0000\n",
        "１．５,－２\n3,4000".as_bytes(),
    ];
    for bytes in alike {
        assert_eq!(
            table(bytes).as_deref(),
            Ok("[2, 2] [1.5, -2.0, 3.0, 4000.0]"),
            "{}",
            String::from_utf8_lossy(bytes)
        );
    }
    assert_eq!(
        table("a,b\n,1\n2,NA\n").unwrap(),
        "[2, 2] [NaN, 1.0, 2.0, NaN]"
    );
    assert_eq!(
        table(",0,1\n0,1.5,2.5\n").unwrap(),
        "[1, 3] [0.0, 1.5, 2.5]"
    );
    assert_eq!(
        table("level\n1.5\n\"\"\n3.5\n").unwrap(),
        "[3, 1] [1.5, NaN, 3.5]"
    );
    assert_eq!(
        table("1,2,\n3,4,\n").unwrap(),
        "[2, 2] [1.0, 2.0, 3.0, 4.0]"
    );
    assert_eq!(table("x\n1,5\n2\n").unwrap(), "[2, 1] [1.5, 2.0]");
    assert_eq!(table("1,5\n2,7\n").unwrap(), "[2, 2] [1.0, 5.0, 2.0, 7.0]");
}

#[test]
fn a_bad_table_names_its_line() {
    let cases = [
        ("a,b\n1,2\n\n3,oops\n", "line 4, column 2: \"oops\""),
        ("1,x\n3,4\n", "line 1, column 2"),
        ("a,b\n#DIV/0!,2\n3,4\n", "line 2, column 1: \"#DIV/0!\""),
        ("1,2\n3\n", "line 2 has 1 cells"),
        ("name,age\nAda,36\n", "line 2, column 1"),
        ("1\t1,234\n", "decimals or thousands"),
        ("x\n1,5\n2,5\n", "two columns or a decimal comma"),
        ("1.5;2,5\n", "line 1, column 2"),
        ("1,2\n3,4\0\0\0\x005\n", "line 2 holds zero bytes"),
        ("", "no rows"),
        ("t,a,b\n1,-,-\n3,1.5,2\n", "line 2"),
        ("shop;sold\n1;4.300\n3;860\n", "decimals or thousands"),
    ];
    for (text, expected) in cases {
        let message = table(text).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
    std::fs::write(path("table.csv"), "1\t1,234\n").unwrap();
    assert_eq!(
        load_csv_with(path("table.csv"), '\t', '.')
            .unwrap()
            .to_vec::<f64>(),
        [1.0, 1234.0]
    );
}

#[test]
fn pictures_load() {
    for shape in [&[5, 7][..], &[5, 7, 3], &[5, 7, 4]] {
        let pixels = sample(shape, U8, 1);
        pixels.save(path("picture.png")).unwrap();
        assert!(load(path("picture.png")).unwrap().array_equal(&pixels));
    }
    full((16, 8, 3), 200)
        .astype(U8)
        .save(path("picture.jpg"))
        .unwrap();
    let photo = load_image(path("picture.jpg")).unwrap();
    assert!(photo.shape() == [16, 8, 3] && photo.allclose_tol(200, 0.0, 2.0));

    (sample((64, 64, 3), U8, 1) * 6)
        .save(path("cut.jpg"))
        .unwrap();
    let whole = std::fs::read(path("cut.jpg")).unwrap();
    std::fs::write(path("cut.jpg"), &whole[..whole.len() / 2]).unwrap();
    assert!(
        load(path("cut.jpg"))
            .unwrap_err()
            .to_string()
            .contains("cut")
    );
}
