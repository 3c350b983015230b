//! PTX as a compiler lays it out: a list of declarations, with an instruction on each line.

use std::collections::BTreeSet;

pub(super) struct Module {
    pub items: Vec<Item>,
}

/// A variable, a function or a function's prototype.
#[derive(Clone)]
pub(super) struct Item {
    pub name: String,
    pub text: String,
}

/// One line of a function.
pub(super) struct Instruction<'a> {
    /// Such as `@%p1`, or empty.
    pub guard: &'a str,
    pub opcode: &'a str,
    /// As they are written. The members of a vector count as one.
    pub operands: Vec<&'a str>,
}

impl Module {
    /// Leaves out comments, the header, and the list of files.
    pub fn parse(ptx: &str) -> Self {
        let mut items = Vec::new();
        let mut text = String::new();
        let mut depth = 0;
        for line in ptx.lines() {
            let line = line.split("//").next().unwrap_or_default().trim_end();
            let first = line.split_whitespace().next().unwrap_or_default();
            let skipped = [
                "",
                ".version",
                ".target",
                ".address_size",
                ".file",
                ".section",
            ];
            if skipped.contains(&first) {
                continue;
            }
            text += line;
            text += "\n";
            depth += line.matches('{').count();
            depth -= line.matches('}').count();
            if depth == 0 && line.ends_with([';', '}']) {
                items.push(Item::new(std::mem::take(&mut text)));
            }
        }
        Self { items }
    }

    /// Removes all that a function does not need.
    pub fn keep_reached(&mut self, root: &str) {
        let mut reached = self.reached_from(root);
        reached.insert(root.into());
        self.items.retain(|item| reached.contains(&item.name));
    }

    /// The items that one names, those that they name, and so on.
    pub fn reached_from(&self, name: &str) -> BTreeSet<String> {
        let known: BTreeSet<&str> = self.items.iter().map(|item| item.name.as_str()).collect();
        let mut reached = BTreeSet::new();
        let mut waiting = vec![name];
        while let Some(name) = waiting.pop() {
            for item in self.items.iter().filter(|item| item.name == name) {
                let named = words(item.body()).filter(|word| known.contains(word));
                waiting.extend(named.filter(|&word| reached.insert(word.to_owned())));
            }
        }
        reached
    }
}

impl Item {
    pub fn new(text: String) -> Self {
        // A function's result comes before its name, in brackets.
        let after_result = match text.split_once(".func") {
            Some((_, rest)) if rest.trim_start().starts_with('(') => rest.split_once(')'),
            _ => None,
        };
        let name = words(after_result.map_or(&text, |(_, rest)| rest))
            .find(|word| !word.starts_with(|c: char| c == '.' || c.is_ascii_digit()));
        Self {
            name: name.unwrap_or_default().into(),
            text,
        }
    }

    /// A function's instructions, or a variable's initial value.
    pub fn body(&self) -> &str {
        self.text
            .split_once(['{', '='])
            .map_or("", |(_, body)| body)
    }

    pub fn is_function(&self) -> bool {
        self.text.ends_with("}\n")
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.text.lines().filter_map(Instruction::parse)
    }

    /// The operand that a register is copied from, through any chain of copies and conversions.
    pub fn origin<'a>(&'a self, register: &'a str) -> Option<&'a str> {
        if !register.starts_with('%') {
            return Some(register);
        }
        let mut setters = self
            .instructions()
            .filter(|one| one.result() == Some(register));
        let only = setters.next().filter(|_| setters.next().is_none())?;
        let is_copy = only.opcode.starts_with("mov.") || only.opcode.starts_with("cvta.");
        self.origin(only.operands.get(1).filter(|_| is_copy)?)
    }

    /// Replaces the lines for which `change` gives a text.
    pub fn edit(&mut self, mut change: impl FnMut(&Self, &str) -> Option<String>) {
        let changed = |line: &str| match change(self, line) {
            Some(new) if new.is_empty() => new,
            Some(new) => new + "\n",
            None => format!("{line}\n"),
        };
        self.text = self.text.lines().map(changed).collect();
    }
}

impl<'a> Instruction<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let line = line.trim().strip_suffix(';')?;
        let word = |text: &'a str| text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let (guard, rest) = if line.starts_with('@') {
            word(line)
        } else {
            ("", line)
        };
        let (opcode, rest) = word(rest.trim_start());
        let mut depth = 0;
        let operands = rest.split(|c| {
            depth += i32::from("{(".contains(c)) - i32::from("})".contains(c));
            c == ',' && depth == 0
        });
        let operands = operands.map(str::trim).filter(|text| !text.is_empty());
        opcode.starts_with(char::is_alphabetic).then(|| Self {
            guard,
            opcode,
            operands: operands.collect(),
        })
    }

    /// The first part of the opcode, such as `ld`.
    pub fn operation(&self) -> &'a str {
        self.opcode.split('.').next().unwrap_or_default()
    }

    /// What it sets, which may be a vector of registers.
    pub fn result(&self) -> Option<&'a str> {
        let sets_nothing = ["bar", "barrier", "brx", "call", "cuprite.line"];
        let has_one =
            !sets_nothing.contains(&self.operation()) && !sets_nothing.contains(&self.opcode);
        let first = self.operands.first().copied();
        first.filter(|first| has_one && first.starts_with(['%', '{']))
    }
}

impl std::fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let start = [self.guard, self.opcode].join(" ");
        write!(f, "\t{} {};", start.trim_start(), self.operands.join(", "))
    }
}

/// The names, registers, directives and numbers in some PTX.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_within = |c: char| c.is_alphanumeric() || "_$%.".contains(c);
    text.split(move |c| !is_within(c))
        .filter(|word| !word.is_empty())
}
