//! Declares the memory of each `shared!`, and reaches it with the instructions for shared memory.
//!
//! Rust has one kind of pointer, so rustc writes generic loads and stores. A tiled product takes
//! twice as long with those. A register that surely points into shared memory is therefore made
//! to hold a shared address, and is converted back wherever it is put to another use.

use super::module::{Instruction, Item, Module, words};
use std::collections::BTreeSet;

/// What `shared!` leaves in the code. Its operands are the register for the address, one that
/// tells the call from others, the size, the alignment and the line.
const MARK: &str = "cuprite.shared";
/// This lets the driver join neighbouring loads into one.
const LEAST_ALIGNMENT: usize = 16;

type Registers = BTreeSet<String>;

struct Declared {
    identity: (String, usize),
    symbol: String,
    alignment: usize,
}

/// Returns the bytes that it has declared. `source` gives the text of a line.
pub(super) fn declare(module: &mut Module, source: &dyn Fn(u32) -> Option<&'static str>) -> usize {
    let mut arrays = Vec::new();
    for function in &mut module.items {
        if !function.text.contains(MARK) {
            continue;
        }
        let registers = shared_registers(function);
        function.edit(|function, line| {
            let mut instruction = Instruction::parse(line)?;
            if instruction.opcode != MARK {
                return rewritten(instruction, &registers);
            }
            let symbol = symbol_for(&instruction, function, source, &mut arrays);
            let result = instruction.operands[0];
            instruction.opcode = match registers.contains(result) {
                true => "mov.u64",
                false => "cvta.shared.u64",
            };
            instruction.operands = vec![result, &symbol];
            Some(instruction.to_string())
        });
    }
    let mut bytes: usize = 0;
    for array in arrays {
        let (size, alignment) = (array.identity.1.max(1), array.alignment);
        bytes = bytes.next_multiple_of(alignment) + size;
        let text = format!(".shared .align {alignment} .b8 {}[{size}];\n", array.symbol);
        module.items.insert(0, Item::new(text));
    }
    bytes
}

fn symbol_for(
    mark: &Instruction,
    function: &Item,
    source: &dyn Fn(u32) -> Option<&'static str>,
    arrays: &mut Vec<Declared>,
) -> String {
    let [size, alignment, line] = [2, 3, 4].map(|at| mark.operands[at].parse().unwrap_or(0));
    let call = function
        .origin(mark.operands[1])
        .unwrap_or(mark.operands[4]);
    let identity = (call.to_owned(), size);
    if let Some(known) = arrays.iter().find(|array| array.identity == identity) {
        return known.symbol.clone();
    }
    // The simulator reads a variable's name out of a C++ symbol.
    let name = source(line as u32)
        .and_then(variable_name)
        .unwrap_or("shared");
    let symbol = format!("_Z{}{name}_{}", name.len(), arrays.len());
    arrays.push(Declared {
        identity,
        symbol: symbol.clone(),
        alignment: alignment.max(LEAST_ALIGNMENT),
    });
    symbol
}

/// The `tile` of a line that has only `let mut tile = shared!(..)`.
fn variable_name(line: &str) -> Option<&str> {
    let [before, _] = line.split("shared!").collect::<Vec<_>>()[..] else {
        return None;
    };
    let name = before
        .trim_end()
        .strip_suffix('=')?
        .split_whitespace()
        .last()?;
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_plain.then_some(name)
}

/// The registers that always point into shared memory, and from which some access is made.
fn shared_registers(function: &Item) -> Registers {
    let instructions: Vec<Instruction> = function.instructions().collect();
    let setters = || {
        instructions
            .iter()
            .filter_map(|one| Some((one.result()?, one)))
    };

    // Those that may point there.
    let mut found = Registers::new();
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (result, one) in setters() {
            let follows = pointer_operands(one)
                .iter()
                .any(|source| found.contains(*source));
            has_grown |= (one.opcode == MARK || follows) && found.insert(result.into());
        }
    }
    // Those of them that lead to an access. The rest may be differences of pointers.
    let mut used = Registers::new();
    let mut waiting = Vec::from_iter(instructions.iter().filter_map(generic_address));
    while let Some(register) = waiting.pop() {
        if found.contains(register) && used.insert(register.into()) {
            let own = setters().filter(|(result, _)| *result == register);
            waiting.extend(own.flat_map(|(_, one)| pointer_operands(one)));
        }
    }
    // Those of them that are never set to anything else.
    loop {
        let strays = setters().filter(|(_, one)| !keeps_shared(one, &used));
        let strays = Vec::from_iter(strays.flat_map(|(result, _)| words(result)));
        let before = used.len();
        used.retain(|register| !strays.contains(&register.as_str()));
        if used.len() == before {
            return used;
        }
    }
}

