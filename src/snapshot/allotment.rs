//! Offerings that share a fixed number of instances.

use std::fmt;

use super::{Labelled, Market};
use crate::api::{Text, names};

#[derive(Clone, Debug)]
pub enum Allotment {
    Reservation {
        id: Text,
    },
    /// One zone of a spread placement group.
    SpreadGroup {
        id: Text,
        zone: Text,
    },
}

impl Allotment {
    pub fn covers(&self, labels: &(impl Labelled + ?Sized)) -> bool {
        match self {
            Self::Reservation { id } => labels.label(names::RESERVATION_ID) == Some(id),
            Self::SpreadGroup { id, zone } => {
                labels.label(names::PLACEMENT_GROUP) == Some(id) && labels.label(names::ZONE) == Some(zone)
            }
        }
    }
}

impl fmt::Display for Allotment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reservation { id } => write!(f, "capacity reservation {id}"),
            Self::SpreadGroup { id, zone } => write!(f, "the spread placement group {id} in {zone}"),
        }
    }
}

impl Market {
    /// Its place among the allotments, if such a node draws on one.
    pub fn allotment_of(&self, labels: &impl Labelled) -> Option<usize> {
        self.allotments.iter().position(|(allotment, _)| allotment.covers(labels))
    }
}
