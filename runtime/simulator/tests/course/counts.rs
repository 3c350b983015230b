//! Counts against Nsight Compute's.

use crate::check_correct_kernels;
use crate::recording::recorded;
use cuprite_simulator::Counts;

/// Kernels whose traffic on a card is not that of their PTX.
const OTHER_TRAFFIC: [&str; 7] = [
    // `ptxas` drops a second load from the same address.
    "group_tiles",
    "tensor_fragments",
    // The card's lanes stay apart after a call through a pointer.
    "function_pointers",
    // The counters hold accesses that are not among the kernel's own instructions.
    "recursion",
    "say_hello",
    // Where each warp writes depends on which comes first.
    "append_even",
    // One conflict more than in the unoptimised build.
    "cub_block_sort",
];

/// Kernels whose requests or branches differ from their PTX's even without optimisation.
const OTHER_INSTRUCTIONS: [&str; 8] = [
    "function_pointers",
    "say_hello",
    // The machine code has branches of its own.
    "bit_tricks",
    "escape_time",
    // One instruction loads a whole fragment from shared memory.
    "tensor_layer",
    // How often a thread tries again depends on timing.
    "largest_by_swapping",
    "locked_sum",
    "scan_chained",
];

#[test]
fn sectors_and_conflicts_equal_the_cards() {
    compare("traffic", &OTHER_TRAFFIC, |counts| {
        vec![
            counts.global_load_sectors,
            counts.global_store_sectors,
            counts.shared_load_conflicts,
            counts.shared_store_conflicts,
        ]
    });
}

#[test]
fn requests_and_divergence_equal_those_of_unoptimised_machine_code() {
    compare("instructions", &OTHER_INSTRUCTIONS, |counts| {
        vec![
            counts.global_load_requests,
            counts.global_store_requests,
            counts.shared_load_requests,
            counts.shared_store_requests,
            counts.global_atomic_requests,
            counts.shared_atomic_requests,
            counts.divergent_branches,
        ]
    });
}

fn compare(key: &str, exceptions: &[&str], choose: impl Fn(Counts) -> Vec<u64>) {
    check_correct_kernels(|run, report| {
        let numbers = recorded(run.kernel, key)[0].split(' ');
        let on_card: Vec<u64> = numbers.map(|number| number.parse().unwrap()).collect();
        let simulated = choose(report.total());
        let differs = simulated != on_card && !exceptions.contains(&run.kernel);
        let complaint = differs.then(|| format!("{simulated:?}, not {on_card:?}"));
        complaint.into_iter().collect()
    });
}
