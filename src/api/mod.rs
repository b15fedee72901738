//! Kubernetes and Karpenter objects, cut down to the fields that dovetail reads.
//!
//! Env values, commands and secrets have no field here, so they are never held or written out.

mod buffer;
pub mod crd;
mod devices;
mod karpenter;
mod legacy;
mod meta;
pub mod names;
mod node;
mod node_class;
mod objects;
mod pod;
mod quantity;
mod resource;
mod scalar;

pub use buffer::*;
pub use devices::*;
pub use karpenter::*;
use legacy::{NodeTemplate, Provisioner};
pub use meta::*;
pub use node::*;
pub use node_class::*;
pub use objects::*;
pub use pod::*;
pub use quantity::*;
pub use resource::*;
pub use scalar::*;
