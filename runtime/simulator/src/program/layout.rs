//! Orders a function's code so that a warp reconverges if its rearmost lanes always run first.
//!
//! Every branch then leads forward, but for one at the very end of each loop. So lanes that part
//! meet again at the first place that both must pass, and go round a loop together.

use super::{Instruction, Operation};
use std::ops::Range;

/// A run of instructions that is entered only at its start.
struct BasicBlock {
    range: Range<usize>,
    /// The next block in the text comes last, if it is one of them.
    successors: Vec<usize>,
    predecessors: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Block(usize),
    /// The end of a loop: a branch back to this block.
    Latch(usize),
}

/// Gives the body in its new order, with targets as they are once it is placed at `entry`.
pub fn arrange(body: Vec<Instruction>, entry: usize) -> Vec<Instruction> {
    let (blocks, block_of) = basic_blocks(&body);
    let mut pieces = Vec::new();
    order(&blocks, 0, vec![true; blocks.len()], &mut pieces);

    let mut body: Vec<_> = body.into_iter().map(Some).collect();
    let mut code: Vec<Instruction> = Vec::new();
    // Until all is placed, targets are indices into `pieces`.
    let mut starts = Vec::new();
    let mut piece_of = vec![0; blocks.len()];
    let mut latch_of = vec![None; blocks.len()];
    for (index, &piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Block(block) => piece_of[block] = index,
            Piece::Latch(block) => latch_of[block] = Some(index),
        }
    }
    for (index, &piece) in pieces.iter().enumerate() {
        starts.push(entry + code.len());
        let destination = |block: usize| match latch_of[block] {
            Some(latch) if piece_of[block] <= index => latch,
            _ => piece_of[block],
        };
        let jump = match piece {
            Piece::Latch(block) => Some(piece_of[block]),
            Piece::Block(block) => {
                code.extend(
                    body[blocks[block].range.clone()]
                        .iter_mut()
                        .filter_map(Option::take),
                );
                let last = code.last_mut().expect("no block is empty");
                for target in last.targets_mut() {
                    *target = destination(block_of[*target]);
                }
                let next = last.falls_through().then(|| destination(block + 1));
                next.filter(|&next| next != index + 1)
            }
        };
        if let Some(target) = jump {
            let line = code.last().expect("a block comes first").line;
            code.push(Instruction::bare(Operation::Branch(target), line));
        }
    }
    for target in code.iter_mut().flat_map(Instruction::targets_mut) {
        *target = starts[*target];
    }
    code
}

/// The blocks, and the block of each instruction.
fn basic_blocks(body: &[Instruction]) -> (Vec<BasicBlock>, Vec<usize>) {
    let mut is_start = vec![false; body.len() + 1];
    is_start[0] = true;
    for (at, instruction) in body.iter().enumerate() {
        for &target in instruction.targets() {
            is_start[target] = true;
        }
        is_start[at + 1] |= !instruction.targets().is_empty() || !instruction.falls_through();
    }
    let starts: Vec<_> = (0..=body.len()).filter(|&at| is_start[at]).collect();
    let mut blocks = Vec::new();
    let mut block_of = Vec::new();
    for pair in starts.windows(2) {
        block_of.resize(pair[1], blocks.len());
        blocks.push(BasicBlock {
            range: pair[0]..pair[1],
            successors: Vec::new(),
            predecessors: Vec::new(),
        });
    }
    for block in 0..blocks.len() {
        let last = &body[blocks[block].range.end - 1];
        let targets = last.targets().iter().map(|&target| block_of[target]);
        for successor in targets.chain(last.falls_through().then_some(block + 1)) {
            blocks[block].successors.push(successor);
            blocks[successor].predecessors.push(block);
        }
    }
    (blocks, block_of)
}

/// Appends the blocks that `head` leads to among those `inside`, with each loop in one stretch.
///
/// Loops are the strongly connected components, by Kosaraju's two passes. Within a loop, the
/// branches back to its head are set aside, and the rest is ordered in the same way.
fn order(blocks: &[BasicBlock], head: usize, inside: Vec<bool>, pieces: &mut Vec<Piece>) {
    let sorted = reverse_postorder(blocks, head, inside);
    let mut is_unplaced = vec![false; blocks.len()];
    for &block in &sorted[1..] {
        is_unplaced[block] = true;
    }
    pieces.push(Piece::Block(head));
    for &block in &sorted[1..] {
        if !is_unplaced[block] {
            continue;
        }
        let mut members = Vec::new();
        let mut pending = blocks[block].predecessors.clone();
        while let Some(member) = pending.pop() {
            if std::mem::take(&mut is_unplaced[member]) {
                members.push(member);
                pending.extend(&blocks[member].predecessors);
            }
        }
        is_unplaced[block] = false;
        if members.is_empty() {
            pieces.push(Piece::Block(block));
            continue;
        }
        let mut inside = vec![false; blocks.len()];
        for member in members {
            inside[member] = true;
        }
        order(blocks, block, inside, pieces);
        pieces.push(Piece::Latch(block));
    }
}

fn reverse_postorder(
    blocks: &[BasicBlock],
    head: usize,
    mut is_unvisited: Vec<bool>,
) -> Vec<usize> {
    let mut finished = Vec::new();
    let mut path = vec![(head, blocks[head].successors.iter())];
    is_unvisited[head] = false;
    while let Some((block, successors)) = path.last_mut() {
        if let Some(&next) = successors.find(|&&next| is_unvisited[next]) {
            is_unvisited[next] = false;
            path.push((next, blocks[next].successors.iter()));
        } else {
            finished.push(*block);
            path.pop();
        }
    }
    finished.reverse();
    finished
}
