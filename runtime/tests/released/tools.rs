//! The released charts, kernels, files, devices and timing.

use cuprite::prelude::*;

pub fn run() -> crate::Outcome {
    charts()?;
    kernels()?;
    devices();
    scheduling();
    files()?;
    memory();
    timing();
    activity();
    dtypes();
    output();
    Ok(())
}

fn charts() -> crate::Outcome {
    let t = linspace(0, 6.3, 100);
    plot(&t, t.sin()).show();
    scatter(random::normal(100, F32), random::normal(100, F32)).show();
    hist(random::normal(1000, F32), 20).show();
    bar(["CPU", "GPU"], [12.0, 0.4]).show();
    imshow(eye(8)).show();
    panels([plot(&t, t.sin()), plot(&t, t.cos())]).show();
    plot(&t, t.sin()).line(&t, t.cos()).show();
    plot(&t, t.sin()).points([0.0, 3.0], [0.0, 0.1]).show();
    let x = random::normal(1000, F32);
    hist(&x, 20).hist(&x + 2, 20).show();
    assert!(plot(&t, t.sin()).label("sine").svg().contains("sine"));
    plot([1, 2, 3], [1, 4, 9]).markers().show();
    imshow(eye(8)).cmap("gray").show();
    imshow(eye(8)).clim(-1, 1).show();
    assert!(plot(&t, t.sin()).title("A wave").svg().contains("A wave"));
    plot(&t, t.sin()).xlabel("time (s)").show();
    plot(&t, t.sin()).ylabel("height (m)").show();
    plot(&t, t.sin()).xlim(0, 3).show();
    plot(&t, t.sin()).ylim(-2, 2).show();
    plot([1, 10, 100], [1, 2, 3]).log_x().show();
    plot(&t, t.exp()).log_y().show();
    bar(["sum", "sort"], [0.0001, 0.003]).seconds_on_y().show();
    plot(&t, t.sin()).size(400, 300).show();
    assert!(plot(&t, t.sin()).svg().starts_with("<svg"));
    plot(&t, t.sin()).save("wave.png")?;
    Ok(())
}

fn kernels() -> crate::Outcome {
    let source = "__global__ void fill(int* x) { x[threadIdx.x] = 7; }";
    let fill = Kernel::compile(source, "fill")?;
    assert!(format!("{fill:?}").starts_with("Kernel fill(int* x)"));
    let source = "__global__ void up(int* x) { ++*x; } __global__ void down(int* x) { --*x; }";
    let down = Kernel::compile(source, "up")?.sibling("down");
    let mut x = array([5]);
    unsafe { down.launch(1, 1, &mut x) };
    assert_eq!(x.item::<i32>(), 4);
    let source = "template <int N> __global__ void fill(int* x) { *x = N; }";
    let fill = Kernel::compile(source, "fill")?;
    let mut x = array([0]);
    unsafe { fill.template("42").launch(1, 1, &mut x) };
    assert_eq!(x.item::<i32>(), 42);
    let source = "__global__ void copy(int* x) { extern __shared__ int s[]; *s = *x; }";
    let copy = Kernel::compile(source, "copy")?;
    unsafe { copy.shared(4).launch(1, 1, array([5])) };
    let source = "__constant__ int by; __global__ void bump(int* x) { *x += by; }";
    let bump = Kernel::compile(source, "bump")?;
    bump.set_constant("by", 10);
    let mut x = array([5]);
    unsafe { bump.launch(1, 1, &mut x) };
    assert_eq!(x.item::<i32>(), 15);
    let mut v = array([1.0, 4.0, 9.0]);
    let source = "__global__ void scale(double* x, double by) { x[threadIdx.x] *= by; }";
    let scale = Kernel::compile(source, "scale")?;
    unsafe { scale.launch(1, 3, (&mut v, 10)) };
    assert_eq!(v.to_vec::<f64>(), [10.0, 40.0, 90.0]);
    Ok(())
}

