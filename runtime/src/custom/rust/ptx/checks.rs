//! Moves index checks above the loads and stores that come before them.
//!
//! A check is a branch, and the driver moves no load across one. So in `a[i] + b[i]` the second
//! load would start only when the first had been used. With the checks first, the loads are in
//! flight together. A thread that fails then skips its last few stores, and fails at the same line.

use super::module::{Instruction, Item, words};
use std::collections::BTreeSet;

/// The functions of `core` that a failed check calls. They read only their arguments.
pub(super) const FAILURES: [&str; 3] = ["panic_bounds_check", "slice_index_fail", "cuprite_bad_"];
/// Operations that touch only registers.
const PURE: &str = "abs add and bfe cvt cvta div ex2 fma mad max min mov mul neg not or rcp rem \
    selp setp shl shr sqrt sub xor";
/// A failure's code goes through no more jumps than this.
const MOST_JUMPS: usize = 4;

type Registers = BTreeSet<String>;

/// A line, or the lines within a pair of braces.
#[derive(Clone)]
struct Step {
    /// The `.loc` that holds for it.
    location: String,
    text: String,
}

pub(super) fn hoist(function: &mut Item) {
    let Some((head, body)) = function.text.split_once("\n{\n") else {
        return;
    };
    if !FAILURES.iter().any(|name| body.contains(name)) {
        return;
    }
    let steps = straightened(steps_of(body));
    let mut ordered: Vec<&Step> = Vec::new();
    let mut waiting: Vec<&Step> = Vec::new();
    for step in &steps {
        if step.can_wait() {
            waiting.push(step);
            continue;
        }
        let first =
            needs_of_check(step, &steps).and_then(|needs| take_sources(&mut waiting, needs));
        ordered.extend(first.unwrap_or_else(|| std::mem::take(&mut waiting)));
        ordered.push(step);
    }
    let mut text = format!("{head}\n{{\n");
    let mut location = "";
    for step in ordered {
        if step.location != location && step.label().is_none() {
            location = &step.location;
            text += location;
        }
        text += &step.text;
    }
    function.text = text;
}

fn steps_of(body: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut location = String::new();
    let mut depth = 0;
    for line in body.split_inclusive('\n') {
        match steps.last_mut() {
            Some(open) if depth > 0 => open.text += line,
            _ if line.trim_start().starts_with(".loc ") => location = line.into(),
            _ => steps.push(Step {
                location: location.clone(),
                text: line.into(),
            }),
        }
        depth += line.matches('{').count() as isize - line.matches('}').count() as isize;
    }
    steps
}

/// Turns a branch over a jump into one branch, so that what follows is in the same run of steps.
fn straightened(steps: Vec<Step>) -> Vec<Step> {
    let is_named_once = |label: &str| {
        let naming = steps.iter().filter(|step| step.text.contains(label));
        naming
            .flat_map(|step| words(&step.text))
            .filter(|word| *word == label)
            .count()
            == 2
    };
    let single = |at: usize| {
        let [first, second, third] = steps.get(at..)?.first_chunk()?;
        let ((guard, near), (second_guard, far)) = (first.branch()?, second.branch()?);
        let label = third.label().filter(|label| is_named_once(label))?;
        let guard = guard
            .strip_prefix('@')
            .filter(|_| second_guard.is_empty())?;
        let opposite = guard
            .strip_prefix('!')
            .map_or(format!("!{guard}"), String::from);
        let text = match label {
            _ if label == near => format!("\t@{opposite} bra {far};\n"),
            _ if label == far => first.text.clone(),
            _ => return None,
        };
        Some(Step {
            text,
            ..first.clone()
        })
    };
    let mut straight = Vec::new();
    let mut at = 0;
    while at < steps.len() {
        let (step, used) = single(at).map_or_else(|| (steps[at].clone(), 1), |step| (step, 3));
        straight.push(step);
        at += used;
    }
    straight
}

/// If a step is a check, the registers that it and its failure read.
fn needs_of_check(step: &Step, steps: &[Step]) -> Option<Registers> {
    let (_, mut target) = step.branch().filter(|(guard, _)| !guard.is_empty())?;
    let mut needs = step.reads();
    for _ in 0..MOST_JUMPS {
        let start = steps.iter().position(|step| step.label() == Some(target))?;
        let mut path = steps[start..].iter().filter(|step| step.label().is_none());
        let end = path.find(|step| {
            needs.extend(step.reads());
            !step.is_pure()
        })?;
        match end.branch() {
            Some(("", next)) => target = next,
            _ => return end.calls(&FAILURES).then_some(needs),
        }
    }
    None
}

