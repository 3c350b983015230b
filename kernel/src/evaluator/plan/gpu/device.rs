//! Writes a marked function's own crate: the items that it reaches, and the entry that calls it.

use super::prune::Pruned;
use super::{Mark, Marked};
use crate::evaluator::mapped::Excerpt;
use crate::evaluator::plan::{Item, Items, Kind, Listing, Owner};
use crate::evaluator::syntax;
use cuprite_doctor::wire::ENTRY_FUNCTION;
use ra_ap_syntax::{AstNode, SyntaxKind};

/// Stands for the body of a function that a GPU cannot run, with its number. The optimiser removes
/// it unless it is needed.
pub(super) const REFUSED: &str = "cuprite_refused";
/// The words that make a panic's message out of values, as a string with a `{` does.
const FORMATTING: [&str; 5] = [
    "assert_eq",
    "assert_ne",
    "expect",
    "expect_err",
    "unwrap_err",
];

pub struct DeviceCrate {
    /// Each with its number, less what has been pruned.
    pub(super) items: Vec<(usize, Excerpt)>,
    pub(super) root: usize,
    pub(super) pruned: Vec<Pruned>,
    marked: Marked,
    source: Excerpt,
    /// Whether the same source is sure to give the same code again.
    pub is_repeatable: bool,
}

impl DeviceCrate {
    /// The root must be marked.
    pub fn new(items: &Items, root: &Item) -> Self {
        let mut reached = items.reached_on_gpu(root);
        reached.retain(|item| !matches!(item.kind, Kind::Attribute | Kind::ExternCrate(_)));
        reached.sort_by_key(|item| item.place_in_crate());
        let unmarked = |item: &Item| {
            let attribute = item.marked.iter().map(|marked| marked.attribute.clone());
            item.source
                .edited(attribute.map(|range| (range, String::new())).collect())
        };
        let mut this = Self {
            items: reached
                .iter()
                .map(|item| (item.number, unmarked(item)))
                .collect(),
            root: root.number,
            pruned: Vec::new(),
            marked: root.marked.clone().expect("the root is marked"),
            source: root.source.clone(),
            is_repeatable: !reached.iter().any(|item| item.reads_outside),
        };
        this.prune_changing_statics();
        this
    }

    pub fn for_gpu(&self) -> Listing {
        let mut out = Listing::default();
        out.line("#![no_std]\n#![feature(abi_ptx)]\nextern crate cuprite as std;");
        out.line(match self.marked.mark {
            Mark::Kernel => "use ::cuprite::prelude::*;",
            Mark::Elementwise => "use ::cuprite::prelude::elementwise::*;",
        });
        out.line("#[macro_use(dbg, eprint, eprintln, print, println)] extern crate cuprite as cuprite_macros;");
        out.line(&format!(
            "macro_rules! {REFUSED} {{ ($number:literal) => {{{{ unsafe extern \"C\" {{ \
             #[link_name = concat!(\"{REFUSED}_\", $number, \"_\")] safe fn refused() -> !; }} refused() }}}} }}"
        ));
        self.write_items(&mut out);
        out.line(&format!(
            "#[panic_handler] fn cuprite_panic(info: &::core::panic::PanicInfo) -> ! {{ \
             ::cuprite::fault::panic(info, {}) }}",
            self.formats_panics()
        ));
        out.write(&format!(
            "#[unsafe(no_mangle)] unsafe extern \"ptx-kernel\" fn {ENTRY_FUNCTION}("
        ));
        match self.marked.mark {
            Mark::Kernel => self.kernel_entry(&mut out),
            Mark::Elementwise => self.elementwise_entry(&mut out),
        }
        out
    }

