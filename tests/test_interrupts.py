"""An interrupt stops its own cell's array work, and leaves nothing half done."""

import numpy as np

SPIN = 'println!("go"); loop { ones(1 << 22).exp().sum().item::<f64>(); }'


def test_a_guard_computes_whole_results_while_its_cell_unwinds(nb, tmp_path):
    nb.ok(f"""
        struct Guard(Array);
        impl Drop for Guard {{
            fn drop(&mut self) {{
                let a = &self.0;
                let results = [a.exp(), a.cumsum(0), (-a).sort(0), fft::ifft(fft::fft(a)).real()];
                stack(results, 0).save(r"{tmp_path}/saved.npy").unwrap();
            }}
        }}""")
    nb.interrupted(f"{{ let _guard = Guard(linspace(0, 1, 1 << 21)); {SPIN} }}")
    a = np.linspace(0, 1, 1 << 21)
    assert np.allclose(np.load(tmp_path / "saved.npy"), [np.exp(a), np.cumsum(a), np.sort(-a), a])


def test_a_write_is_done_whole_or_not_at_all(nb):
    nb.ok("let mut a = zeros(1 << 23); let everywhere = arange(1 << 23);")
    for write in ["a.add_slice(s![..], 1)", "a.scatter_add(&everywhere, 1)", "a.assign(s![..], &a + 1)"]:
        nb.interrupted(f'println!("go"); loop {{ {write}; }}')
        assert nb.value("(a.max() - a.min()).item::<f64>()") == "0.0"


def test_an_earlier_cells_thread_goes_on(nb):
    nb.ok("""
        use std::sync::{Arc, atomic::{AtomicBool, Ordering::Relaxed}};
        let stop = Arc::new(AtomicBool::new(false));
        let seen = Arc::clone(&stop);
        let worker = std::thread::spawn(move || {
            let mut is_right = true;
            while !seen.load(Relaxed) {
                is_right &= (ones(1 << 20) * 2.0).cumsum(0).max().item::<usize>() == 2 << 20;
            }
            is_right
        });""")
    nb.interrupted(SPIN)
    assert nb.value("stop.store(true, Relaxed); worker.join().ok()") == "Some(true)"


def test_the_cells_own_threads_stop_with_it(nb):
    nb.ok("let kept = 7;")
    nb.interrupted(f"std::thread::scope(|scope| {{ scope.spawn(|| {{ {SPIN} }}); }});")
    assert nb.value("kept") == "7"


def test_slow_work_on_a_card_stops_and_keeps_variables(gpu):
    gpu.ok("""%%cuda
        __global__ void wait(long long ticks) { for (long long end = clock64() + ticks; clock64() < end;); }""")
    gpu.ok("let kept = arange(3); let m = random::uniform((8192, 8192), F64);")
    for work in ["unsafe { wait.launch(1, 1, 200_000_000) }", "m.matmul(&m)", "linalg::inv(&m)"]:
        ran = gpu.interrupted(f'println!("go"); for _ in 0..100_000 {{ {work}; }}')
        assert "still running" not in ran.stderr
        assert gpu.value("kept.to_vec::<i32>()") == "[0, 1, 2]"
