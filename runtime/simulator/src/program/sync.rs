//! Decodes barriers, and what the lanes of a warp do together.

use super::decode::Decoder;
use super::{Barrier, Collective, Operation, Reduction, Shuffle, Vote};
use crate::ptx::{Opcode, Operand, Type};

impl<'a> Decoder<'a, '_> {
    pub fn barrier(&mut self, opcode: &Opcode, operands: &'a [Operand<'a>]) -> Option<()> {
        opcode.only("cta sync arrive red aligned popc and or")?;
        let reduction = match opcode.one_of(&["popc", "and", "or"]) {
            Some("popc") => Some(Vote::Count),
            Some("and") => Some(Vote::All),
            Some(_) => Some(Vote::Any),
            None => None,
        };
        let (writes, operands, predicate) = match operands {
            [result, middle @ .., predicate] if reduction.is_some() => {
                (self.results(result)?, middle, Some(predicate))
            }
            _ => (Vec::new(), operands, None),
        };
        let number = self.source(operands.first()?, Type::U32)?;
        let threads = match operands.get(1) {
            Some(threads) => self.source(threads, Type::U32)?,
            None => self.constant(0, Type::U32),
        };
        let mut reads = vec![number, threads];
        if let Some(predicate) = predicate {
            reads.push(self.source(predicate, Type::PREDICATE)?);
        }
        let barrier = Barrier {
            waits: !opcode.has("arrive"),
            is_aligned: (opcode.name == "bar" || opcode.has("aligned")) && operands.len() == 1,
            reduction,
        };
        self.emit(Operation::Barrier(barrier), &reads, &writes);
        Some(())
    }

    pub fn collective(&mut self, opcode: &Opcode, operands: &'a [Operand<'a>]) -> Option<()> {
        let ty = opcode.last_type().unwrap_or(Type::U32);
        let reduce = |reduction| (Collective::Reduce(reduction, ty), 1);
        let modifiers: Vec<_> = opcode
            .modifiers
            .iter()
            .copied()
            .filter(|&name| name != "sync")
            .collect();
        if !opcode.has("sync") || ty.format().is_some() {
            return None;
        }
        let (collective, value_count) = match (opcode.name, &modifiers[..]) {
            ("bar", ["warp"]) => (Collective::Sync, 0),
            ("shfl", ["up"]) => (Collective::Shuffle(Shuffle::Up), 3),
            ("shfl", ["down"]) => (Collective::Shuffle(Shuffle::Down), 3),
            ("shfl", ["bfly"]) => (Collective::Shuffle(Shuffle::Butterfly), 3),
            ("shfl", ["idx"]) => (Collective::Shuffle(Shuffle::Index), 3),
            ("vote", ["all"]) => (Collective::Vote(Vote::All), 1),
            ("vote", ["any"]) => (Collective::Vote(Vote::Any), 1),
            ("vote", ["uni"]) => (Collective::Vote(Vote::Uniform), 1),
            ("vote", ["ballot"]) => (Collective::Vote(Vote::Ballot), 1),
            ("match", ["any"]) => (Collective::MatchAny, 1),
            ("match", ["all"]) => (Collective::MatchAll, 1),
            ("redux", ["add"]) => reduce(Reduction::Add),
            ("redux", ["min"]) => reduce(Reduction::Min),
            ("redux", ["max"]) => reduce(Reduction::Max),
            ("redux", ["and"]) => reduce(Reduction::And),
            ("redux", ["or"]) => reduce(Reduction::Or),
            ("redux", ["xor"]) => reduce(Reduction::Xor),
            _ => return None,
        };
        let (mask, rest) = operands.split_last()?;
        let (writes, values) = match rest {
            [results, values @ ..] => (self.results(results)?, values),
            [] => (Vec::new(), rest),
        };
        if values.len() != value_count {
            return None;
        }
        let mut reads = vec![self.source(mask, Type::U32)?];
        for value in values {
            reads.push(self.source(value, ty)?);
        }
        self.emit(Operation::Collective(collective), &reads, &writes);
        Some(())
    }
}