fn devices() {
    assert_eq!(zeros(3).device(), default_device());
    let host = with_device(Device::Cpu, || zeros(3));
    assert_eq!(host.device(), Device::Cpu);
    let n = if gpu_available() {
        100_000_000
    } else {
        1_000_000
    };
    assert_eq!(ones(n).len(), n);
    let start = std::time::Instant::now();
    ones(1000).exp().eval();
    synchronize();
    println!("{:?}", start.elapsed());
    assert!(Device::Cpu.name().starts_with("CPU"));
}

fn scheduling() {
    let v = array([1.0, 4.0, 9.0]);
    assert!((v.exp() + 1).explain().contains("exp(v0)"));
    set_fusion(false);
    assert_eq!(timeit(|| v.exp() + 1).launches, 2.0);
    set_fusion(true);
    let y = ones(1000).exp();
    eval_pending();
    assert!(y.explain().contains("was computed"));
}

fn files() -> crate::Outcome {
    let v = array([1.0, 4.0, 9.0]);
    let m = array([[1, 2, 3], [4, 5, 6]]);
    v.save("v.npy")?;
    assert!(load("v.npy")?.array_equal(&v));
    std::fs::write("run.csv", "time,height\n0,1.5\n1,2.5\n")?;
    assert_eq!(load_csv("run.csv")?.to_vec::<f64>(), [0.0, 1.5, 1.0, 2.5]);
    std::fs::write("run.csv", "1,250;2,5\n")?;
    assert_eq!(
        load_csv_with("run.csv", ';', ',')?.to_vec::<f64>(),
        [1.25, 2.5]
    );
    m.save("m.csv")?;
    assert_eq!(std::fs::read_to_string("m.csv")?, "1,2,3\n4,5,6\n");
    savez("run.npz", [("v", &v)])?;
    assert!(load_npz("run.npz")?["v"].array_equal(&v));
    savez("run.npz", [("x", arange(3)), ("y", ones(3))])?;
    savez_compressed("run.npz", [("field", zeros((100, 100)))])?;
    zeros((4, 6, 3)).astype(U8).save("black.png")?;
    assert_eq!(load_image("black.png")?.shape(), [4, 6, 3]);
    Ok(())
}

fn memory() {
    drop(ones(1000).copy());
    free_unused_memory();
    assert_eq!(memory_usage(default_device()).pooled, 0);
    let x = ones(1000).copy();
    assert!(memory_usage(x.device()).live >= 8000);
    reset_peak_memory();
    drop(ones(1000).copy());
    assert!(memory_usage(default_device()).peak >= 8000);
    let longest = available_memory(default_device()) / F32.itemsize();
    println!("there is room for {longest} floats");
}

fn timing() {
    let v = array([1.0, 4.0, 9.0]);
    let sums = compare([1000], |n| move || ones(n).sum());
    sums.title("Sums").show();
    let sums = compare([1000], |n| move || ones(n).sum());
    sums.chart().points([1000], [1e-6]).label("goal").show();
    let result = compare([100], |n| move || ones(n).exp());
    assert!(result.cpu[0].is_some());
    let timing = timeit_with(10, 3, || ones(1000).exp());
    assert_eq!((timing.loops, timing.runs), (10, 3));
    let x = ones(100_000);
    println!("{:.1} GB/s", timeit(|| &x + 1).gb_per_second());
    assert_eq!(timeit(|| v.exp()).launches, 1.0);
    let recorded = profile(|| v.exp().sum());
    assert_eq!(recorded.rows[0].name, "exp, sum");
    profile(|| ones(1000).cumsum(0)).timeline().show();
}

fn activity() {
    let v = array([1.0, 4.0, 9.0]);
    let before = counters();
    (v.exp() + 1).eval();
    assert_eq!((counters() - before).launches, 1);
}

fn dtypes() {
    assert_eq!(F32.itemsize(), 4);
    assert_eq!(I32.promote(F32), F64);
}

fn output() {
    let v = array([1.0, 4.0, 9.0]);
    for finding in gpuinfo().findings {
        println!("{}: {}", finding.code, finding.fix);
    }
    for power in 1..=2 {
        v.pow(power).show();
    }
    timeit(|| ones(1000).sum()).show();
    plot([1, 2, 3], [1, 4, 9]).show();
    compare([1000], |n| move || ones(n).sum()).show();
    profile(|| ones(1000).sum()).show();
}
