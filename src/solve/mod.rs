//! Finds the best solution of a problem that the time allows, and proves how near the optimum it is.
//!
//! `models/README.md` explains the method and why its bound holds.

mod allot;
mod assignment;
mod columns;
mod effort;
mod exact;
mod export;
mod fluid;
mod follow_up;
mod foresight;
mod greedy;
mod highs;
mod keeping;
mod knapsack;
mod packing;
mod polish;
mod rearrange;
mod repack;
mod search;
mod sequential;

pub use effort::{Clock, Earlier, Unhurried};
pub use export::export;
pub use follow_up::followed_up;
pub use foresight::{MOST_FORESEEN_SITES, Pace, with_foresight};
pub use greedy::greedy;
pub use search::{Settings, Solved, solve};

type Rng = rand_chacha::ChaCha8Rng;

/// Runs two pieces of work side by side. `here` may hold what cannot cross threads.
fn in_parallel<A, B: Send>(here: impl FnOnce() -> A, there: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let other = scope.spawn(there);
        (here(), other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
