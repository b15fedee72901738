//! The nodes that NodePools can launch, each with the labels, size and DaemonSets that it would really have.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::allotment::Allotment;
use super::attachments::AttachmentLimits;
use super::bill::Billed;
use super::commitments::Commitment;
use super::directory::Directory;
use super::on_request::OnRequest;
use super::open_labels::Wanted;
use super::overlay::Overlays;
use super::pods::{DaemonSet, Pod};
use super::pool::{Pool, PoolId};
use super::precedent;
use super::selector::{Labelled, admit, repelling};
use super::sizing::{Family, NodeSize};
use super::unavailable::Unavailable;
use super::{placement, tenancy, windows};
use crate::api::{Labels, MEMORY, Objects, Precedent, Precedents, ReservationStatus, Resources, Text, names};
use crate::catalog::{CapacityType, Catalog, InstanceType};

pub type OfferingId = usize;

#[derive(Clone, Debug)]
pub struct Offering {
    pub pool: PoolId,
    /// Its place in the catalog.
    pub instance_type: usize,
    pub zone: Text,
    pub capacity_type: CapacityType,
    pub price: f64,
    pub labels: OfferingLabels,
    pub fitting: Arc<Fitting>,
}

/// Two layers, so that thousands of offerings share a few hundred maps.
#[derive(Clone, Debug)]
pub struct OfferingLabels {
    of_type: Arc<Labels>,
    pub of_place: Arc<Labels>,
}

/// A node's size with its DaemonSets on it.
#[derive(Debug)]
pub struct Fitting {
    pub size: NodeSize,
    /// Places in the snapshot's list of DaemonSets.
    pub daemon_sets: Vec<usize>,
    /// With those of the static pods.
    pub daemon_requests: Resources,
    pub static_requests: Resources,
    /// Allocatable less DaemonSets and static pods; negative where they alone do not fit.
    pub room: Resources,
}

/// By instance type, what overlays add to it, and its DaemonSets.
type Fittings = BTreeMap<(usize, Resources, Vec<usize>), Arc<Fitting>>;

impl Labelled for OfferingLabels {
    fn label(&self, key: &str) -> Option<&Text> {
        self.of_type.get(key).or_else(|| self.of_place.get(key))
    }
}

impl OfferingLabels {
    /// All but the hostname, which is not known before launch.
    pub fn known(&self) -> Labels {
        let mut labels = Labels::clone(&self.of_place);
        labels.extend(Labels::clone(&self.of_type));
        labels.remove(names::HOSTNAME);
        labels
    }
}

impl Offering {
    pub fn is_spot(&self) -> bool {
        self.capacity_type == CapacityType::Spot
    }

    pub fn billed<'a>(&'a self, pools: &'a [Pool]) -> Billed<'a> {
        let Self { instance_type, capacity_type, price, .. } = *self;
        let is_dedicated = tenancy::is_dedicated(&*self.labels.of_place);
        Billed { pool: Some(&pools[self.pool]), instance_type, zone: &self.zone, capacity_type, is_dedicated, price }
    }
}

impl Fitting {
    pub fn holds_daemons(&self) -> bool {
        self.room.iter().all(|(_, amount)| amount >= 0)
    }
}

#[derive(Clone, Debug)]
pub struct Market {
    pub catalog: Arc<Catalog>,
    pub offerings: Vec<Offering>,
    /// Free instances by capacity reservation.
    pub reservations: BTreeMap<Text, u32>,
    /// With how many more instances each takes.
    pub allotments: Vec<(Allotment, u32)>,
    /// In the order in which they are applied.
    pub commitments: Vec<Commitment>,
    pub unavailable: Unavailable,
    /// By pool.
    pub precedents: BTreeMap<Text, Precedents>,
    overlays: Overlays,
    on_request: OnRequest,
    attachment_limits: AttachmentLimits,
    is_ipv6: bool,
    has_dedicated_prices: bool,
    type_labels: Vec<Arc<Labels>>,
    learned_memory: BTreeMap<Text, i64>,
}

/// What decides which DaemonSets run where.
#[derive(Clone, Copy)]
pub struct Daemons<'a> {
    pub sets: &'a [DaemonSet],
    pub templates: &'a Directory,
}