/// Takes out the steps that compute these registers, if they can go before the others.
fn take_sources<'a>(waiting: &mut Vec<&'a Step>, mut needs: Registers) -> Option<Vec<&'a Step>> {
    let mut moved = Vec::new();
    let mut staying = Vec::new();
    let mut written = Registers::new();
    for &step in waiting.iter().rev() {
        let (reads, writes) = (step.reads(), step.writes());
        if writes.is_disjoint(&needs) && reads.is_disjoint(&written) {
            staying.push(step);
        } else if step.is_pure() {
            needs.extend(reads);
            needs.extend(writes.iter().cloned());
            written.extend(writes);
            moved.push(step);
        } else {
            return None;
        }
    }
    *waiting = staying.into_iter().rev().collect();
    Some(moved.into_iter().rev().collect())
}

impl Step {
    fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.text.lines().filter_map(Instruction::parse)
    }

    /// Whether it has instructions, and all pass a test.
    fn is_all(&self, test: impl Fn(&Instruction) -> bool) -> bool {
        self.instructions().next().is_some() && self.instructions().all(|one| test(&one))
    }

    fn label(&self) -> Option<&str> {
        self.text.trim().strip_suffix(':')
    }

    /// Its guard and its target.
    fn branch(&self) -> Option<(&str, &str)> {
        let only = Instruction::parse(&self.text).filter(|one| one.operation() == "bra")?;
        Some((only.guard, only.operands.first()?))
    }

    fn calls(&self, names: &[&str]) -> bool {
        let is_named = |operand: &&str| names.iter().any(|name| operand.contains(name));
        self.instructions()
            .any(|one| one.operation() == "call" && one.operands.iter().any(is_named))
    }

    fn is_pure(&self) -> bool {
        self.is_all(is_pure)
    }

    /// Whether a later check may go before it.
    fn can_wait(&self) -> bool {
        let is_plain = |one: &Instruction| {
            let is_access =
                ["ld", "st"].contains(&one.operation()) && !one.opcode.contains("volatile");
            is_pure(one) || is_access
        };
        self.is_all(is_plain) || self.calls(&[super::maths::PREFIX])
    }

    fn writes(&self) -> Registers {
        let results = self.instructions().filter_map(|one| one.result());
        results.flat_map(words).map(String::from).collect()
    }

    fn reads(&self) -> Registers {
        let mut reads = Registers::new();
        for one in self.instructions() {
            // What a guarded instruction sets may keep its old value.
            let skipped = usize::from(one.result().is_some() && one.guard.is_empty());
            let named = one.operands[skipped..]
                .iter()
                .chain([&one.guard])
                .flat_map(|text| words(text));
            reads.extend(named.filter(|word| word.starts_with('%')).map(String::from));
        }
        reads
    }
}

fn is_pure(instruction: &Instruction) -> bool {
    let is_listed = PURE.split(' ').any(|name| name == instruction.operation());
    // A carry is in no register.
    is_listed && !instruction.opcode.contains(".cc") || instruction.opcode.starts_with("ld.param")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Steps are written with `|` between them.
    fn hoisted(body: &str) -> String {
        let failure = "ret;\nfail:\ncall.uni panic_bounds_check, (%i);\nexit;\n}\n";
        let mut function = Item::new(format!(
            ".entry f()\n{{\n{}\n{failure}",
            body.replace('|', "\n")
        ));
        hoist(&mut function);
        let lines = function
            .body()
            .lines()
            .map(str::trim)
            .take_while(|line| *line != "ret;");
        Vec::from_iter(lines.skip(1)).join("|")
    }

    #[test]
    fn a_check_goes_before_earlier_accesses_with_what_it_needs() {
        let body = "ld.b32 %x, [%a];|st.b32 [%b], %x;|add.s64 %i, %j, 1;|setp.lt.u64 %p, %j, %n;|\
            @%p bra good;|bra.uni fail;|good:|ld.b32 %y, [%i];";
        let expected = "add.s64 %i, %j, 1;|setp.lt.u64 %p, %j, %n;|@!%p bra fail;|\
            ld.b32 %x, [%a];|st.b32 [%b], %x;|ld.b32 %y, [%i];";
        assert_eq!(hoisted(body), expected);
    }

    #[test]
    fn a_check_stays_after_what_it_depends_on_or_would_change() {
        for before in [
            "ld.b64 %j, [%a];",
            "st.b32 [%i], 1;|add.s64 %i, %i, 4;",
            "bar.sync 0;",
        ] {
            let body = format!("{before}|setp.ge.u64 %p, %j, %n;|@%p bra fail;");
            assert_eq!(hoisted(&body), body);
        }
    }
}
