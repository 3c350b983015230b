//! Arrays that several threads share give the answers of the same work done in order.

use crate::turn;
use cuprite::prelude::*;
use rand_mt::Mt;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, Mutex};
use std::thread;

const THREADS: u32 = 4;
const SLOTS: usize = 3;
const OPERATIONS: u32 = 16;
/// A thread keeps what it took for this many of its steps, while others write to the source.
const KEPT_FOR: usize = 3;

/// One step on one of the shared square matrices.
#[derive(Clone, Copy, Debug)]
struct Step {
    slot: usize,
    /// What is done while the slot is locked, and what is done later with what that took.
    access: u32,
    work: u32,
    number: usize,
}

impl Step {
    fn draw(random: &mut Mt, side: usize) -> Self {
        Self {
            slot: random.next_u32() as usize % SLOTS,
            access: random.next_u32() % OPERATIONS,
            work: random.next_u32() % OPERATIONS,
            number: random.next_u32() as usize % (side - 2),
        }
    }

    /// Changes the matrix or not, and takes a vector or matrix that may share its memory.
    fn access(self, matrix: &mut Array) -> Array {
        let n = self.number;
        match self.access {
            0 => matrix.assign(s![n], n),
            1 => matrix.assign(s![.., n + 1], matrix.slice(s![.., n]) + 1),
            2 => matrix.add_slice(s![1.., 1..], matrix.slice(s![..-1, ..-1]) % 3),
            3 => matrix.scatter_add([n, 0, n], 1),
            4 => matrix.assign_where(matrix.gt(50), n),
            5 => *matrix = (&*matrix * 3 + matrix.t()) % 101,
            6 => *matrix = matrix.roll(n, 1).t(),
            7 => *matrix = initial(matrix.len(), n),
            8 | 9 => return matrix.slice(s![n]),
            10 => return matrix.slice(s![..;-2, n..]),
            11 => return matrix.slice(s![.., n]) * matrix.slice(s![n]),
            12 => return matrix.diagonal(),
            _ => {}
        }
        match n % 3 {
            0 => matrix.clone(),
            1 => matrix.slice(s![n..n + 2]),
            _ => matrix.slice(s![0, 0..1]).copy(),
        }
    }

    /// A digest of something computed from what was taken.
    fn work(self, mut taken: Array) -> i64 {
        let result = match self.work {
            0 => taken.sum_axis(0),
            1 => taken.cumsum(-1),
            2 => taken.sort(0),
            3 => taken.flatten().convolve(arange(3), ConvolveMode::Same),
            4 => taken.filter(taken.gt(20)),
            5 => taken.take([0, -1], 0),
            6 => concat([&taken, &(&taken + 1)], 0),
            7 => {
                taken.assign(s![0], -1);
                taken
            }
            8 => {
                eval_pending();
                taken * 2
            }
            9 => {
                free_unused_memory();
                taken.t()
            }
            10 => {
                let host = taken.to(Device::Cpu);
                let values = host.as_slice::<i64>();
                thread::yield_now();
                return digest(values);
            }
            11 => return 0,
            _ => taken.eval() + 1,
        };
        digest(&result.to_vec())
    }
}

fn initial(side: usize, offset: usize) -> Array {
    (arange(side * side).reshape((side, side)) + offset) % 97
}

fn digest(values: &[i64]) -> i64 {
    let mix = |digest: i64, &value: &i64| digest.wrapping_mul(31).wrapping_add(value);
    values.iter().fold(values.len() as i64, mix)
}

/// Every step with its digest, in the order in which they got their locks.
fn run_at_once(seed: u32, side: usize, steps_each: usize) -> Vec<(usize, Step, i64)> {
    let slots: [Mutex<Array>; SLOTS] = std::array::from_fn(|slot| Mutex::new(initial(side, slot)));
    let tickets = AtomicUsize::new(0);
    let run_thread = |number: u32| {
        let mut random = Mt::new(seed * THREADS + number);
        let mut kept = VecDeque::new();
        let mut done = Vec::new();
        let mut finish = |(ticket, step, taken): (usize, Step, Array)| {
            done.push((ticket, step, step.work(taken)));
        };
        for _ in 0..steps_each {
            let step = Step::draw(&mut random, side);
            let mut matrix = slots[step.slot].lock().unwrap();
            kept.push_back((
                tickets.fetch_add(1, Relaxed),
                step,
                step.access(&mut matrix),
            ));
            drop(matrix);
            if kept.len() > KEPT_FOR {
                finish(kept.pop_front().unwrap());
            }
        }
        kept.into_iter().for_each(finish);
        done
    };
    let mut all: Vec<_> = thread::scope(|scope| {
        let spawn = |number| scope.spawn(move || run_thread(number));
        let threads: Vec<_> = (0..THREADS).map(spawn).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });
    all.sort_by_key(|&(ticket, ..)| ticket);
    all
}

#[test]
fn shared_arrays_behave_as_in_order() {
    let _turn = turn();
    // A GPU compiles a kernel for each new expression. Large matrices have their slices moved out.
    let scale = if gpu_available() { 1 } else { 20 };
    for (seed, side, steps_each) in [
        (1, 5, 100 * scale),
        (2, 24, 100 * scale),
        (3, 420, 10 * scale),
    ] {
        let steps = run_at_once(seed, side, steps_each);
        let mut slots: [Array; SLOTS] = std::array::from_fn(|slot| initial(side, slot));
        for (ticket, step, digest) in steps {
            let taken = step.access(&mut slots[step.slot]).copy();
            assert_eq!(
                step.work(taken),
                digest,
                "seed {seed}, step {ticket}: {step:?}"
            );
        }
    }
}

#[test]
fn a_routine_keeps_its_slice_while_the_source_is_written_or_freed() {
    let _turn = turn();
    for is_freed in [false, true] {
        let mut big = ones(2_000_000).copy();
        let part = big.slice(s![..300_000]);
        let is_done = AtomicBool::new(false);
        thread::scope(|scope| {
            let reader = scope.spawn(|| {
                let convolve = |_| part.convolve(ones(200), ConvolveMode::Valid);
                let results: Vec<Array> = (0..3).map(convolve).collect();
                is_done.store(true, Relaxed);
                results
            });
            while !is_done.load(Relaxed) && !reader.is_finished() {
                big.assign(s![..400_000], 7);
                if is_freed {
                    big = zeros(2_000_000).copy();
                    free_unused_memory();
                }
                synchronize();
            }
            for result in reader.join().unwrap() {
                assert!(result.eq(200).all().item::<bool>());
            }
        });
    }
}

#[test]
fn threads_may_evaluate_the_same_lazy_arrays() {
    let _turn = turn();
    let base = arange(12).reshape((4, 3)).copy();
    for round in 0..500 {
        let scaled = &base * round;
        let lazy = [&scaled + 1, &scaled - &base, scaled.t().t() * 2, scaled];
        let start = Barrier::new(3);
        let evaluate = |first: usize| {
            start.wait();
            for index in 0..lazy.len() {
                let _ = lazy[(first + index) % lazy.len()].eval();
            }
        };
        thread::scope(|scope| {
            for first in 0..3 {
                scope.spawn(move || evaluate(first));
            }
        });
        let last = lazy.map(|array| array.slice(s![3, 2]).item::<i32>());
        assert_eq!(
            last,
            [11 * round + 1, 11 * round - 11, 22 * round, 11 * round]
        );
    }
}
