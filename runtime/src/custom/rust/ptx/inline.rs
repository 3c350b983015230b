//! Replaces the calls that rustc cannot see through, or leaves as cold, with their functions' code.
//!
//! The driver inlines nothing. Any call costs a kernel registers, and keeps its loads apart.

use super::module::{Instruction, Item, Module};

/// A failure goes through two functions.
const FAILURE_DEPTH: usize = 2;

/// One call, as a compiler writes it: its own parameters and their values, within braces.
struct Call<'a> {
    function: &'a Item,
    /// The lines that work out the arguments.
    preparation: String,
    /// For each parameter, its bits and its value.
    arguments: Vec<(&'a str, &'a str)>,
    /// The register for the result, with its bits.
    result: Option<(&'a str, &'a str)>,
}

/// Gives each call of a maths function its own copy, and each caller one copy of a failure's code.
pub(super) fn calls(module: &mut Module, failures: &[&str]) {
    let is_failure = |name: &str| failures.iter().any(|failure| name.contains(failure));
    for _ in 0..FAILURE_DEPTH {
        let known = module.items.clone();
        let find = |name: &str| {
            let is_wanted = name.starts_with(super::maths::PREFIX) || is_failure(name);
            let mut functions = known.iter().filter(|item| item.is_function() && is_wanted);
            functions.find(|item| item.name == name)
        };
        for (item, before) in module.items.iter_mut().zip(&known) {
            item.text = with_copies(&before.text, &find);
        }
    }
}

fn with_copies<'a>(text: &'a str, find: &dyn Fn(&str) -> Option<&'a Item>) -> String {
    let mut new = String::new();
    let mut shared: Vec<Call> = Vec::new();
    let mut rest = text;
    while let Some((before, group, after)) = next_call(rest) {
        new += before;
        rest = after;
        let Some(call) = Call::read(group, find) else {
            new += group;
            continue;
        };
        let prefix = &call.function.name;
        let mut passing = call.preparation.clone();
        for (index, (bits, value)) in call.arguments.iter().enumerate() {
            passing += &format!("\tmov.b{bits} %{prefix}_{index}_, {value};\n");
        }
        if let Some((bits, register)) = call.result {
            new += &format!(
                "\t{{\n{}\t.reg .b{bits} %{prefix}_result;\n{passing}{}{prefix}_end:\n\
                 \tmov.b{bits} {register}, %{prefix}_result;\n\t}}\n",
                call.declarations(),
                call.copy()
            );
        } else {
            new += &format!("\t{{\n{passing}\t}}\n\tbra {prefix}_start;\n");
            if shared.iter().all(|known| known.function.name != *prefix) {
                shared.push(call);
            }
        }
    }
    new += rest;
    for call in shared {
        new = new.replacen("\n{\n", &format!("\n{{\n{}", call.declarations()), 1);
        new.truncate(new.len() - "}\n".len());
        new += &format!("{}_start:\n{}}}\n", call.function.name, call.copy());
    }
    new
}

/// The text before the braces of the next call, those with what they hold, and the rest.
fn next_call(text: &str) -> Option<(&str, &str, &str)> {
    let start = text.find("\t{\n\t.param")?;
    let mut depth = 0;
    let length = text[start..].find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == '}' && depth == 0
    })?;
    let end = start + length + "}\n".len();
    Some((&text[..start], text.get(start..end)?, &text[end..]))
}

/// The bits and the place of a load or store of a whole parameter.
fn parameter_access<'a>(instruction: &Instruction<'a>) -> Option<(&'a str, &'a str)> {
    let ["ld" | "st", "param", kind] = instruction.opcode.split('.').collect::<Vec<_>>()[..] else {
        return None;
    };
    let place = instruction
        .operands
        .iter()
        .find(|one| one.starts_with('['))?;
    let place = place.trim_matches(['[', ']']).trim_end_matches("+0");
    Some((&kind[1..], place))
        .filter(|(bits, _)| ["32", "64"].contains(bits) && !place.contains('+'))
}

impl<'a> Call<'a> {
    /// There is none unless the function is wanted, and takes and gives only whole words.
    fn read(group: &'a str, find: &dyn Fn(&str) -> Option<&'a Item>) -> Option<Self> {
        let mut function = None;
        let mut preparation = String::new();
        let mut arguments = Vec::new();
        let mut result = None;
        let lines: Vec<&str> = group.lines().collect();
        for &line in &lines[1..lines.len() - 1] {
            match Instruction::parse(line) {
                Some(one) if one.operation() == "call" => {
                    function = find(one.operands.iter().find(|text| !text.starts_with('('))?);
                }
                Some(one) if one.opcode.starts_with("st.param") => {
                    let (bits, place) = parameter_access(&one)?;
                    let index: usize = place.strip_prefix("param")?.parse().ok()?;
                    arguments.push((index, (bits, one.operands[1])));
                }
                Some(one) if line.contains("[retval") => {
                    result = Some((parameter_access(&one)?.0, one.operands[0]));
                }
                _ if line.trim_start().starts_with(".param") => {}
                _ => preparation += &format!("{line}\n"),
            }
        }
        arguments.sort();
        let function = function?;
        let (head, _) = function.text.split_once("\n{\n")?;
        let returns = function.instructions().any(|one| one.opcode == "ret");
        let is_simple = head.matches("_param_").count() == arguments.len() && !head.contains('[');
        (is_simple && returns == result.is_some()).then(|| Self {
            function,
            preparation,
            arguments: arguments.into_iter().map(|(_, passed)| passed).collect(),
            result,
        })
    }

    fn declarations(&self) -> String {
        let prefix = &self.function.name;
        let declare = |(index, (bits, _))| format!("\t.reg .b{bits} %{prefix}_{index}_;\n");
        self.arguments
            .iter()
            .copied()
            .enumerate()
            .map(declare)
            .collect()
    }

    /// The function's body, whose braces keep its names apart from the caller's.
    fn copy(&self) -> String {
        let prefix = &self.function.name;
        let own = format!("{prefix}_param_");
        let mut copy = self.function.clone();
        copy.edit(|_, line| {
            let one = Instruction::parse(line)?;
            if one.opcode == "ret" {
                return Some(format!("\tbra {prefix}_end;"));
            }
            let (bits, place) = parameter_access(&one)?;
            match place.strip_prefix(&own) {
                Some(index) => Some(format!(
                    "\tmov.b{bits} {}, %{prefix}_{index}_;",
                    one.operands[0]
                )),
                None => (place == "func_retval0")
                    .then(|| format!("\tmov.b{bits} %{prefix}_result, {};", one.operands[1])),
            }
        });
        format!("\t{{{}", copy.body())
    }
}
