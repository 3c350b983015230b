//! Finishes the PTX that rustc makes, with what Rust cannot say: shared memory, CUDA's maths
//! functions, and a limit on recursion. It also lowers the cost of index checks.

mod checks;
mod inline;
mod lines;
mod maths;
mod module;
mod shared;
mod stack;

use super::definition::Definition;
use cuprite_doctor::cuda_source::USER_FILE;
use cuprite_doctor::discovery::nvrtc::{Compiler, Target};
use cuprite_doctor::text;
use cuprite_doctor::wire::ENTRY_FUNCTION;
use module::Module;

/// The first version of PTX with `stacksave`. Every driver for CUDA 12 reads it, so this is
/// claimed in place of NVRTC's own, which an older driver would refuse.
const VERSION: &str = "7.3";
/// The oldest card that every NVRTC compiles for. The driver finishes its PTX for any later one.
const COMMON_CARD: u32 = 75;
/// The most that any card lets a kernel declare.
const SHARED_LIMIT: usize = 48 << 10;

/// Gives NVRTC, which only a kernel that calls maths functions needs.
type FindCompiler<'a> = &'a dyn Fn() -> Result<&'static Compiler, String>;

pub(super) struct Linked {
    pub text: String,
    /// The stack that each thread needs, where the driver cannot tell.
    pub stack_bytes: Option<usize>,
    names: Vec<String>,
}

impl Linked {
    /// Whether the kernel uses a variable or a function.
    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }
}

pub(super) fn for_card(
    definition: &Definition,
    compiler: FindCompiler,
    target: Target,
) -> Result<Linked, String> {
    let (Target::Cubin(card) | Target::Ptx(card) | Target::CheckedPtx(card)) = target;
    let card = card.min(COMMON_CARD);
    let mut module = finished(definition, &|_| false, compiler, card)?;
    let stack_bytes = stack::guard(&mut module);
    let mut linked = link(module, card)?;
    linked.stack_bytes = stack_bytes;
    Ok(linked)
}

pub(super) fn for_simulator(definition: &Definition) -> Result<Linked, String> {
    let is_users = |line| definition.text(line).is_some();
    let module = finished(definition, &is_users, &Compiler::any, COMMON_CARD)?;
    let mut linked = link(module, COMMON_CARD)?;
    linked.text += &format!(".file 1 \"{USER_FILE}\"\n");
    Ok(linked)
}

fn finished(
    definition: &Definition,
    is_line_kept: &dyn Fn(u32) -> bool,
    compiler: FindCompiler,
    card: u32,
) -> Result<Module, String> {
    let mut module = Module::parse(definition.ptx);
    lines::keep_users(&mut module, definition.ptx, is_line_kept);
    let bytes = shared::declare(&mut module, &|line| definition.text(line));
    if bytes > SHARED_LIMIT {
        return Err(format!(
            "it has {} of `shared!` memory, and a card allows {}\nhint: use smaller tiles",
            text::bytes(bytes as u64),
            text::bytes(SHARED_LIMIT as u64)
        ));
    }
    module.items.iter_mut().for_each(checks::hoist);
    maths::define(&mut module, compiler, card)?;
    inline::calls(&mut module, &checks::FAILURES);
    Ok(module)
}

fn link(mut module: Module, card: u32) -> Result<Linked, String> {
    module.keep_reached(ENTRY_FUNCTION);
    let missing = module
        .items
        .iter()
        .find(|item| item.text.starts_with(".extern"));
    if let Some(item) = missing {
        return Err(format!("it uses `{}`, which a GPU lacks", item.name));
    }
    let mut text = format!(".version {VERSION}\n.target sm_{card}\n.address_size 64\n");
    for item in &module.items {
        text += &format!("\n{}", item.text);
    }
    Ok(Linked {
        text,
        stack_bytes: None,
        names: module.items.into_iter().map(|item| item.name).collect(),
    })
}
