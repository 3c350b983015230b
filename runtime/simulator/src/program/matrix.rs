//! Decodes the tensor cores' instructions: `wmma`, `mma` and `ldmatrix`.

use super::decode::Decoder;
use super::operands::Place;
use super::{Collective, Fixed, Operation, Shuffle, Special};
use crate::arithmetic::Rounding;
use crate::ptx::{Kind, Opcode, Operand, StateSpace, Type};
use crate::registers::{ALL, Register, Registers, WARP};

/// A matrix that is spread over a warp's registers, in the layout that PTX gives for `mma`.
///
/// It is cut into tiles of 8 rows, taken down each column of tiles in turn. In a tile, each of
/// four lanes holds a run of neighbours in a row. `B` is kept transposed, so its tiles go across.
#[derive(Clone)]
struct Fragment {
    rows: usize,
    columns: usize,
    ty: Type,
    run: usize,
    is_transposed: bool,
    registers: Vec<Register>,
}

impl Fragment {
    /// `role` is the letter of the matrix in `D = A × B + C`.
    fn new(role: &str, [m, n, k]: [usize; 3], ty: Type, registers: Vec<Register>) -> Option<Self> {
        let per_register = (32 / ty.bits as usize).max(1);
        let (rows, columns, run) = match role {
            "a" => (m, k, per_register),
            "b" => (n, k, per_register),
            _ => (m, n, 2),
        };
        let fragment = Self {
            rows,
            columns,
            ty,
            run,
            is_transposed: role == "b",
            registers,
        };
        let is_tiled = rows % 8 == 0 && columns % (4 * run) == 0 && rows * columns > 0;
        (is_tiled && fragment.registers.len() * per_register >= fragment.per_lane())
            .then_some(fragment)
    }

    fn per_lane(&self) -> usize {
        self.rows * self.columns / WARP
    }

    fn per_register(&self) -> usize {
        (32 / self.ty.bits as usize).max(1)
    }

    /// The row and column of one of a lane's elements.
    fn position(&self, lane: usize, element: usize) -> (usize, usize) {
        let tile = element / self.run;
        let (tiles_down, tiles_across) = (self.rows / 8, self.columns / (4 * self.run));
        let (down, across) = match self.is_transposed {
            true => (tile / tiles_across, tile % tiles_across),
            false => (tile % tiles_down, tile / tiles_down),
        };
        let row = down * 8 + lane / 4;
        let column = (across * 4 + lane % 4) * self.run + element % self.run;
        (row, column)
    }

    /// The register that holds an element, and the element's lowest bit there.
    fn slot(&self, element: usize) -> (Register, u32) {
        let per_register = self.per_register();
        (
            self.registers[element / per_register],
            (element % per_register) as u32 * self.ty.bits,
        )
    }

    /// The whole matrix, row by row.
    fn read(&self, registers: &Registers) -> Vec<f64> {
        let mut matrix = vec![0.0; self.rows * self.columns];
        for element in 0..self.per_lane() {
            let (register, shift) = self.slot(element);
            for (lane, bits) in registers.wide(register).into_iter().enumerate() {
                let (row, column) = self.position(lane, element);
                matrix[row * self.columns + column] = match self.ty.format() {
                    Some(format) => format.decode(bits >> shift),
                    None => self.ty.extend(bits >> shift) as i64 as f64,
                };
            }
        }
        matrix
    }

    fn write(&self, registers: &mut Registers, matrix: &[f64], saturates: bool) {
        for element in 0..self.per_lane() {
            let (register, shift) = self.slot(element);
            for lane in 0..WARP {
                let (row, column) = self.position(lane, element);
                let value = matrix[row * self.columns + column];
                let bits = match self.ty.format() {
                    Some(format) => format.encode(value.into(), Rounding::NearestEven),
                    None if saturates => self.ty.saturate(value as i128),
                    None => value as i64 as u64,
                };
                let lower = registers.get(register, lane) & !(u64::MAX << shift);
                registers.set(register, lane, bits << shift | lower);
            }
        }
    }
}

/// A matrix in memory.
#[derive(Clone, Copy)]
struct Stored {
    matrix: Place,
    stride: Register,
    /// Whether the fragment's rows are contiguous there.
    is_by_rows: bool,
}