impl Daemons<'_> {
    fn tolerating(self, pool: &Pool) -> Vec<usize> {
        let tolerations = |set: &usize| &self.templates[self.sets[*set].template].tolerations;
        (0..self.sets.len()).filter(|set| repelling(pool.taints(), tolerations(set)).is_none()).collect()
    }

    fn running(self, tolerant: &[usize], labels: &OfferingLabels, precedent: &Precedent) -> Vec<usize> {
        let runs = |set: &DaemonSet| {
            admit(&self.templates[set.template].clauses, labels) || precedent.daemon_sets.contains(&set.key)
        };
        tolerant.iter().copied().filter(|set| runs(&self.sets[*set])).collect()
    }
}

impl Market {
    /// With no offerings yet.
    pub fn new(objects: &Objects, catalog: Arc<Catalog>, overlays: Overlays, on_request: OnRequest) -> Self {
        let mut learned_memory: BTreeMap<Text, i64> = BTreeMap::new();
        for node in objects.nodes.values() {
            let memory = node.status.capacity.get(MEMORY).map(|memory| memory.units()).filter(|bytes| *bytes > 0);
            if let Some((name, bytes)) = node.metadata.labels.get(names::INSTANCE_TYPE).zip(memory) {
                learned_memory.entry(name.clone()).and_modify(|least| *least = bytes.min(*least)).or_insert(bytes);
            }
        }
        let header = objects.header();
        Self {
            type_labels: catalog.instance_types.iter().map(|kind| kind.node_labels().into()).collect(),
            offerings: Vec::new(),
            allotments: Vec::new(),
            attachment_limits: AttachmentLimits::read(objects),
            has_dedicated_prices: tenancy::has_prices(&catalog),
            commitments: Vec::new(),
            reservations: header.map(|header| header.reservations.clone()).unwrap_or_default(),
            unavailable: Unavailable::new(
                header.map(|header| header.unavailable_offerings.clone()).unwrap_or_default(),
            ),
            precedents: BTreeMap::new(),
            overlays,
            on_request,
            is_ipv6: header.is_some_and(|header| header.ipv6.0),
            catalog,
            learned_memory,
        }
    }

    pub fn stock(&mut self, pools: &[Pool], pods: &[Pod], daemons: Daemons<'_>, warnings: &mut Vec<String>) {
        let (wanted, wants_dedicated) = (Wanted::by(daemons.templates, pods), tenancy::is_asked_for(daemons.templates));
        let reserved = self.reservations.iter().map(|(id, free)| (Allotment::Reservation { id: id.clone() }, *free));
        self.allotments.extend(reserved);
        // Pools that size their nodes alike share their fittings, which would otherwise be most of a snapshot.
        let mut fittings: BTreeMap<PoolId, Fittings> = BTreeMap::new();
        let is_untried = |pool: &Pool| !self.precedents.contains_key(&pool.name);
        for (id, pool) in pools.iter().enumerate().filter(|(_, pool)| pool.unusable.is_none()) {
            let is_alike =
                |other: &PoolId| is_untried(pool) && is_untried(&pools[*other]) && pools[*other].sizer == pool.sizer;
            let first = fittings.keys().copied().find(is_alike).unwrap_or(id);
            let choices = tenancy::by_tenancy(pool, wants_dedicated, wanted.choices(pool, self, warnings));
            warnings
                .extend(choices.iter().any(tenancy::is_dedicated).then(|| tenancy::warning(self.has_dedicated_prices)));
            let choices = placement::by_partition(pool, choices);
            let offerings = self.offerings_of(id, pool, &choices, daemons, fittings.entry(first).or_default());
            if offerings.is_empty() {
                warnings.push(format!("NodePool {} launches nothing: {}", pool.name, self.why_empty(pool)));
            }
            self.offerings.extend(offerings);
        }
    }

    pub fn is_unavailable(&self, pool: &Pool, instance_type: &str, zone: &str, capacity_type: CapacityType) -> bool {
        let kind = self.catalog.position(instance_type).map(|position| &self.catalog.instance_types[position]);
        kind.is_some_and(|kind| self.unavailable.covers(pool, kind, zone, capacity_type))
    }

    /// After overlays, which may give a price to a type that has none.
    pub fn price(
        &self,
        kind: &InstanceType,
        zone: &str,
        capacity_type: CapacityType,
        labels: &impl Labelled,
    ) -> Option<f64> {
        let mut listed = kind.price(zone, capacity_type);
        if capacity_type == CapacityType::OnDemand && tenancy::is_dedicated(labels) {
            listed = listed.and(tenancy::price(kind, self.has_dedicated_prices));
        }
        match listed {
            Some(listed) => Some(self.overlays.price(labels, listed + windows::licence(kind, labels))),
            None if capacity_type != CapacityType::Reserved && kind.is_offered_in(zone) => {
                self.overlays.stated_price(labels, capacity_type == CapacityType::Spot)
            }
            None => None,
        }
    }

