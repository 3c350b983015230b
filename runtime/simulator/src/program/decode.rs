//! Turns one function's statements into instructions. Here are arithmetic and control flow.
//!
//! Each step gives `None` for what the simulator lacks, and the statement is then refused by name.

use super::link::Linker;
use super::operands::Names;
use super::{Call, Callee, Instruction, Operation, Routine};
use crate::Error;
use crate::arithmetic::{Formula, Values, fast};
use crate::ptx::{Declared, Function, Opcode, Operand, SourceLine, Statement, Type};
use crate::registers::Register;

pub struct Decoder<'a, 'l> {
    pub linker: &'l mut Linker<'a>,
    pub function: &'a Function<'a>,
    pub routine: Routine,
    pub names: Names<'a>,
    body: Vec<Instruction>,
    /// These three are of the statement in hand.
    pub scope: usize,
    pub line: SourceLine,
    pub guard: Option<(Register, bool)>,
    /// What the statement is refused for, if that is an operand and not its opcode.
    pub unknown: Option<&'a str>,
}

impl<'a, 'l> Decoder<'a, 'l> {
    pub fn decode(
        linker: &'l mut Linker<'a>,
        routine: usize,
    ) -> Result<(Vec<Instruction>, Routine), Error> {
        let lines = linker.symbols.lines;
        let index = linker.program.routines[routine].function;
        let function = &linker.symbols.tree.functions[index];
        let first_call = linker.first_calls[routine];
        let mut decoder = Self {
            linker,
            function,
            routine: Routine {
                function: index,
                ..Routine::default()
            },
            names: Names::new(function),
            body: Vec::new(),
            scope: 0,
            line: first_call,
            guard: None,
            unknown: None,
        };
        decoder.lay_out_frame();
        let mut starts = Vec::new();
        for statement in &function.statements {
            let start = decoder.body.len();
            starts.push(start);
            let line = lines.line(statement.mark);
            decoder.line = if line.is_known() { line } else { first_call };
            if decoder.statement(statement).is_none() {
                let name = decoder.unknown.unwrap_or(statement.opcode).into();
                return Err(Error::Unsupported {
                    name,
                    location: lines.location(decoder.line),
                });
            }
            if decoder.body.len() == start {
                decoder.emit(Operation::Nothing, &[], &[]);
            }
            for instruction in &mut decoder.body[start..] {
                instruction.is_in_header = lines.is_in_header(statement.mark);
            }
            decoder.body.last_mut().expect("one was emitted").is_counted = true;
        }
        starts.push(decoder.body.len());
        decoder
            .body
            .push(Instruction::bare(decoder.leave(), decoder.line));
        for target in decoder.body.iter_mut().flat_map(Instruction::targets_mut) {
            *target = starts[*target];
        }
        Ok((decoder.body, decoder.routine))
    }

    fn statement(&mut self, statement: &'a Statement<'a>) -> Option<()> {
        self.scope = statement.scope;
        self.guard = match statement.guard {
            Some((name, is_negated)) => Some((
                self.register(name).filter(|guard| !guard.is_wide)?,
                is_negated,
            )),
            None => None,
        };
        let opcode = &Opcode::new(statement.opcode);
        let operands = &statement.operands[..];
        let operation = match opcode.name {
            "mov" => return self.mov(opcode, operands),
            "ld" | "ldu" | "st" | "atom" | "red" => return self.memory(opcode, operands),
            "cvta" | "isspacep" => return self.address_space(opcode, operands),
            "cp" => return self.async_copy(opcode, operands),
            "bar" | "barrier" if !opcode.has("warp") => return self.barrier(opcode, operands),
            "bar" | "shfl" | "vote" | "match" | "redux" => {
                return self.collective(opcode, operands);
            }
            "wmma" | "mma" | "ldmatrix" => return self.matrix(opcode, operands),
            "call" => return self.call(operands),
            "brx" => return self.branch_table(operands),
            "activemask" => {
                let result = self.result(operands.first()?)?;
                self.emit(Operation::ActiveMask, &[], &[result]);
                return Some(());
            }
            "bra" => Operation::Branch(self.label(operands.first()?.name()?)?),
            "ret" => self.leave(),
            "exit" => Operation::Exit,
            "trap" | "brkpt" => Operation::Trap,
            "membar" | "fence" => Operation::Fence {
                is_device_wide: !opcode.has("cta"),
            },
            "nanosleep" => Operation::Sleep,
            "prefetch" | "prefetchu" | "pmevent" => Operation::Nothing,
            _ => return self.arithmetic(opcode, operands),
        };
        self.emit(operation, &[], &[]);
        Some(())
    }

    fn leave(&self) -> Operation {
        if self.function.is_kernel {
            Operation::Exit
        } else {
            Operation::Return
        }
    }

