//! Launches the kernels that are not generated: scans, sorts, scatters, searches, masks and products.

use super::module::{Function, Launch};
use super::{Gpu, check, codegen};
use crate::backend::{Convolve, Mask, Matmul, Scan, Scatter, Search, Sort};
use crate::memory::Buffer;
use crate::{DType, lock};
use cudarc::driver::sys;
use rustc_hash::FxHashMap;

/// One `.cu` file with its compile-time choices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Family {
    Scan { multiply: bool },
    Sort { positions: bool },
    Scatter,
    Search,
    Mask,
    Convolve,
    Matmul,
}

pub(super) type Cache = FxHashMap<(Family, DType), &'static [Function]>;

impl Family {
    pub fn source(self, dtype: DType) -> String {
        let (settings, body) = match self {
            Self::Scan { multiply } => (
                format!(
                    "#define COMBINE {}\n#define UNIT {}",
                    if multiply { "times" } else { "plus" },
                    u8::from(multiply)
                ),
                include_str!("scan.cu"),
            ),
            Self::Sort { positions } => (
                format!(
                    "constexpr int POSITIONS = {positions}, EACH = {};",
                    sort_tile(dtype, positions) / 512
                ),
                include_str!("sort.cu"),
            ),
            Self::Scatter => (String::new(), include_str!("scatter.cu")),
            Self::Search => (String::new(), include_str!("search.cu")),
            Self::Mask => (
                format!("constexpr int RUN = {};", Mask::RUN),
                include_str!("mask.cu"),
            ),
            Self::Convolve => (
                format!("constexpr int EACH = {};", convolve_span(dtype) / 128),
                include_str!("convolve.cu"),
            ),
            Self::Matmul => (String::new(), include_str!("matmul.cu")),
        };
        format!(
            "{}typedef {} T;\n{settings}\n{body}",
            codegen::prelude([dtype].into_iter()),
            dtype.c_name()
        )
    }

    fn kernels(self) -> &'static [&'static str] {
        match self {
            Self::Scan { .. } => &["scan_lines", "scan_rows", "scan_tiles"],
            Self::Sort { .. } => &["sort_short", "count_digits", "move_digits"],
            Self::Scatter => &["put", "add", "add_to_few"],
            Self::Search => &["search"],
            Self::Mask => &["count_true", "list_true"],
            Self::Convolve => &["convolve_points", "convolve_spans"],
            Self::Matmul => &["matmul"],
        }
    }
}

/// The elements that fill 32 KiB of shared memory.
fn sort_tile(dtype: DType, positions: bool) -> usize {
    if positions || dtype.itemsize() == 8 {
        4096
    } else {
        8192
    }
}

/// The results that a block of 128 threads makes. An odd number each keeps the threads in different banks.
fn convolve_span(dtype: DType) -> usize {
    128 * if dtype.itemsize() <= 4 { 15 } else { 7 }
}

impl Gpu {
    /// Launches a family's kernel. `fields` are its `Args`, made from a job whose buffers are alive.
    fn run(&self, family: Family, dtype: DType, kernel: &str, launch: Launch, fields: &[usize]) {
        let functions = *lock(&self.kernels)
            .entry((family, dtype))
            .or_insert_with(|| {
                let module = self.compile_own(&family.source(dtype));
                family
                    .kernels()
                    .iter()
                    .map(|name| module.function(name))
                    .collect::<Vec<_>>()
                    .leak()
            });
        let index = family
            .kernels()
            .iter()
            .position(|name| *name == kernel)
            .expect("the family lists its kernels");
        // SAFETY: the callers below pass each kernel's fields in order.
        unsafe { self.launch_own(&functions[index], launch, fields) }
    }

    pub fn scan(&self, job: &Scan) {
        let (family, [outer, length, inner], itemsize) = (
            Family::Scan {
                multiply: job.multiply,
            },
            job.shape,
            job.dtype.itemsize(),
        );
        let (lines, cost) = (outer * inner, 2 * outer * length * inner * itemsize);
        if inner > 1 {
            return self.run(
                family,
                job.dtype,
                "scan_lines",
                Launch::new(lines.div_ceil(64), 64, cost),
                &[job.input, job.output, lines, length, inner, 0, 0],
            );
        }
        if length <= 2048 {
            let team = length.next_power_of_two().min(32);
            let launch = Launch::new((lines * team).div_ceil(256), 256, cost);
            return self.run(
                family,
                job.dtype,
                "scan_rows",
                launch,
                &[job.input, job.output, lines, length, 1, team, 0],
            );
        }
        let tiles = (length * itemsize).div_ceil(32 << 10);
        let state_bytes = lines * tiles * itemsize * 2;
        let states = Buffer::new(self.device(), state_bytes);
        // SAFETY: the buffer has that many bytes.
        check(
            unsafe { sys::cuMemsetD8Async(states.address as u64, 0, state_bytes, self.bind()) },
            "clearing memory",
        );
        self.run(
            family,
            job.dtype,
            "scan_tiles",
            Launch::new(lines * tiles, 256, cost),
            &[
                job.input,
                job.output,
                lines,
                length,
                1,
                tiles,
                states.address,
            ],
        );
    }