    pub fn labels_of_type(&self, name: &str) -> Option<&Labels> {
        self.catalog.position(name).map(|position| &*self.type_labels[position])
    }

    /// Whether the catalog gives any type the label.
    pub fn knows_label(&self, key: &str) -> bool {
        self.type_labels.iter().any(|labels| labels.contains_key(key))
    }

    /// What the pool's nodes of this type have shown or, if there are none, what its nodes of the same sort all have.
    pub fn precedent(&self, pool: &Pool, kind: &InstanceType) -> Cow<'_, Precedent> {
        let Some(Precedents { types, .. }) = self.precedents.get(&pool.name) else { return Cow::default() };
        let is_same_sort = |name: &Text| {
            let other = self.catalog.position(name).map(|position| &self.catalog.instance_types[position]);
            other.is_some_and(|other| other.gpu.is_some() == kind.gpu.is_some())
        };
        let others = types.iter().filter(|(name, _)| is_same_sort(name)).map(|(_, precedent)| precedent);
        types.get(&kind.name).map_or_else(|| Cow::Owned(precedent::shared_by(others)), Cow::Borrowed)
    }

    /// Offerings lie in the order of their pools, and then of their types.
    pub fn offerings_of_type(&self, pool: PoolId, instance_type: usize) -> &[Offering] {
        let first_from =
            |kind: usize| self.offerings.partition_point(|one| (one.pool, one.instance_type) < (pool, kind));
        &self.offerings[first_from(instance_type)..first_from(instance_type + 1)]
    }

    pub fn instance_type(&self, offering: &Offering) -> &InstanceType {
        &self.catalog.instance_types[offering.instance_type]
    }

    /// The labels of a node of this pool, whether or not the pool allows it.
    pub fn labels(
        &self,
        pool: &Pool,
        kind: usize,
        zone: &Text,
        capacity_type: CapacityType,
        custom: &Labels,
    ) -> OfferingLabels {
        OfferingLabels {
            of_type: self.type_labels[kind].clone(),
            of_place: self.place(pool, zone, capacity_type, custom).into(),
        }
    }

    pub fn fitting(&self, pool: &Pool, kind: usize, labels: &OfferingLabels, daemons: Daemons<'_>) -> Fitting {
        let kind = &self.catalog.instance_types[kind];
        let precedent = self.precedent(pool, kind);
        let running = daemons.running(&daemons.tolerating(pool), labels, &precedent);
        self.fit(pool, kind, &precedent, &self.overlays.capacity(labels), running, daemons)
    }

    fn fit(
        &self,
        pool: &Pool,
        kind: &InstanceType,
        precedent: &Precedent,
        added: &Resources,
        daemon_sets: Vec<usize>,
        daemons: Daemons<'_>,
    ) -> Fitting {
        let added = self.on_request.of(pool, kind).overlaid(added);
        let size = pool.sizer.size(kind, self.learned_memory.get(&kind.name).copied(), &added).lowered_to(precedent);
        let size = NodeSize { attachments: self.attachment_limits.of_new_node(&kind.name), ..size };
        let static_requests = Resources::from(&precedent.static_pods);
        let of_sets = daemon_sets.iter().map(|set| &daemons.templates[daemons.sets[*set].template].requests);
        let daemon_requests: Resources = of_sets.chain([&static_requests]).sum();
        let mut room = size.allocatable.clone();
        room.add_times(&daemon_requests, -1);
        Fitting { size, daemon_sets, daemon_requests, static_requests, room }
    }

    fn place(&self, pool: &Pool, zone: &Text, capacity_type: CapacityType, custom: &Labels) -> Labels {
        let mut labels = custom.clone();
        let is_windows = pool.sizer.family == Family::Windows;
        labels.extend(
            is_windows
                .then(|| windows::build(&pool.class.spec))
                .flatten()
                .map(|build| (names::WINDOWS_BUILD.into(), build.into())),
        );
        let fixed = [
            (names::OS, if is_windows { windows::WINDOWS } else { "linux" }),
            (names::NODE_CLASS, &pool.class.metadata.name),
            (names::NODE_POOL, &pool.name),
            (names::REGION, &self.catalog.region),
            (names::ZONE, zone),
            (names::CAPACITY_TYPE, capacity_type.as_str()),
            (names::HOSTNAME, "(new node)"),
            (names::REGISTERED, "true"),
            (names::INITIALIZED, "true"),
        ];
        let zone_id = self.catalog.zones.get(zone).filter(|id| !id.is_empty()).map(|id| (names::ZONE_ID, id.as_str()));
        let group = pool
            .placement_group
            .as_ref()
            .and_then(|group| Some((names::PLACEMENT_GROUP, group.id.non_empty()?.as_str())));
        labels.extend(fixed.into_iter().chain(zone_id).chain(group).map(|(key, value)| (key.into(), value.into())));
        labels.entry(names::TENANCY.into()).or_insert_with(|| tenancy::DEFAULT.into());
        names::add_aliases(&mut labels);
        labels
    }

    fn offerings_of(
        &self,
        id: PoolId,
        pool: &Pool,
        choices: &[Labels],
        daemons: Daemons<'_>,
        fittings: &mut Fittings,
    ) -> Vec<Offering> {
        let tolerant = daemons.tolerating(pool);
        let mut places: BTreeMap<(usize, &Text, CapacityType, Option<&Text>), Arc<Labels>> = BTreeMap::new();
        let mut offerings = Vec::new();
        for (index, kind) in self.catalog.instance_types.iter().enumerate() {
            let of_type = &self.type_labels[index];
            let (by_type, by_place): (Vec<_>, Vec<_>) =
                pool.requirements.0.iter().partition(|rule| of_type.contains_key(&rule.key));
            if !self.boots(pool, kind) || !by_type.iter().all(|rule| rule.holds(&**of_type)) {
                continue;
            }
            let precedent = self.precedent(pool, kind);
            for (zone, capacity_type, reservation) in self.supplies(pool, kind) {
                for (choice, custom) in choices.iter().enumerate() {
                    let is_dedicated = tenancy::is_dedicated(custom);
                    if (is_dedicated && capacity_type != CapacityType::OnDemand)
                        || !placement::takes(pool, kind, capacity_type, is_dedicated)
                    {
                        continue;
                    }
                    let place = (choice, zone, capacity_type, reservation.map(|held| &held.id));
                    let of_place = places.entry(place).or_insert_with(|| {
                        let mut labels = self.place(pool, zone, capacity_type, custom);
                        labels.extend(reservation.into_iter().flat_map(reservation_labels));
                        labels.into()
                    });
                    let labels = OfferingLabels { of_type: of_type.clone(), of_place: of_place.clone() };
                    if !by_place.iter().all(|rule| rule.holds(&labels)) || !has_image(pool, &labels) {
                        continue;
                    }
                    let Some(price) = self.price(kind, zone, capacity_type, &labels) else { continue };
                    let running = daemons.running(&tolerant, &labels, &precedent);
                    let fitting = fittings.entry((index, self.overlays.capacity(&labels), running)).or_insert_with_key(
                        |(_, added, running)| self.fit(pool, kind, &precedent, added, running.clone(), daemons).into(),
                    );
                    offerings.push(Offering {
                        pool: id,
                        instance_type: index,
                        zone: zone.clone(),
                        capacity_type,
                        price,
                        fitting: fitting.clone(),
                        labels,
                    });
                }
            }
        }
        offerings
    }

    /// Only Nitro types take the address prefixes that IPv6 and prefix delegation give to pods.
    fn boots(&self, pool: &Pool, kind: &InstanceType) -> bool {
        let needs_prefixes = self.is_ipv6 || pool.class.spec.ip_prefix_count.is_some_and(|count| count.0 > 0);
        let has_image = match pool.sizer.family {
            Family::Al2023 => kind.family() != "a1",
            Family::Windows => kind.arch == "amd64" && !self.is_ipv6,
            _ => true,
        };
        has_image && (kind.is_nitro() || !needs_prefixes)
    }

    /// Each zone and capacity type in which the type can be had, with its reservation.
    fn supplies<'a>(
        &self,
        pool: &'a Pool,
        kind: &'a InstanceType,
    ) -> Vec<(&'a Text, CapacityType, Option<&'a ReservationStatus>)> {
        let open =
            kind.zones.iter().flat_map(|zone| [(zone, CapacityType::OnDemand, None), (zone, CapacityType::Spot, None)]);
        let reserved = (pool.class.status.capacity_reservations.iter())
            .filter(|held| {
                held.instance_type == kind.name && self.reservations.get(&held.id).is_some_and(|free| *free > 0)
            })
            .map(|held| (&held.availability_zone, CapacityType::Reserved, Some(held)));
        open.chain(reserved)
            .filter(|(zone, capacity_type, _)| {
                let is_sold = self.overlays.state_prices() || kind.price(zone, *capacity_type).is_some();
                is_sold && pool.reaches(zone) && !self.unavailable.covers(pool, kind, zone, *capacity_type)
            })
            .collect()
    }

    pub fn why_empty(&self, pool: &Pool) -> String {
        let (region, zones) = (&self.catalog.region, self.catalog.zones.keys().cloned().collect::<Vec<_>>());
        if !zones.is_empty() && !zones.iter().any(|zone| pool.reaches(zone)) {
            return format!(
                "its subnets lie in none of the catalog's zones ({}); pass a --catalog for their region",
                zones.join(", ")
            );
        }
        let places = zones.iter().flat_map(|zone| {
            [CapacityType::OnDemand, CapacityType::Spot].map(|kind| self.place(pool, zone, kind, &Labels::new()))
        });
        let all: Vec<Arc<Labels>> = places.map(Arc::from).chain(self.type_labels.iter().cloned()).collect();
        let has_spot = self.catalog.instance_types.iter().any(|kind| !kind.spot.is_empty());
        let is_allowed = |labels: &Labels| {
            pool.requirements.0.iter().filter(|rule| names::is_of_type(&rule.key)).all(|rule| rule.holds(labels))
        };
        let allowed =
            self.catalog.instance_types.iter().zip(&self.type_labels).filter(|(_, labels)| is_allowed(labels));
        let is_unpriced = allowed.clone().next().is_some() && allowed.clone().all(|(kind, _)| kind.on_demand.is_none());
        let allows_on_demand = pool.allows(names::CAPACITY_TYPE, Some(&CapacityType::OnDemand.as_str().into()));
        let allows_shared = pool.allows(names::TENANCY, Some(&tenancy::DEFAULT.into()));
        if !allows_on_demand && !allows_shared {
            return "dedicated instances are launched only on demand, which it does not allow".into();
        }
        let is_fixed = |key: &Text| !names::is_custom(key) && *key != names::TENANCY && *key != names::PARTITION;
        let mut fixed = pool.requirements.0.iter().filter(|rule| is_fixed(&rule.key));
        match fixed.find(|rule| !all.iter().any(|labels| rule.holds(&**labels))) {
            Some(rule) if rule.values.iter().any(|value| *value == "reserved") => {
                let has_block = pool.class.status.capacity_reservations.iter().any(|held| held.block_end().is_some());
                let of_block = if has_block { "; a capacity block takes no launch in its last hour" } else { "" };
                format!("it requires {rule}, and no capacity reservation with free instances is known{of_block}")
            }
            None if !has_spot && !allows_on_demand => {
                "it does not allow on-demand, and the catalog has no spot prices; pass a --catalog that has them".into()
            }
            Some(rule) => format!("no offering in the catalog for {region} meets its requirement {rule}"),
            None if is_unpriced => {
                "the catalog has no price for the types that it allows; give one with a NodeOverlay's spec.price".into()
            }
            None if self.unavailable.is_empty() => {
                let of_tenancy = (!allows_shared).then(|| "not every type is sold as a dedicated instance".to_owned());
                let more: String =
                    pool.placement_limits().into_iter().chain(of_tenancy).map(|why| format!("; {why}")).collect();
                format!("no offering in the catalog for {region} meets all of its requirements at once{more}")
            }
            None => "every offering that it allows has lately had no capacity in EC2, or been refused".into(),
        }
    }
}

fn reservation_labels(held: &ReservationStatus) -> [(Text, Text); 2] {
    let kind = held.reservation_type.non_empty().cloned().unwrap_or_else(|| "default".into());
    [(names::RESERVATION_ID.into(), held.id.clone()), (names::RESERVATION_TYPE.into(), kind)]
}

/// A class whose images are known can launch only the types that one of them serves.
fn has_image(pool: &Pool, labels: &OfferingLabels) -> bool {
    pool.class.status.amis.is_empty() || pool.image_for(labels).is_some()
}
