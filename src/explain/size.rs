//! The arithmetic of a pod that is too large.

use super::miss::{Miss, Stage};
use crate::api::{CPU, DISK, GB, MEMORY, MI, PODS, Resources, Text, show};
use crate::render::counted;
use crate::snapshot::{NodeSize, Offering, PodId, Snapshot};

/// Volumes are counted as resources here, under names that no resource can have.
const EBS: &str = "EBS volumes";
const INSTANCE_STORE: &str = "instance store";
/// Followed by a CSI driver's name.
const ATTACHMENTS: &str = "the attachments of ";

pub fn needs(snapshot: &Snapshot, pod: PodId) -> Resources {
    let mut needs = snapshot.template_of(pod).requests.clone();
    for (_, volume) in snapshot.pods[pod].volumes_when_placed() {
        needs.add(&[(EBS, volume.ebs.into()), (INSTANCE_STORE, volume.local_bytes)].into_iter().collect());
        if let Some(driver) = &volume.limited_driver {
            needs.add(&[(format!("{ATTACHMENTS}{driver}").as_str(), 1)].into_iter().collect());
        }
    }
    needs.without_zeros()
}

fn attachments(size: &NodeSize, resource: &str) -> Option<i64> {
    size.attachments.get(resource.strip_prefix(ATTACHMENTS)?).copied()
}

fn worst<'a>(
    wanted: impl Iterator<Item = (&'a Text, i64)>,
    room: impl Fn(&str) -> i64,
) -> Option<(&'a Text, i64, f64)> {
    let short =
        wanted.map(|(name, amount)| (name, amount, amount.saturating_sub(room(name)))).filter(|(.., short)| *short > 0);
    let shares: Vec<_> =
        short.map(|(name, amount, short)| (name, short, short as f64 / amount.max(1) as f64)).collect();
    let total = shares.iter().map(|(.., share)| share).sum();
    shares.into_iter().max_by(|a, b| a.2.total_cmp(&b.2)).map(|(name, short, _)| (name, short, total))
}

/// The resource that is most short, and by how much.
pub fn shortfall<'a>(requests: &'a Resources, room: &Resources) -> Option<(&'a Text, i64)> {
    worst(requests.iter(), |name| room.get(name)).map(|(name, short, _)| (name, short))
}

/// As `shortfall`, with the sum of all shortfalls as shares of what is needed.
pub fn lack<'a>(needs: &'a Resources, offering: &'a Offering) -> Option<(&'a Text, i64, f64)> {
    let fitting = &offering.fitting;
    let room = |name: &str| match name {
        EBS => fitting.size.ebs_slots,
        INSTANCE_STORE => fitting.size.local_bytes,
        _ => attachments(&fitting.size, name).unwrap_or_else(|| fitting.room.get(name)),
    };
    let of_daemons = fitting.room.iter().filter(|(name, _)| !needs.has(name)).map(|(name, _)| (name, 0));
    worst(needs.iter().chain(of_daemons), room)
}

pub fn reason(resource: &str) -> String {
    let what = match resource {
        CPU => "Cpu",
        MEMORY => "Memory",
        PODS => "PodSlots",
        DISK => "EphemeralStorage",
        EBS => "VolumeAttachments",
        _ if resource.starts_with(ATTACHMENTS) => "VolumeAttachments",
        INSTANCE_STORE => "LocalStorage",
        _ => "Resources",
    };
    format!("Insufficient{what}")
}

fn figure(resource: &str, amount: i64) -> String {
    if resource == INSTANCE_STORE { format!("{}G", amount.saturating_add(GB - 1) / GB) } else { show(resource, amount) }
}

pub fn amount_of(resource: &str, amount: i64) -> String {
    match resource {
        PODS => format!("{amount} pod slot{}", if amount == 1 { "" } else { "s" }),
        EBS => counted(amount.unsigned_abs() as usize, "EBS volume"),
        _ => format!("{} of {resource}", figure(resource, amount)),
    }
}

