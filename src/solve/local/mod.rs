//! Local search on the whole problem, pod by pod. Unlike packing, it sees zones, kept nodes and limits together, and
//! its steps take no longer in a large cluster.

mod insertion;
mod moves;
mod nodes;
mod part;
mod retyping;

pub use insertion::{Buying, Inserter};
pub use nodes::Node;
pub use part::Part;

#[cfg(test)]
mod tests;