    fn arithmetic(&mut self, opcode: &Opcode, operands: &'a [Operand<'a>]) -> Option<()> {
        let formula = Formula::of(opcode)?;
        let (results, sources) = operands.split_first()?;
        let mut results = self.results(results)?;
        let typed = sources.iter().zip(&formula.sources);
        let mut reads: Vec<_> = typed
            .map(|(source, &ty)| self.source(source, ty))
            .collect::<Option<_>>()?;
        let uses_carry = opcode.has("cc") || matches!(opcode.name, "addc" | "subc" | "madc");
        if uses_carry {
            reads.push(self.carry());
        }
        if opcode.has("cc") {
            results.push(self.carry());
        }
        if sources.len() + usize::from(uses_carry) != formula.sources.len() {
            return None;
        }
        let compute = fast::compute(opcode, &results, &reads);
        let compute = compute.unwrap_or_else(|| formula.bind(results.clone(), reads.clone()));
        let operation = match opcode.name {
            "selp" => Operation::Select(compute),
            _ => Operation::Compute(compute),
        };
        self.emit(operation, &reads, &results);
        Some(())
    }

    fn mov(&mut self, opcode: &Opcode, operands: &'a [Operand<'a>]) -> Option<()> {
        let ty = opcode.last_type()?;
        match operands {
            [Operand::Vector(parts), whole] if matches!(parts.len(), 2 | 4) => {
                let bits = u64::from(ty.bits) / parts.len() as u64;
                let results = self.results(&operands[0])?;
                let whole = self.source(whole, ty)?;
                let split = Formula::several(&[ty], move |[a, ..]| {
                    [0, 1, 2, 3].map(|i| a >> (i * bits % 64))
                });
                let compute = split.bind(results.clone(), vec![whole]);
                self.emit(Operation::Compute(compute), &[whole], &results);
            }
            [whole, Operand::Vector(parts)] if matches!(parts.len(), 2 | 4) && ty.bits >= 16 => {
                let part = Type::unsigned(ty.bits / parts.len() as u32);
                let parts = self.sources(&operands[1], part)?;
                let whole = self.result(whole)?;
                self.pack(whole, &parts, part);
            }
            [
                result,
                Operand::Name("%clock" | "%clock64" | "%globaltimer"),
            ] => {
                let result = self.result(result)?;
                self.emit(Operation::Clock, &[], &[result]);
            }
            [result, source] => {
                let source = self.source(source, ty)?;
                self.assign(result, source)?;
            }
            _ => return None,
        }
        Some(())
    }

    /// Joins up to four narrow values, the first lowest.
    pub fn pack(&mut self, whole: Register, parts: &[Register], part: Type) {
        self.calculate(whole, parts, move |values| {
            values
                .iter()
                .rev()
                .fold(0, |whole, &next| whole << part.bits | part.truncate(next))
        });
    }

    fn label(&self, name: &str) -> Option<usize> {
        match self.function.lookup(self.scope, name)? {
            (_, Declared::Label(statement)) => Some(statement),
            _ => None,
        }
    }

    fn branch_table(&mut self, operands: &'a [Operand<'a>]) -> Option<()> {
        let [index, Operand::Name(table)] = operands else {
            return None;
        };
        let (_, Declared::BranchTargets(labels)) = self.function.lookup(self.scope, table)? else {
            return None;
        };
        let targets = labels
            .iter()
            .map(|label| self.label(label))
            .collect::<Option<_>>()?;
        let index = self.source(index, Type::U32)?;
        self.emit(Operation::BranchTable(targets), &[index], &[]);
        Some(())
    }

    fn call(&mut self, operands: &'a [Operand<'a>]) -> Option<()> {
        let (results, rest) = match operands {
            [Operand::List(results), rest @ ..] => (&results[..], rest),
            _ => (&[][..], operands),
        };
        let arguments = match rest.get(1) {
            Some(Operand::List(arguments)) => &arguments[..],
            _ => &[],
        };
        let name = rest.first()?.name()?;
        self.unknown = Some(name);
        let callee = match name {
            "vprintf" if arguments.len() == 2 => Callee::Printf,
            "__assertfail" if !arguments.is_empty() => Callee::AssertFail,
            _ => match self.register(name) {
                Some(pointer) => Callee::Pointer(pointer),
                None => Callee::Routine(self.linker.routine(name, self.line)?),
            },
        };
        self.unknown = None;
        let places = |list: &[Operand]| {
            list.iter()
                .map(|slot| self.frame_slot(slot.name()?))
                .collect::<Option<_>>()
        };
        let call = Call {
            callee,
            results: places(results)?,
            arguments: places(arguments)?,
        };
        self.emit(Operation::Call(Box::new(call)), &[], &[]);
        Some(())
    }

    pub fn emit(&mut self, operation: Operation, reads: &[Register], writes: &[Register]) {
        self.body.push(Instruction {
            guard: self.guard,
            reads: reads.to_vec(),
            writes: writes.to_vec(),
            ..Instruction::bare(operation, self.line)
        });
    }

    /// Emits a step that is only part of a PTX instruction.
    pub fn calculate(
        &mut self,
        result: Register,
        reads: &[Register],
        formula: impl Fn(Values) -> u64 + Send + Sync + 'static,
    ) {
        let compute = Formula::new(&[], formula).bind(vec![result], reads.to_vec());
        self.emit(Operation::Compute(compute), reads, &[result]);
    }

    pub fn copy(&mut self, result: Register, source: Register) -> Option<()> {
        self.emit(
            Operation::Compute(fast::copy(result, source)?),
            &[source],
            &[result],
        );
        Some(())
    }
}
