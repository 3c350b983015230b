//! Takes the host's part out of a whole program, so that NVRTC can compile its kernels.
//!
//! What is marked for the device stays, with all that it names, directly or not. A name may mislead,
//! as when a kernel's local variable has that of a host function, so the compiler has the last word.

use super::declared::Declared;
use super::items::{Item, ItemKind, items};
use super::launches::{self, Launch};
use super::tokens::{self, Kind, Token};
use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};

const DEVICE_MARKS: [&str; 5] = [
    "__global__",
    "__device__",
    "__constant__",
    "__shared__",
    "__managed__",
];

pub(super) struct Split {
    pub device_code: String,
    pub note: Option<String>,
    pub unmarked: Vec<Unmarked>,
}

/// A declaration or method that stays, though it is not marked for the device. If NVRTC refuses
/// it, it is host code after all.
#[derive(Debug, PartialEq)]
pub(super) struct Unmarked {
    pub names: Vec<String>,
    pub lines: RangeInclusive<usize>,
    pub ranges: Vec<Range<usize>>,
}

pub(super) fn split(source: &str, kernels: &[Declared]) -> Split {
    let items = items(&tokens::tokens(source));
    let marks = device_marks(&items);
    let is_marked = |item: &Item| mentions(item).any(|name| marks.contains(name));

    let functions = items.iter().filter(|item| item.kind == ItemKind::Function);
    let launches: Vec<Launch> = functions
        .filter(|item| !is_marked(item))
        .flat_map(|item| launches::find(&item.tokens))
        .collect();
    let is_program = !launches.is_empty() || items.iter().any(|item| item.names == ["main"]);

    // Outside a program a type may serve only as an argument of `.template(..)`.
    let stays = |item: &Item| match item.kind {
        _ if item.names.is_empty() || is_marked(item) => true,
        ItemKind::Function => item.names == ["operator"] && !is_program,
        ItemKind::Macro => false,
        ItemKind::Other => !is_program,
    };
    let in_templates = launches.iter().flat_map(Launch::template_names);
    let mut skipped = unreached(&items, &stays, in_templates.collect());
    skipped.retain(|item| item.kind != ItemKind::Macro);

    let is_skipped = |item: &Item| skipped.iter().any(|other| std::ptr::eq(*other, item));
    let mut unmarked = Vec::new();
    for item in items.iter().filter(|item| !is_skipped(item)) {
        let methods = item.methods();
        for part in methods.iter().chain([item]) {
            if part.kind != ItemKind::Macro && !part.names.is_empty() && !is_marked(part) {
                unmarked.push(Unmarked::new(part));
            }
        }
    }
    Split {
        device_code: tokens::blank(source, skipped.iter().flat_map(|item| ranges(item))),
        note: note(&skipped, &launches, kernels),
        unmarked,
    }
}

impl Unmarked {
    fn new(item: &Item) -> Self {
        let last = &item.tokens[item.tokens.len() - 1];
        Self {
            names: item.names.iter().map(|&name| name.into()).collect(),
            lines: item.tokens[0].line..=last.line,
            ranges: ranges(item),
        }
    }
}

fn ranges(item: &Item) -> Vec<Range<usize>> {
    let tokens = item.tokens.iter().filter(is_part_of_item);
    tokens.map(Token::range).collect()
}

/// CUDA's own marks, and the macros that stand for them.
fn device_marks<'a>(items: &[Item<'a>]) -> HashSet<&'a str> {
    let mut marks = HashSet::from(DEVICE_MARKS);
    for item in items.iter().filter(|item| item.kind == ItemKind::Macro) {
        if mentions(item).any(|name| marks.contains(name)) {
            marks.extend(&item.names);
        }
    }
    marks
}

fn mentions<'a>(item: &Item<'a>) -> impl Iterator<Item = &'a str> {
    let code = item
        .tokens
        .iter()
        .filter(|token| token.kind != Kind::Literal);
    code.flat_map(|token| tokens::words(token.text))
}

