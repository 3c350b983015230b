//! Leaves only the user's lines in the PTX, so that library code counts as the line before it.

use super::module::{Instruction, Item, Module};

/// The user's file becomes number 1.
pub(super) fn keep_users(module: &mut Module, ptx: &str, is_kept: &dyn Fn(u32) -> bool) {
    let users_file = ptx.lines().find_map(|line| {
        let (number, path) = line.trim().strip_prefix(".file")?.split_once('"')?;
        // Only the library's files have absolute paths.
        (!path.starts_with('/')).then_some(number.trim())
    });
    let directive = |line: Option<&str>| match line.and_then(|line| line.parse().ok()) {
        Some(line) if is_kept(line) => format!("\t.loc 1 {line} 0"),
        _ => String::new(),
    };
    let change = |function: &Item, line: &str| {
        if let [".loc", file, number, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
            return Some(directive((Some(file) == users_file).then_some(number)));
        }
        if line.starts_with("$L__tmp") || line.starts_with("$L__func_") {
            return Some(String::new());
        }
        let mark = Instruction::parse(line).filter(|one| one.opcode == "cuprite.line")?;
        Some(directive(function.origin(mark.operands[0])))
    };
    for item in &mut module.items {
        item.edit(change);
    }
}
