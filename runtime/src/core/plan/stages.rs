//! Works out when each step of a reducing program runs.
//!
//! A *row* is the elements that go into one result. A kernel makes a *pass* over a row for each
//! level of reductions, and one more if it writes whole rows. Before and after each pass comes a
//! *phase*, which computes the values that the row has only one of.

use super::{Action, Program, Step, Value};
use smallvec::SmallVec;

/// The most reductions that may follow from each other in one kernel.
pub(crate) const MAX_LEVELS: usize = 4;

pub(crate) struct Stages {
    /// The passes that reduce. Phase `n` comes before pass `n`.
    pub levels: usize,
    /// Whether a last pass writes whole rows.
    pub writes_rows: bool,
    /// One for each step.
    pub roles: SmallVec<[Role; 16]>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Role {
    /// The first phase in which all that it reads is known.
    level: u8,
    /// Whether only phases compute it, and passes take it from them.
    pub is_per_row: bool,
    /// A bit for each pass that reads it.
    read_in: u8,
    /// A bit for each pass, and for each phase, that computes it.
    passes: u8,
    phases: u8,
}

/// What [`Stages`] must know of a plan's layout, and of the back end.
pub(crate) struct Choices<'a> {
    /// Whether there is more than one pass. If not, that pass computes all that it reads.
    pub is_staged: bool,
    /// Whether an input, by its number, stays the same along a row.
    pub is_row_input: &'a dyn Fn(usize) -> bool,
    pub is_row_output: &'a dyn Fn(usize) -> bool,
    /// Whether to keep a step's values for later passes, or else compute them again.
    pub holds: &'a dyn Fn(&Step) -> bool,
}

impl Role {
    pub fn runs_in_pass(self, pass: usize) -> bool {
        self.passes >> pass & 1 == 1
    }

    pub fn runs_in_phase(self, phase: usize) -> bool {
        self.phases >> phase & 1 == 1
    }

    pub fn is_read_in_pass(self, pass: usize) -> bool {
        self.read_in >> pass & 1 == 1
    }

    pub fn is_read_in_a_pass(self) -> bool {
        self.read_in != 0
    }

    /// Whether one pass computes it, and a later one reads it.
    pub fn is_held(self) -> bool {
        !self.is_per_row && self.passes != self.read_in
    }

    /// Whether it is held from this pass, or an earlier one, to a later one.
    pub fn is_held_after(self, pass: usize) -> bool {
        self.is_held() && self.passes.trailing_zeros() as usize <= pass && self.read_in >> pass > 1
    }
}

impl Stages {
    pub fn new(program: &Program, choices: &Choices) -> Self {
        let mut roles = SmallVec::<[Role; 16]>::from_elem(Role::default(), program.steps.len());
        let mut levels = 0;
        for (number, step) in program.steps.iter().enumerate() {
            let mut role = Role {
                is_per_row: choices.is_staged,
                ..Role::default()
            };
            for &read in step.action.reads() {
                let is_scalar = matches!(program.action(read), Action::Scalar { .. });
                role.level = role.level.max(roles[usize::from(read)].level);
                role.is_per_row &= is_scalar || roles[usize::from(read)].is_per_row;
            }
            match step.action {
                Action::Reduce { .. } => {
                    role.level += 1;
                    role.is_per_row = true;
                    levels = levels.max(role.level);
                }
                Action::Scalar { .. } => role.is_per_row = false,
                action if role.is_per_row => program.each_input(action, &mut |input| {
                    role.is_per_row &= (choices.is_row_input)(input);
                }),
                _ => {}
            }
            roles[number] = role;
        }

        let mut writes_rows = false;
        for (output, &value) in program.outputs.iter().enumerate() {
            let role = &mut roles[usize::from(value)];
            if (choices.is_row_output)(output) {
                role.phases |= 1 << levels;
            } else {
                role.read_in |= 1 << levels;
                writes_rows = true;
            }
        }
        for (number, step) in program.steps.iter().enumerate().rev() {
            let (earlier, role) = roles.split_at_mut(number);
            let role = &mut role[0];
            let is_scalar = matches!(step.action, Action::Scalar { .. });
            if role.is_per_row {
                role.phases = 1 << role.level;
            } else if choices.is_staged && !is_scalar && (choices.holds)(step) {
                role.passes = role.read_in & role.read_in.wrapping_neg();
            } else {
                role.passes = role.read_in;
            }
            let (passes, phases) = match step.action {
                Action::Reduce { .. } => (1 << (role.level - 1), 0),
                _ => (role.passes, role.phases),
            };
            for &read in step.action.reads() {
                earlier[usize::from(read)].read_in |= passes;
                earlier[usize::from(read)].phases |= phases;
            }
        }
        Self {
            levels: levels.into(),
            writes_rows,
            roles,
        }
    }

    pub fn role(&self, value: Value) -> Role {
        self.roles[usize::from(value)]
    }

    /// The number of passes in all.
    pub fn passes(&self) -> usize {
        self.levels + usize::from(self.writes_rows)
    }
}
