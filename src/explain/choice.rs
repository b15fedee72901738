//! Why a new node is of its type, and not of the next cheaper or dearer one.

use super::size::amount_of;
use crate::format::Launch;
use crate::render::{counted, price};
use crate::snapshot::{Offering, PodId, Snapshot};

pub fn of_type(snapshot: &Snapshot, launch: &Launch) -> Option<String> {
    let (own, market) = (snapshot.offering_of(launch)?, &snapshot.market);
    let pods: Vec<PodId> = launch.pods.iter().filter_map(|key| snapshot.pod_id(key)).collect();
    let load = snapshot.requests_of(pods.iter().copied());
    let is_rival = |other: &&Offering| {
        (other.pool, &other.zone, other.capacity_type) == (own.pool, &own.zone, own.capacity_type)
            && other.instance_type != own.instance_type
    };
    let objection = |other: &Offering| {
        let short = load.iter().find(|(name, amount)| *amount > other.fitting.room.get(name));
        let short = short
            .map(|(name, amount)| format!("is short by {}", amount_of(name, amount - other.fitting.room.get(name))));
        let taints = snapshot.pools[other.pool].taints();
        let refusing = pods.iter().find(|pod| !snapshot.template_of(**pod).accepts(&other.labels, taints));
        short.or_else(|| refusing.map(|pod| format!("does not match the selectors of pod {}", snapshot.pods[*pod].key)))
    };
    let named = |other: &Offering| format!("{} at {}", market.instance_type(other).name, price(other.price));
    let (cheaper, dearer): (Vec<_>, Vec<_>) =
        market.offerings.iter().filter(is_rival).partition(|other| other.price < own.price);
    let by_price = |a: &&&Offering, b: &&&Offering| a.price.total_cmp(&b.price);
    let workable = cheaper.iter().filter(|other| objection(other).is_none()).min_by(by_price);
    let below = match (workable, cheaper.iter().max_by(by_price)) {
        (Some(other), _) => format!(
            "{} has the room too. It is passed over for a commitment, CPU credits, the spot share, a newer generation, a \
             limit or the pods' volumes; --list-price leaves out the first four.",
            named(other)
        ),
        (None, Some(next)) => format!("The next cheaper type, {}, {}.", named(next), objection(next)?),
        (None, None) => "Its NodePool allows no cheaper type there.".into(),
    };
    let above = dearer.iter().filter(|other| objection(other).is_none()).min_by(by_price);
    let above =
        above.map(|other| format!(" The next cheapest that holds them is {}.", named(other))).unwrap_or_default();
    Some(format!("That node holds {} for {} an hour. {below}{above}", counted(pods.len(), "pod"), price(own.price)))
}