/// The operands that the result may be an offset from.
fn pointer_operands<'a>(instruction: &Instruction<'a>) -> Vec<&'a str> {
    let places: &[usize] = match instruction.operation() {
        _ if !instruction.opcode.ends_with("64") && !instruction.opcode.contains(".wide") => &[],
        "mov" | "sub" => &[1],
        "add" | "selp" => &[1, 2],
        "mad" => &[3],
        _ => &[],
    };
    let operands = places.iter().filter_map(|&at| instruction.operands.get(at));
    operands.copied().collect()
}

/// Whether an instruction gives a shared address, if these registers hold such.
fn keeps_shared(instruction: &Instruction, registers: &Registers) -> bool {
    let count = |operands: &[&str]| {
        operands
            .iter()
            .filter(|one| registers.contains(**one))
            .count()
    };
    let needed = if instruction.operation() == "selp" {
        2
    } else {
        1
    };
    let sources = instruction.operands.get(1..).unwrap_or_default();
    let is_vector = instruction
        .result()
        .is_some_and(|result| result.starts_with('{'));
    instruction.opcode == MARK
        || !is_vector && count(&pointer_operands(instruction)) == needed && count(sources) == needed
}

/// The register that a load, a store or an atomic takes its address from, if it names no space.
fn generic_address<'a>(instruction: &Instruction<'a>) -> Option<&'a str> {
    let spaces = ["global", "shared", "local", "param", "const"];
    let is_generic = ["ld", "st", "atom", "red"].contains(&instruction.operation())
        && !instruction
            .opcode
            .split('.')
            .any(|part| spaces.contains(&part));
    let mut operands = instruction.operands.iter();
    let address = operands.find(|operand| is_generic && operand.starts_with('['))?;
    words(address).next()
}

fn rewritten(instruction: Instruction, registers: &Registers) -> Option<String> {
    if instruction
        .result()
        .is_some_and(|result| registers.contains(result))
    {
        return None;
    }
    let is_shared_access = generic_address(&instruction).is_some_and(|at| registers.contains(at));
    let mut conversions = String::new();
    let mut converted = |operand: &&str| {
        if is_shared_access && operand.starts_with('[') {
            return operand.to_string();
        }
        let mut text = String::new();
        for part in operand.split_inclusive(|c: char| !c.is_alphanumeric() && c != '%') {
            let register = words(part).next().filter(|word| registers.contains(*word));
            let Some(register) = register else {
                text += part;
                continue;
            };
            let generic = format!("%generic{}", conversions.len());
            conversions +=
                &format!("\t.reg .b64 {generic};\n\tcvta.shared.u64 {generic}, {register};\n");
            text += &part.replace(register, &generic);
        }
        text
    };
    let operands: Vec<String> = instruction.operands.iter().map(&mut converted).collect();
    let opcode = match is_shared_access {
        true => in_shared_space(instruction.opcode),
        false => instruction.opcode.into(),
    };
    let new = Instruction {
        guard: instruction.guard,
        opcode: &opcode,
        operands: operands.iter().map(String::as_str).collect(),
    };
    match conversions.is_empty() {
        true => is_shared_access.then(|| new.to_string()),
        false => Some(format!("\t{{\n{conversions}{new}\n\t}}")),
    }
}

/// The space goes after what is said of the order of accesses.
fn in_shared_space(opcode: &str) -> String {
    let orders = "volatile relaxed acquire release acq_rel cta gpu sys";
    let mut parts: Vec<&str> = opcode.split('.').collect();
    let before = parts[1..]
        .iter()
        .take_while(|part| orders.split(' ').any(|order| order == **part));
    parts.insert(1 + before.count(), "shared");
    parts.join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declared(body: &str) -> String {
        let mark = "cuprite.shared %a, one, 64, 4, 1;";
        let mut module = Module::parse(&format!(".entry f()\n{{\n{mark}\n{body}\n}}"));
        assert_eq!(
            declare(&mut module, &|_| Some("let mut tile = shared!(T);")),
            64
        );
        assert_eq!(
            module.items[0].text,
            ".shared .align 16 .b8 _Z4tile_0[64];\n"
        );
        let words: Vec<&str> = module.items[1].body().split_whitespace().collect();
        words.join(" ")
    }

    #[test]
    fn a_pointer_that_walks_an_array_stays_shared() {
        let body = "mov.b64 %b, %a;\nld.volatile.b32 %x, [%b+4];\nadd.s64 %b, %b, 8;";
        let expected = "mov.u64 %a, _Z4tile_0; mov.b64 %b, %a; \
            ld.volatile.shared.b32 %x, [%b+4]; add.s64 %b, %b, 8; }";
        assert_eq!(declared(body), expected);
    }

    #[test]
    fn a_pointer_that_may_lead_elsewhere_is_generic() {
        let body = "st.b32 [%a], 1;\nselp.b64 %b, %a, %other, %p;\nld.b32 %x, [%b];";
        let expected = "mov.u64 %a, _Z4tile_0; st.shared.b32 [%a], 1; { .reg .b64 %generic0; \
            cvta.shared.u64 %generic0, %a; selp.b64 %b, %generic0, %other, %p; } ld.b32 %x, [%b]; }";
        assert_eq!(declared(body), expected);
    }
}
