//! A Kubernetes node provisioner for AWS that launches the cheapest feasible nodes, found by integer programming.
//!
//! The product is the `dovetail` binary. A batch goes one way: observe, formulate, solve, verify, act.
//! `docs/architecture.md` is the map.
#![cfg_attr(not(feature = "cluster"), allow(dead_code, unused_imports))]

mod api;
mod catalog;
mod cli;
#[cfg(feature = "cluster")]
mod cluster;
mod compare;
mod explain;
mod formulate;
mod input;
mod plan;
mod problem;
mod render;
mod snapshot;
mod solve;
#[doc(hidden)]
pub mod stages;
#[cfg(test)]
mod testing;
mod verify;

pub use cli::run;
