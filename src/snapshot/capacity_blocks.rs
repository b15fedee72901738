//! Capacity blocks: reservations whose instances EC2 terminates before they end.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::{Node, Pool, age, stored};
use crate::api::{Text, names};

/// Before a block's end.
const RECLAIMED: Duration = Duration::from_mins(30);
const DRAINED: Duration = Duration::from_mins(40);
/// A later launch would be drained soon after it had joined.
const CLOSED: Duration = Duration::from_hours(1);

pub fn close_ending(free: &mut BTreeMap<Text, u32>, pools: &[Pool], now: Timestamp) {
    for held in pools.iter().flat_map(|pool| &pool.class.status.capacity_reservations) {
        if held.block_end().is_some_and(|end| age(now, end) <= CLOSED) {
            free.remove(&held.id);
        }
    }
}

/// When EC2 will take the node's instance, if it is time to drain it. The class knows if the block has been extended, and
/// the claim remembers its end if the class no longer selects it.
pub fn deadline(node: &Node, pool: &Pool, now: Timestamp) -> Option<Timestamp> {
    let id = node.labels.get(names::RESERVATION_ID)?;
    let end = match pool.reservation(id) {
        Some(held) => held.block_end(),
        None => node.read(&stored::LAUNCH)?.block_end,
    };
    end.filter(|end| age(now, *end) <= DRAINED)?.checked_sub(RECLAIMED).ok()
}