/// What the type advertises, and each thing that comes off it before pods.
pub fn steps(snapshot: &Snapshot, offering: &Offering, resource: &str) -> (i64, Vec<(i64, &'static str)>) {
    let size = &offering.fitting.size;
    let advertised = match resource {
        MEMORY => i64::from(snapshot.market.instance_type(offering).memory_mib) * MI,
        EBS => size.ebs_slots,
        INSTANCE_STORE => size.local_bytes,
        _ => attachments(size, resource).unwrap_or_else(|| size.capacity.get(resource)),
    };
    let overhead = if size.memory_is_learned { "VM overhead (as on your nodes)" } else { "VM overhead" };
    let of_memory = |amount: i64| if resource == MEMORY { amount } else { 0 };
    let steps = [
        (of_memory(advertised - size.capacity.get(MEMORY)), overhead),
        (size.reserved.get(resource), "reserved"),
        (size.eviction.get(resource), "eviction threshold"),
        (of_memory(size.hugepages), "hugepages"),
        (size.shortfall.get(resource), "more that your nodes of this type lack"),
    ];
    (advertised, steps.into_iter().filter(|(amount, _)| *amount != 0).collect())
}

/// For offerings of which none is large enough.
pub fn nearest(snapshot: &Snapshot, needs: &Resources, offerings: &[&Offering]) -> Miss {
    let lacks = offerings.iter().filter_map(|offering| Some((*offering, lack(needs, offering)?)));
    let nearest =
        lacks.min_by(|(a, lack_a), (b, lack_b)| lack_a.2.total_cmp(&lack_b.2).then(a.price.total_cmp(&b.price)));
    let Some((offering, (resource, short, distance))) = nearest else {
        return Miss::new(Stage::Size, "InsufficientResources", "it fits no allowed type".into());
    };
    let (pool, kind, fitting) =
        (&snapshot.pools[offering.pool].name, &snapshot.market.instance_type(offering).name, &offering.fitting);
    let (advertised, steps) = steps(snapshot, offering, resource);
    let (of_daemons, show) = (fitting.daemon_requests.get(resource), |amount| figure(resource, amount));
    let needed = needs.get(resource).saturating_add(of_daemons);
    let whose = match fitting.daemon_sets.len() {
        _ if of_daemons == 0 => "the pod needs".into(),
        1 => "the pod and 1 DaemonSet need".into(),
        count => format!("the pod and {count} DaemonSets need"),
    };
    let message = if offerings.iter().all(|other| self::steps(snapshot, other, resource).0 == 0) {
        format!(
            "{whose} {}, and no type that NodePool {pool} allows for it has any; allow one that has",
            amount_of(resource, needed)
        )
    } else {
        let mut less: Vec<String> = steps.iter().map(|(amount, what)| format!("{} {what}", show(*amount))).collect();
        let last =
            less.pop().map(|last| if less.is_empty() { last } else { format!("{} and {last}", less.join(", ")) });
        let left = last.map_or(String::new(), |less| format!(", less {less}, leaves {}", show(needed - short)));
        let is_largest = offerings.iter().all(|other| self::steps(snapshot, other, resource).0 <= advertised);
        let overhead = steps.first().filter(|(amount, what)| *what == "VM overhead" && short < amount / 2);
        let hint = overhead
            .map_or("", |_| ", or, if real nodes of this type show more memory, lower --vm-memory-overhead-percent");
        format!(
            "the {} type that NodePool {pool} allows for it is {kind}; {}{left}; {whose} {}; short by {}. Allow a larger type or ask for less{hint}",
            if is_largest { "largest" } else { "nearest" },
            amount_of(resource, advertised),
            show(needed),
            show(short),
        )
    };
    Miss { distance, ..Miss::new(Stage::Size, &reason(resource), message) }
}
