//! What needs a GPU, or a great deal of memory.

use crate::turn;
use cuprite::prelude::*;
use std::io::Write;

#[expect(
    clippy::explicit_write,
    reason = "the test harness would capture and hide an eprintln"
)]
fn skip(test: &str, need: &str) {
    writeln!(std::io::stderr(), "SKIPPED {test}: it needs {need}").unwrap();
}

#[test]
fn both_back_ends_agree() {
    let _turn = turn();
    if !gpu_available() {
        return skip("both_back_ends_agree", "a GPU");
    }
    let on = |device| {
        with_device(device, || {
            random::seed(7);
            let x = random::uniform(3_000_001, F32);
            let y = random::normal(3_000_001, F64);
            let exact = [
                random::normal(999, F32),
                random::integers(0..10, 99),
                (&x * &y - &x).abs().sqrt() / &y,
                y.sort(0),
                y.argsort(0),
                x.clone(),
            ];
            let close = [
                (-&x * &x).exp() * y.sin(),
                x.sum(),
                y.std(),
                y.slice(s![..90_000])
                    .reshape((300, 300))
                    .matmul(eye(300) + 1),
            ];
            (
                exact.map(|array| array.to(Device::Cpu)),
                close.map(|array| array.to(Device::Cpu)),
            )
        })
    };
    let cpu = on(Device::Cpu);
    let gpu = on(Device::Gpu(0));
    for (i, (a, b)) in cpu.0.iter().zip(gpu.0).enumerate() {
        assert!(
            a.array_equal(&b) && a.to(Device::Gpu(0)).to(Device::Cpu).array_equal(a),
            "exact result {i}"
        );
    }
    for (i, (a, b)) in cpu.1.iter().zip(gpu.1).enumerate() {
        assert!(a.allclose_tol(b, 1e-6, 1e-9), "close result {i}");
    }
    let mixed = std::panic::catch_unwind(|| ones(3) + ones(3).to(Device::Cpu)).unwrap_err();
    assert!(
        mixed
            .downcast_ref::<String>()
            .unwrap()
            .contains("different devices")
    );
}

#[test]
fn more_than_two_to_the_32_elements() {
    let _turn = turn();
    let n = (1u64 << 32) + 5;
    if available_memory(default_device()) < 12 << 30 {
        return skip("more_than_two_to_the_32_elements", "12 GiB");
    }
    let mut a = full_dtype(n, 1, U8);
    a.assign(s![-2], 9);
    assert_eq!(
        (a.sum().item::<u64>(), a.argmax().item::<u64>()),
        (n + 8, n - 2)
    );
    assert_eq!((&a + 1).slice(s![-3..]).to_vec::<u8>(), [2, 10, 2]);
    assert_eq!(a.take([n - 2, 0], 0).to_vec::<u8>(), [9, 1]);
    drop(a);
    free_unused_memory();
}