impl<'a> Decoder<'a, '_> {
    pub fn matrix(&mut self, opcode: &Opcode, operands: &'a [Operand<'a>]) -> Option<()> {
        self.sync_warp();
        if opcode.name == "ldmatrix" {
            return self.load_tiles(opcode, operands);
        }
        let name = *opcode.modifiers.iter().find(|name| shape(name).is_some())?;
        let common = "sync aligned row col mma load store a b c d global shared shared::cta";
        opcode.only(&format!("{name} {common} satfinite rn"))?;
        let shape = shape(name)?;
        if opcode.has("load") || opcode.has("store") {
            self.transfer_fragment(opcode, operands, shape)?;
            self.sync_warp();
            return Some(());
        }
        self.multiply(opcode, operands, shape)
    }

    fn sync_warp(&mut self) {
        let all = self.constant(ALL.into(), Type::U32);
        self.emit(Operation::Collective(Collective::Sync), &[all], &[]);
    }

    fn multiply(
        &mut self,
        opcode: &Opcode,
        operands: &'a [Operand<'a>],
        shape: [usize; 3],
    ) -> Option<()> {
        let half = Type::named("f16")?;
        let [d_type, a_type, b_type, c_type] = match opcode.types[..] {
            [d, c] => [d, half, half, c],
            [d, a, b, c] => [d, a, b, c],
            _ => return None,
        };
        let [d, a, b, c] = operands else {
            return None;
        };
        // On halves, this shape is four products with a layout of their own.
        if shape == [8, 8, 4] && a_type != Type::F64 {
            return None;
        }
        let a = Fragment::new("a", shape, a_type, self.sources(a, word_of(a_type))?)?;
        let b = Fragment::new("b", shape, b_type, self.sources(b, word_of(b_type))?)?;
        let c = Fragment::new("c", shape, c_type, self.sources(c, word_of(c_type))?)?;
        let d = Fragment::new("d", shape, d_type, self.results(d)?)?;
        let reads = [&a.registers[..], &b.registers, &c.registers].concat();
        let writes = d.registers.clone();
        let saturates = opcode.has("satfinite");
        let [_, n, k] = shape;
        let compute = move |registers: &mut Registers, _| {
            let a = a.read(registers);
            let b = b.read(registers);
            let mut sums = c.read(registers);
            for (sums, row) in sums.chunks_mut(n).zip(a.chunks(k)) {
                for (sum, column) in sums.iter_mut().zip(b.chunks(k)) {
                    *sum += row.iter().zip(column).map(|(a, b)| a * b).sum::<f64>();
                }
            }
            d.write(registers, &sums, saturates);
        };
        self.emit(Operation::Compute(Box::new(compute)), &reads, &writes);
        Some(())
    }

    /// `wmma.load` and `wmma.store` become ordinary loads and stores, which are checked as such.
    fn transfer_fragment(
        &mut self,
        opcode: &Opcode,
        operands: &'a [Operand<'a>],
        shape: [usize; 3],
    ) -> Option<()> {
        let ty = opcode.last_type()?;
        let role = opcode.one_of(&["a", "b", "c", "d"])?;
        let is_load = opcode.has("load");
        let (registers, address) = match operands {
            [registers, address, ..] if is_load => (self.results(registers)?, address),
            [address, registers, ..] => (self.sources(registers, word_of(ty))?, address),
            _ => return None,
        };
        let fragment = Fragment::new(role, shape, ty, registers)?;
        let matrix = self.place(address, opcode.space())?;
        let is_by_rows = opcode.has("row") != (role == "b");
        let packed = if is_by_rows {
            fragment.columns
        } else {
            fragment.rows
        };
        let stride = match operands.get(2) {
            Some(stride) => self.source(stride, Type::U32)?,
            None => self.constant(packed as u64, Type::U32),
        };
        let stored = Stored {
            matrix,
            stride,
            is_by_rows,
        };
        let per_register = fragment.per_register();
        let used = fragment.per_lane() / per_register;
        // As on a card, what a lane holds of one row moves together, up to 8 bytes of it.
        let is_pair = is_by_rows && ty.bits == 32 && fragment.run == 2;
        let groups = fragment.registers[..used].chunks(if is_pair { 2 } else { 1 });
        for (index, group) in groups.enumerate() {
            let element = index * group.len() * per_register;
            let layout = fragment.clone();
            if is_by_rows || per_register == 1 {
                let place = self.locate(stored, ty, move |lane| layout.position(lane, element));
                match is_load {
                    true => self.load(place, word_of(ty), group)?,
                    false => self.store(place, word_of(ty), group)?,
                }
            } else if is_load && ty.bits == 16 {
                self.load_turned_tile(stored, ty, layout.position(0, element), group[0])?;
            } else {
                self.transfer_elements(stored, &layout, element, is_load)?;
            }
        }
        // A fragment of halves has more registers than it needs. They repeat the first ones.
        for (index, &spare) in fragment
            .registers
            .iter()
            .enumerate()
            .skip(used)
            .filter(|_| is_load)
        {
            self.copy(spare, fragment.registers[index % used])?;
        }
        Some(())
    }

    /// Where each lane finds the element at its row and column.
    fn locate(
        &mut self,
        stored: Stored,
        ty: Type,
        position: impl Fn(usize) -> (usize, usize) + Send + Sync + 'static,
    ) -> Place {
        let lane = self.linker.fixed(Fixed::Special(Special::Lane), false);
        let base = self.temporary(true);
        let inputs = [stored.matrix.base, stored.stride, lane];
        self.calculate(base, &inputs, move |[start, stride, lane, _]| {
            let (major, minor) = match position(lane as usize) {
                (row, column) if stored.is_by_rows => (row, column),
                (row, column) => (column, row),
            };
            start.wrapping_add((major as u64 * stride + minor as u64) * ty.bytes() as u64)
        });
        Place {
            base,
            ..stored.matrix
        }
    }

    /// Loads the 8 by 8 halves at a corner as they lie in memory, and then transposes them.
    fn load_turned_tile(
        &mut self,
        stored: Stored,
        ty: Type,
        (top, left): (usize, usize),
        result: Register,
    ) -> Option<()> {
        let place = self.locate(stored, ty, move |lane| {
            (top + lane % 4 * 2, left + lane / 4)
        });
        self.load(place, word_of(ty), &[result])?;
        let transpose = move |registers: &mut Registers, _| {
            let words = registers.wide(result);
            let half = |row: usize, column: usize| words[column * 4 + row / 2] >> (row % 2 * 16);
            for lane in 0..WARP {
                let [low, high] = [0, 1].map(|side| half(lane / 4, lane % 4 * 2 + side) & 0xffff);
                registers.set(result, lane, high << 16 | low);
            }
        };
        self.emit(
            Operation::Compute(Box::new(transpose)),
            &[result],
            &[result],
        );
        Some(())
    }

    /// Moves the elements of one register singly, from `first` on.
    fn transfer_elements(
        &mut self,
        stored: Stored,
        fragment: &Fragment,
        first: usize,
        is_load: bool,
    ) -> Option<()> {
        let part = Type::unsigned(fragment.ty.bits);
        let mut parts = Vec::new();
        for element in first..first + fragment.per_register() {
            let layout = fragment.clone();
            let place = self.locate(stored, part, move |lane| layout.position(lane, element));
            let value = self.temporary(false);
            if is_load {
                self.load(place, part, &[value])?;
            } else {
                let (register, shift) = fragment.slot(element);
                self.calculate(value, &[register], move |[word, ..]| word >> shift);
                self.store(place, part, &[value])?;
            }
            parts.push(value);
        }
        if is_load {
            self.pack(fragment.slot(first).0, &parts, part);
        }
        Some(())
    }

    /// `ldmatrix`: eight lanes give the addresses of the rows of each tile of 8 by 8.
    fn load_tiles(&mut self, opcode: &Opcode, operands: &'a [Operand<'a>]) -> Option<()> {
        opcode.only("sync aligned m8n8 x1 x2 x4 trans shared shared::cta")?;
        let [results, address] = operands else {
            return None;
        };
        let results = self.results(results)?;
        let rows = self.place(address, StateSpace::Shared)?;
        let lane = self.linker.fixed(Fixed::Special(Special::Lane), false);
        let all = self.constant(ALL.into(), Type::U32);
        let last_lane = self.constant(WARP as u64 - 1, Type::U32);
        let own_row = self.temporary(false);
        self.copy(own_row, rows.base)?;
        let place = Place {
            base: self.temporary(false),
            ..rows
        };
        let halves = [self.temporary(false), self.temporary(false)];
        let is_transposed = opcode.has("trans");
        for (&result, tile) in results.iter().zip(0..) {
            let parts = if is_transposed {
                &halves[..]
            } else {
                &[result]
            };
            let part = Type::unsigned(32 / parts.len() as u32);
            for (&value, within) in parts.iter().zip(0..) {
                let position = move |lane: u64| match is_transposed {
                    true => (lane % 4 * 2 + within, lane / 4),
                    false => (lane / 4, lane % 4 * 2),
                };
                self.calculate(place.base, &[lane], move |[lane, ..]| {
                    tile * 8 + position(lane).0
                });
                let shuffle = Operation::Collective(Collective::Shuffle(Shuffle::Index));
                self.emit(
                    shuffle,
                    &[all, own_row, place.base, last_lane],
                    &[place.base],
                );
                self.calculate(place.base, &[place.base, lane], move |[row, lane, ..]| {
                    row + position(lane).1 * 2
                });
                self.load(place, part, &[value])?;
            }
            if is_transposed {
                self.pack(result, parts, part);
            }
        }
        self.sync_warp();
        Some(())
    }
}

/// The type of a register that holds such elements.
fn word_of(ty: Type) -> Type {
    if ty.bits < 32 {
        Type::new(Kind::Unsigned, 32)
    } else {
        ty
    }
}

/// `m16n8k16`
fn shape(name: &str) -> Option<[usize; 3]> {
    let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
    let (n, k) = rest.split_once('k')?;
    let size = |digits: &str| digits.parse::<u8>().ok().map(usize::from);
    Some([size(m)?, size(n)?, size(k)?])
}
