//! Cheap upper bounds on the size of a pending graph. Only near a limit is it counted exactly.

/// A smaller node is stored without a thought.
const LEAST_EXPANSION: usize = 1 << 18;
/// How many times larger than its largest leaf an expansion is.
const EXPANSION_FACTOR: usize = 16;
/// An operand that is broadcast this many times over, to a result this large, is worth a launch.
/// A dear one is for a result of a quarter of that size.
const MANY_REPEATS: usize = 8;
const LARGE_RESULT: usize = 1 << 14;

/// In several passes a row has one team of threads. With this many rows that keeps a GPU busy, and
/// a row may be this long.
const MANY_ROWS: usize = 64;
const LONGEST_ROW: usize = 1 << 20;
/// With fewer rows, each may have this many additions' worth of work.
const SHORT_ROW_WORK: usize = 1 << 19;

/// Whether several passes over such rows, with so many additions' worth of work for each element,
/// are better than a kernel for each pass.
pub(super) fn suits_passes(rows: usize, length: usize, work_each: usize) -> bool {
    match rows {
        MANY_ROWS.. => length <= LONGEST_ROW,
        _ => length * work_each <= SHORT_ROW_WORK,
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub operations: u32,
    /// What a kernel would take as inputs: stored arrays, and positions to count.
    pub leaves: u32,
    /// One bit for each leaf, chosen by a hash. Unlike `leaves`, it counts none twice.
    leaf_marks: u128,
    /// Leaves about as large as the node.
    pub full_leaves: u32,
    /// Elements in the largest leaf.
    largest_leaf: usize,
    /// The serial number of the oldest pending node, or 0 if that bounds nothing.
    oldest: u64,
    /// The longest chain of reductions that were pending below it.
    pub levels: u8,
    /// Whether one of those cannot share a kernel with work on whole rows.
    pub stands_alone: bool,
    /// Whether it has a fold, or an operation that costs several additions.
    folds: bool,
    is_dear: bool,
}

/// The cost of a new node while its operands are being added.
pub(super) struct Tally {
    cost: Cost,
    serial: u64,
    size: usize,
}

impl Cost {
    /// Starts on the node with this serial number, of `size` elements.
    pub fn tally(serial: u64, size: usize) -> Tally {
        let cost = Self {
            operations: 1,
            leaves: 0,
            leaf_marks: 0,
            full_leaves: 0,
            largest_leaf: 0,
            oldest: serial,
            levels: 0,
            stands_alone: false,
            folds: false,
            is_dear: false,
        };
        Tally { cost, serial, size }
    }

    /// A stored operand with so many distinct elements.
    pub fn leaf(identity: u64, elements: usize) -> Self {
        Self {
            operations: 0,
            leaves: 1,
            leaf_marks: mark(identity),
            full_leaves: 1,
            largest_leaf: elements,
            oldest: u64::MAX,
            levels: 0,
            stands_alone: false,
            folds: false,
            is_dear: false,
        }
    }

    /// A lower bound on the number of distinct leaves.
    pub fn distinct_leaves(&self) -> usize {
        self.leaf_marks.count_ones() as usize
    }

    /// Whether a node of `size` elements is far larger than all that it reads, as a table of pairs
    /// is. Computing such a node again costs less than storing it.
    pub fn is_expansion(&self, size: usize) -> bool {
        size >= LEAST_EXPANSION && (1..=size / EXPANSION_FACTOR).contains(&self.largest_leaf)
    }

    pub fn reduces(&self) -> bool {
        self.levels > 0
    }

    /// How many times larger than its largest leaf a node of `size` elements is.
    pub fn repeats(&self, size: usize) -> usize {
        size.checked_div(self.largest_leaf).unwrap_or(0)
    }

    /// Whether it could be the body of a fold.
    pub fn can_be_folded(&self) -> bool {
        !self.folds
    }

    /// Whether storing a node of `size` elements beats computing it for each of `spread_to`.
    pub fn is_too_dear_to_repeat(&self, size: usize, spread_to: usize) -> bool {
        let repeats = spread_to / size.max(1);
        if self.is_dear && spread_to >= LARGE_RESULT / 4 {
            return repeats
                >= if self.is_expansion(size) {
                    MANY_REPEATS
                } else {
                    2
                };
        }
        let is_long = self.operations > 3 || self.full_leaves > 1;
        is_long && spread_to >= LARGE_RESULT && repeats >= MANY_REPEATS
    }
}

impl Tally {
    /// Adds positions that the node counts for itself, which cost as much as reading `arrays`.
    pub fn add_counter(&mut self, arrays: u32) {
        // No node has such a number.
        let identity = !(self.serial << 1 | u64::from(self.cost.leaves));
        let counter = Cost {
            full_leaves: arrays,
            ..Cost::leaf(identity, self.size)
        };
        self.add(counter, self.size);
    }

    /// Adds an operand of `size` elements.
    pub fn add(&mut self, operand: Cost, size: usize) {
        let cost = &mut self.cost;
        cost.operations += operand.operations;
        cost.leaves = cost.leaves.saturating_add(operand.leaves);
        cost.leaf_marks |= operand.leaf_marks;
        if size >= self.size {
            cost.full_leaves = cost.full_leaves.saturating_add(operand.full_leaves);
        }
        cost.largest_leaf = cost.largest_leaf.max(operand.largest_leaf);
        cost.oldest = cost.oldest.min(operand.oldest);
        cost.levels = cost.levels.max(operand.levels);
        cost.stands_alone |= operand.stands_alone;
        cost.folds |= operand.folds;
        cost.is_dear |= operand.is_dear;
    }

    pub fn make_dear(&mut self) {
        self.cost.is_dear = true;
    }

    /// Makes the node a reduction of the operand that was added.
    pub fn add_reduction(&mut self, suits_passes: bool) {
        self.cost.levels = self.cost.levels.saturating_add(1);
        self.cost.stands_alone = !suits_passes;
    }

    pub fn add_fold(&mut self) {
        self.cost.full_leaves += 2;
        self.cost.folds = true;
        self.make_dear();
    }

    /// Notes that one node below may be computed several times, in different orientations.
    pub fn allow_repeats(&mut self) {
        self.cost.oldest = 0;
    }

    pub fn finish(mut self) -> Cost {
        // Adding up counts shared nodes twice. The age of the oldest node is a second bound.
        let age = u32::try_from(self.serial - self.cost.oldest + 1).unwrap_or(u32::MAX);
        self.cost.operations = self.cost.operations.min(age);
        self.cost
    }
}

/// One of 128 bits, by Fibonacci hashing.
fn mark(identity: u64) -> u128 {
    1 << (identity.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 57)
}
