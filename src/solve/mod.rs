//! Finds the best solution of a problem that the time allows, and proves how near the optimum it is.
//!
//! `models/README.md` explains the method and why its bound holds.

mod aggregate_lp;
mod assignment;
mod capacity_lp;
mod columns;
mod coverage;
mod decomposition;
mod domain_assignment;
mod domain_bounds;
mod exact;
mod export;
mod fleet;
mod follow_up;
mod greedy;
mod highs;
mod keeping;
mod knapsack;
mod loads;
mod local;
mod marginal;
mod packing;
mod phases;
mod polish;
mod rearrange;
mod repack;
mod rollout;
mod search;
mod sequential;
mod tuning;
mod work_budget;
mod yardstick;

pub use export::export;
pub use follow_up::followed_up;
pub use greedy::greedy;
pub use marginal::solve;
pub use rollout::{MOST_ROLLOUT_NODES, Pace, with_rollout};
pub use search::{Settings, Solved, relaxed_bound};
pub use work_budget::{Clock, Earlier, Unhurried};

type Rng = rand_chacha::ChaCha8Rng;

/// Runs two pieces of work side by side. `here` may hold what cannot cross threads.
fn in_parallel<A, B: Send>(here: impl FnOnce() -> A, there: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let other = scope.spawn(there);
        (here(), other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
