//! Turns a stack overflow into a thread's failure. On a GPU it would spoil the CUDA context.

use super::module::{Item, Module};
use cuprite_doctor::wire::ENTRY_FUNCTION;

/// How far below the kernel's own frame a call may start. Every thread that the card can hold
/// takes this much memory, so it is small.
const DEPTH_BYTES: usize = 3 << 10;
/// For the registers that the driver saves in the first frame and in the last ones.
const SPARE_BYTES: usize = 1 << 10;
/// From `device/fault.rs`.
const OVERFLOW: &str = "cuprite_stack_overflow";
/// Each thread has its own stack at the same addresses.
const TOP: &str = "cuprite_stack_top";

/// If functions may recurse, has each check the stack first. Returns the bytes that it then needs.
pub(super) fn guard(module: &mut Module) -> Option<usize> {
    let reached = module.reached_from(ENTRY_FUNCTION);
    let is_helper = |item: &Item| item.is_function() && reached.contains(&item.name);
    let recurses = |item: &Item| module.reached_from(&item.name).contains(&item.name);
    let is_used = |item: &&Item| is_helper(item) || item.name == ENTRY_FUNCTION;
    let mut used = module.items.iter().filter(is_used);
    if !used.any(|item| item.text.contains(".callprototype") || recurses(item)) {
        return None;
    }
    let frames: usize = module.items.iter().filter(is_used).map(frame_bytes).sum();

    let start = "\t{\n\t.reg .b64 %stack, %top;\n\t.reg .pred %is_deep;\n\tstacksave.u64 %stack;\n";
    let record = format!("{start}\tst.global.u64 [{TOP}], %stack;\n\t}}\n");
    let check = format!(
        "{start}\tld.global.u64 %top, [{TOP}];\n\tsub.s64 %top, %top, %stack;\n\
         \tsetp.gt.s64 %is_deep, %top, {};\n\t@%is_deep call {OVERFLOW}, ();\n\t}}\n",
        DEPTH_BYTES + frames
    );
    for item in &mut module.items {
        if item.name == ENTRY_FUNCTION {
            put_first(item, &record);
        } else if is_helper(item) {
            put_first(item, &check);
        }
    }
    let declarations = [
        format!(".global .align 8 .b64 {TOP};\n"),
        format!(".visible .func {OVERFLOW}();\n"),
    ];
    module.items.splice(0..0, declarations.map(Item::new));
    Some(DEPTH_BYTES + SPARE_BYTES + 2 * frames)
}

/// The size of a function's local arrays.
fn frame_bytes(function: &Item) -> usize {
    let arrays = function
        .text
        .lines()
        .filter(|line| line.trim_start().starts_with(".local"));
    let size = |declared: &str| declared.split(['[', ']']).nth(1)?.parse::<usize>().ok();
    arrays.filter_map(size).sum()
}

fn put_first(function: &mut Item, instructions: &str) {
    function.text = function
        .text
        .replacen("\n{\n", &format!("\n{{\n{instructions}"), 1);
}