    pub fn sort(&self, job: &Sort) {
        let Sort {
            dtype,
            positions,
            rows,
            length,
            ..
        } = *job;
        let (family, bytes) = (Family::Sort { positions }, rows * length * dtype.itemsize());
        if length <= Sort::SHORT {
            let padded = length.next_power_of_two();
            let fields = [
                job.input, job.output, 0, job.output, 0, rows, length, padded, 0, 0,
            ];
            return self.run(
                family,
                dtype,
                "sort_short",
                Launch::new(rows.div_ceil(Sort::SHORT / padded), 512, 16 * bytes),
                &fields,
            );
        }
        let tiles = length.div_ceil(sort_tile(dtype, positions));
        let scratch = |bytes: usize| Buffer::new(self.device(), bytes);
        let (counts, spare) = (scratch(rows * tiles * 256 * 8), scratch(bytes));
        let extra = positions.then(|| (scratch(bytes), scratch(rows * length * 8)));
        // Passes alternate between two places, so that the last one writes the first of each pair.
        let (values, origins) = match &extra {
            Some((values, origins)) => (
                [values.address, spare.address],
                [job.output, origins.address],
            ),
            None => ([job.output, spare.address], [0, 0]),
        };
        let (least, passes) = job
            .bounds
            .map_or((0, dtype.itemsize()), |[least, greatest]| {
                // A signed integer's key is its distance from the least of its type.
                let bias = if matches!(dtype, DType::I32 | DType::I64) {
                    1 << (8 * dtype.itemsize() - 1)
                } else {
                    0
                };
                (
                    (least + bias) as usize,
                    (greatest - least).max(1).ilog2() as usize / 8 + 1,
                )
            });
        let mut from = (job.input, 0);
        for pass in 0..passes {
            let to = (
                values[(passes - 1 - pass) % 2],
                origins[(passes - 1 - pass) % 2],
            );
            let fields = [
                from.0,
                to.0,
                from.1,
                to.1,
                counts.address,
                rows,
                length,
                tiles,
                8 * pass,
                least,
            ];
            self.run(
                family,
                dtype,
                "count_digits",
                Launch::new(rows * tiles, 512, bytes),
                &fields,
            );
            self.scan(&Scan {
                dtype: DType::I64,
                multiply: false,
                input: counts.address,
                output: counts.address,
                shape: [1, rows * tiles * 256, 1],
            });
            self.run(
                family,
                dtype,
                "move_digits",
                Launch::new(rows * tiles, 512, 4 * bytes),
                &fields,
            );
            from = to;
        }
    }

    pub fn scatter(&self, job: &Scatter) {
        let mut launch = Launch::new(
            job.count
                .div_ceil(256)
                .min(16 * self.info.multiprocessors as usize),
            256,
            32 * job.count,
        );
        let target_bytes = job.target_size * job.dtype.itemsize();
        let has_few_bins = job.add
            && job.dtype.itemsize() >= 4
            && target_bytes <= 32 << 10
            && job.count >= 256 * job.target_size;
        launch.shared = if has_few_bins { target_bytes } else { 0 };
        let kernel = if has_few_bins {
            "add_to_few"
        } else if job.add {
            "add"
        } else {
            "put"
        };
        self.run(
            Family::Scatter,
            job.dtype,
            kernel,
            launch,
            &[
                job.target,
                job.target_size,
                job.positions,
                job.values,
                (!job.one_value).into(),
                job.count,
            ],
        );
    }

    pub fn search(&self, job: &Search) {
        let fields = [
            job.table,
            job.table_size,
            job.values,
            job.output,
            job.count,
            job.after_equals.into(),
        ];
        let blocks = job
            .count
            .div_ceil(512)
            .min(16 * self.info.multiprocessors as usize);
        self.run(
            Family::Search,
            job.dtype,
            "search",
            Launch::new(blocks, 512, 64 * job.count),
            &fields,
        );
    }

    pub fn mask(&self, job: &Mask) {
        let kernel = if job.positions.is_some() {
            "list_true"
        } else {
            "count_true"
        };
        let launch = Launch::new(job.size.div_ceil(8 * Mask::RUN), 256, 4 * job.size);
        self.run(
            Family::Mask,
            DType::Bool,
            kernel,
            launch,
            &[job.mask, job.size, job.counts, job.positions.unwrap_or(0)],
        );
    }

    pub fn convolve(&self, job: &Convolve) {
        let matrices = [job.image, job.filter, job.output]
            .map(|(address, [rows, columns])| [address, rows, columns]);
        let ([rows, columns], span) = (job.output.1, convolve_span(job.dtype));
        let cost = (rows * columns).saturating_mul(job.filter.1[0] * job.filter.1[1]);
        let (kernel, launch) = match columns >= span / 4 {
            true => (
                "convolve_spans",
                Launch::new(rows * columns.div_ceil(span), 128, cost),
            ),
            false => (
                "convolve_points",
                Launch::new((rows * columns).div_ceil(256), 256, cost),
            ),
        };
        self.run(
            Family::Convolve,
            job.dtype,
            kernel,
            launch,
            &[matrices.as_flattened(), &job.offset].concat(),
        );
    }

    pub fn matmul(&self, job: &Matmul) {
        let [m, k, n] = job.sizes;
        let work = (job.batch * m * n).saturating_mul(k);
        if self.blas_matmul(job) {
            return self.pace(work / 16 * (job.dtype.itemsize() / 4).pow(2));
        }
        let fields = [
            &[job.a.0][..],
            &job.a.1,
            &[job.b.0],
            &job.b.1,
            &[job.output],
            &job.sizes,
        ]
        .concat();
        self.run(
            Family::Matmul,
            job.dtype,
            "matmul",
            Launch::new(job.batch * m.div_ceil(32) * n.div_ceil(32), 256, work),
            &fields,
        );
    }
}
