//! A Kubernetes node provisioner for AWS that launches the cheapest feasible nodes, found by integer programming.
//!
//! The product is the `dovetail` binary. A cycle goes one way: observe, plan, decide, check, execute.
//! `docs/architecture.md` is the map.
#![cfg_attr(not(feature = "cluster"), allow(dead_code, unused_imports))]

mod answer;
mod api;
mod catalog;
mod cli;
#[cfg(feature = "cluster")]
mod cluster;
mod compare;
mod control;
mod explain;
mod format;
mod formulate;
mod input;
mod plan;
mod problem;
mod render;
#[cfg(test)]
mod sim;
mod snapshot;
mod solve;
#[doc(hidden)]
pub mod stages;
#[cfg(test)]
mod testing;
mod verify;

pub use cli::run;
