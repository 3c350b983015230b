//! The kernels that are written out and not generated. Each file is compiled once for a dtype.

use super::module::Function;
use super::{Gpu, codegen, convolve, copy, index, sort};
use crate::core::dtype::DType;
use crate::core::lock;
use crate::core::primitive::{SortResult, Total};
use rustc_hash::FxHashMap;

/// One `.cu` file with its compile-time choices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Family {
    Scan(Total),
    Sort(SortResult),
    Scatter,
    Search,
    Mask,
    Copy,
    Convolve,
    Matmul,
    Reflect,
}

/// Each family's functions, in the order of its names.
pub(super) type Cache = FxHashMap<(Family, DType), &'static [Function]>;

impl Family {
    pub fn source(self, dtype: DType) -> String {
        let prelude = codegen::prelude([dtype]);
        let element = dtype.cuda_name();
        let settings = self.settings(dtype);
        format!("{prelude}typedef {element} T;\n{settings}\n{}", self.body())
    }

    fn settings(self, dtype: DType) -> String {
        match self {
            Self::Scan(Total::Sum) => "#define COMBINE plus\n#define UNIT 0".into(),
            Self::Scan(Total::Product) => "#define COMBINE times\n#define UNIT 1".into(),
            Self::Sort(result) => format!(
                "constexpr int POSITIONS = {}, EACH = {};",
                result == SortResult::Indices,
                sort::elements_each(dtype, result)
            ),
            Self::Mask => format!("constexpr int RUN = {};", index::RUN),
            Self::Copy => format!("constexpr int RUNS = {};", copy::RUNS),
            Self::Convolve => format!("constexpr int EACH = {};", convolve::results_each(dtype)),
            Self::Scatter | Self::Search | Self::Matmul | Self::Reflect => String::new(),
        }
    }

    fn body(self) -> &'static str {
        match self {
            Self::Scan(_) => include_str!("kernels/scan.cu"),
            Self::Sort(_) => include_str!("kernels/sort.cu"),
            Self::Scatter => include_str!("kernels/scatter.cu"),
            Self::Search => include_str!("kernels/search.cu"),
            Self::Mask => include_str!("kernels/mask.cu"),
            Self::Copy => include_str!("kernels/copy.cu"),
            Self::Convolve => include_str!("kernels/convolve.cu"),
            Self::Matmul => include_str!("kernels/matmul.cu"),
            Self::Reflect => include_str!("kernels/reflect.cu"),
        }
    }

    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Scan(_) => &["scan_lines", "scan_rows", "scan_tiles"],
            Self::Sort(_) => &["sort_short", "count_digits", "move_digits"],
            Self::Scatter => &["put", "add", "add_to_few"],
            Self::Search => &["search"],
            Self::Mask => &["count_true", "list_true"],
            Self::Copy => &["copy_each"],
            Self::Convolve => &["convolve_points", "convolve_spans"],
            Self::Matmul => &["matmul"],
            Self::Reflect => &["form_q"],
        }
    }
}

impl Gpu {
    /// One kernel of a family, for elements of `dtype`.
    pub(super) fn kernel(&self, family: Family, dtype: DType, name: &str) -> &'static Function {
        let known = lock(&self.families).get(&(family, dtype)).copied();
        let functions = known.unwrap_or_else(|| {
            let module = self.compile_own(&family.source(dtype));
            let functions = family.names().iter().map(|name| module.own_function(name));
            let functions = &*functions.collect::<Vec<_>>().leak();
            lock(&self.families).insert((family, dtype), functions);
            functions
        });
        let index = family.names().iter().position(|known| *known == name);
        &functions[index.expect("the family lists its kernels")]
    }

    /// The blocks for a kernel whose threads loop over `items`: enough to keep the card full.
    pub(super) fn looping_blocks(&self, items: usize, threads: usize) -> usize {
        const BLOCKS_PER_MULTIPROCESSOR: usize = 16;
        let most = BLOCKS_PER_MULTIPROCESSOR * self.info.multiprocessors as usize;
        items.div_ceil(threads).min(most)
    }
}