/// The items that neither stay nor are named from one that does.
fn unreached<'a, 'b>(
    items: &'b [Item<'a>],
    stays: &dyn Fn(&Item) -> bool,
    mut named: HashSet<&'a str>,
) -> Vec<&'b Item<'a>> {
    let (mut reached, mut rest): (Vec<&Item>, Vec<&Item>) =
        items.iter().partition(|item| stays(item));
    while !reached.is_empty() {
        for item in reached {
            // A host function may overload a kernel or an operator of the device.
            let is_own = |name: &&str| item.kind == ItemKind::Function && item.names == [*name];
            named.extend(mentions(item).filter(|name| !is_own(name) && *name != "operator"));
        }
        let is_named = |item: &&Item| item.names.iter().any(|name| named.contains(name));
        (reached, rest) = rest.into_iter().partition(is_named);
    }
    rest
}

/// An `#if` or a `#define` within a function may matter outside it.
fn is_part_of_item(token: &&Token) -> bool {
    token.directive().is_none_or(|(name, _)| name == "pragma")
}

fn note(skipped: &[&Item], launches: &[Launch], kernels: &[Declared]) -> Option<String> {
    let mut names: Vec<&str> = Vec::new();
    let has_body = |item: &Item| item.tokens.last().is_some_and(|last| last.text == "}");
    for item in skipped.iter().filter(|item| has_body(item)) {
        if !names.contains(&item.names[0]) {
            names.push(item.names[0]);
        }
    }
    if names.is_empty() {
        return None;
    }
    let mut note = format!(
        "Host code is skipped: {}. Arrays take the place of cudaMalloc and cudaMemcpy.",
        names.join(", ")
    );
    if !launches.is_empty() {
        note += "\nIn a Rust cell, with your own arrays and numbers for these names:";
    }
    for launch in launches {
        note += &format!("\n    {}  // line {}", launch.in_rust(kernels), launch.line);
    }
    Some(note)
}

#[cfg(test)]
mod tests {
    use super::super::Program;

    const PROGRAM: &str = r#"
        #define HD __host__ __device__
        #define CHECK(call) report(call)
        using std::vector;
        const int TILE = 16, UNUSED = 2;
        enum Mode { Up, Down };
        struct Timer { cudaEvent_t start; void go(); };
        void Timer::go() { cudaEventRecord(start); }
        typedef struct { int width; } Matrix;
        std::ostream& operator<<(std::ostream& to, Matrix m) { return to << "}"; }
        void report(cudaError_t error);
        float twice(float x) { return 2 * x; }
        HD float shift(float x) { return twice(x) + TILE + Down; }
        namespace lab {
        template <class T, int K> __global__ void move(T* out, const T* in, Matrix m, float by) { *out = shift(*in); }
        void move(float* out) {
            dim3 block(16, TILE), grid = dim3((n + 15) / 16, 2);
        #ifdef FAST
            move<float, TILE><<<grid, block, n * sizeof(float), stream>>>(out, (const float*)in, m, 2.f);
        #endif
        }
        }
        int main() { CHECK(cudaMalloc(&p, 4)); }"#;

    #[test]
    fn only_what_kernels_need_stays() {
        let program = Program::new(PROGRAM);
        let code = &program.device_code;
        for kept in [
            "TILE = 16",
            "enum Mode",
            "} Matrix",
            "float twice",
            "#endif",
        ] {
            assert!(code.contains(kept), "{kept} is not in {code}");
        }
        for skipped in ["vector", "Timer", "ostream", "cudaError_t", "<<<", "main"] {
            assert!(!code.contains(skipped), "{skipped} is in {code}");
        }
        assert_eq!(code.lines().count(), PROGRAM.lines().count());
    }

    #[test]
    fn launches_are_shown_in_rust() {
        let note = Program::new(PROGRAM).host_note.unwrap();
        assert!(
            note.contains("skipped: Timer, operator, move, main."),
            "{note}"
        );
        let launch = "unsafe { move_.template(\"float, TILE\").shared(n * 4).launch(\
            ((n + 15) / 16, 2), (16, TILE), (&mut out, &in_, m, 2.0)) };  // line 19";
        assert!(note.ends_with(launch), "{note}");
    }

    #[test]
    fn a_cell_of_device_code_stays_whole() {
        let source = "struct Op {}; int f() { return 1; } __global__ void k(int* x) { *x = f(); }";
        let program = Program::new(source);
        assert_eq!((&*program.device_code, program.host_note), (source, None));
    }
}
