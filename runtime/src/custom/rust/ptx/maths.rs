//! Defines `exp`, `sin` and their like with NVRTC's own, so that they are as fast as in CUDA C.

use super::FindCompiler;
use super::module::{Item, Module};
use crate::core::interrupt;
use crate::cuda::disk_cache;
use cuprite_doctor::discovery::nvrtc::Target;

/// `device/floats.rs` puts this before the name of CUDA's function.
pub(super) const PREFIX: &str = "cuprite_math_";
/// Without this, NVRTC drops a function that no kernel of its own calls.
const OPTIONS: &[&str] = &["--relocatable-device-code=true"];

pub(super) fn define(module: &mut Module, compiler: FindCompiler, card: u32) -> Result<(), String> {
    let is_wanted = |item: &Item| item.name.starts_with(PREFIX);
    let wanted = module.items.iter().filter(|item| is_wanted(item));
    let mut source: Vec<String> = wanted.map(in_c).collect();
    if source.is_empty() {
        return Ok(());
    }
    source.sort();
    let source = source.concat();
    let compiler = compiler()?;
    let target = Target::Ptx(card);
    let compile = || compiler.compile(&source, &[], target, OPTIONS);
    let inputs = (compiler.version(), target, OPTIONS, &source);
    let compiled = disk_cache::read_or_compile(Some(inputs), compile);
    interrupt::check();

    let mut definitions = Module::parse(&compiled?.text()).items;
    for item in &mut definitions {
        // The driver then keeps no copy that nothing calls.
        if let Some(private) = item.text.strip_prefix(".visible ") {
            item.text = private.into();
        }
    }
    module.items.retain(|item| !is_wanted(item));
    module.items.splice(0..0, definitions);
    Ok(())
}

/// The source for a prototype, whose parameters have the type of its result.
fn in_c(prototype: &Item) -> String {
    let name = &prototype.name;
    let function = &name[PREFIX.len()..];
    let number = if prototype.text.contains("64 func_retval") {
        "double"
    } else {
        "float"
    };
    let names = &["a", "b"][..prototype.text.matches("_param_").count()];
    let parameters: Vec<String> = names.iter().map(|one| format!("{number} {one}")).collect();
    format!(
        "extern \"C\" __device__ {number} {name}({}) {{ return {function}({}); }}\n",
        parameters.join(", "),
        names.join(", ")
    )
}