    /// An elementwise function's loop, as `cpu/native.rs` in the runtime calls it.
    pub fn for_cpu(&self) -> Listing {
        let mut out = Listing::default();
        out.line("use ::cuprite::prelude::*;");
        out.line(&format!(
            "macro_rules! {REFUSED} {{ ($number:literal) => {{ unreachable!() }} }}"
        ));
        self.write_items(&mut out);
        let result = self
            .marked
            .result
            .clone()
            .map_or("()", |range| &self.source.text[range]);
        out.line(&format!(
            "#[unsafe(no_mangle)] pub unsafe fn {ENTRY_FUNCTION}(\
             cuprite_count: usize, cuprite_inputs: &[*const u8], cuprite_outputs: &[*mut u8]) {{\n\
             let cuprite_inputs: [_; {}] = cuprite_inputs.try_into().unwrap();\n\
             let cuprite_outputs: [_; <{result} as ::cuprite::gpu::Results>::NAMES.len()] = \
             cuprite_outputs.try_into().unwrap();\n\
             for cuprite_index in 0..cuprite_count {{ unsafe {{ ::cuprite::gpu::Results::store({}, \
             &cuprite_outputs, cuprite_index) }} }} }}",
            self.marked.parameters.len(),
            self.call(|at, of_type| format!(
                "cuprite_inputs[{at}].cast::<{of_type}>().add(cuprite_index).read()"
            ))
        ));
        out
    }

    fn write_items(&self, out: &mut Listing) {
        for (number, source) in &self.items {
            out.quote(source, Owner::Item(*number));
            out.line("");
        }
    }

    fn formats_panics(&self) -> bool {
        self.items.iter().any(|(_, source)| {
            let file = syntax::parse_file(&source.text);
            syntax::tokens(file.syntax()).any(|token| {
                let is_template = token.kind() == SyntaxKind::STRING && token.text().contains('{');
                is_template || FORMATTING.contains(&token.text())
            })
        })
    }

    fn call(&self, argument: impl Fn(usize, &str) -> String) -> String {
        let parameters = self.marked.parameters.iter().enumerate();
        let arguments =
            parameters.map(|(at, one)| argument(at, &self.source.text[one.of_type.clone()]));
        format!(
            "{}({})",
            self.marked.name,
            Vec::from_iter(arguments).join(", ")
        )
    }

    /// Writes code about a type of the signature, so that an error in it points at that type.
    fn about(&self, out: &mut Listing, range: &std::ops::Range<usize>, before: &str, after: &str) {
        let written = self.source.slice(range.clone());
        let edits = vec![
            (0..0, before.into()),
            (range.len()..range.len(), after.into()),
        ];
        out.quote(&written.edited(edits), Owner::Statement);
    }

    fn kernel_entry(&self, out: &mut Listing) {
        let parameters = || self.marked.parameters.iter().enumerate();
        for (at, parameter) in parameters() {
            let before = format!("cuprite_{at}: <");
            self.about(
                out,
                &parameter.of_type,
                &before,
                " as ::cuprite::gpu::Parameter>::Passed, ",
            );
        }
        for (at, _) in parameters() {
            out.write(&format!("cuprite_length_{at}: usize, "));
        }
        let call = self.call(|at, _| {
            format!("::cuprite::gpu::Parameter::received(cuprite_{at}, cuprite_length_{at})")
        });
        out.line(&format!(") {{ unsafe {{ {call} }} }}"));
    }

    fn elementwise_entry(&self, out: &mut Listing) {
        out.write("cuprite_job: ::cuprite::gpu::Job, ");
        for at in 0..self.marked.parameters.len() {
            out.write(&format!("cuprite_{at}: ::cuprite::gpu::Input, "));
        }
        let Some(result) = &self.marked.result else {
            return;
        };
        out.write("cuprite_outputs: ::cuprite::entry::Outputs<{ ");
        self.about(
            out,
            result,
            "<",
            " as ::cuprite::gpu::Results>::NAMES.len()",
        );
        out.write(" }>) { let Some(cuprite_element) = ::cuprite::entry::Element::of_thread(cuprite_job) else { return }; ");
        for (at, parameter) in self.marked.parameters.iter().enumerate() {
            out.write(&format!("let cuprite_{at} = unsafe {{ "));
            self.about(
                out,
                &parameter.of_type,
                "cuprite_element.read::<",
                &format!(">(cuprite_{at})"),
            );
            out.write(" }; ");
        }
        let call = self.call(|at, _| format!("cuprite_{at}"));
        out.line(&format!(
            "unsafe {{ ::cuprite::gpu::Results::store({call}, &cuprite_outputs.0, cuprite_element.index) }} }}"
        ));
    }
}
