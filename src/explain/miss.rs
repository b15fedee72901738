//! How far a pod gets in each pool, filter by filter.

use std::collections::BTreeSet;

use super::{Explainer, size};
use crate::api::{Text, names, show};
use crate::formulate::{held_by, usage_of};
use crate::snapshot::{
    Clause, Labelled, MinValuesPolicy, Offering, PodId, PodTerm, Pool, PoolId, Requirement, Template, Variety, admit,
    repelling,
};

/// The filters, in order. A later miss is a nearer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Labels,
    Devices,
    Unusable,
    Taints,
    Volumes,
    Ports,
    Size,
    MinValues,
    Limits,
    OtherPods,
}

#[derive(Clone, Debug)]
pub struct Miss {
    pub stage: Stage,
    /// Within a stage, less is nearer.
    pub distance: f64,
    pub reason: String,
    pub message: String,
}

impl Miss {
    pub fn new(stage: Stage, reason: &str, message: String) -> Self {
        Self { stage, distance: 0.0, reason: reason.into(), message }
    }
}

/// Keeps those that pass, or gives `miss` of those that got this far.
fn narrow<'o>(
    offerings: Vec<&'o Offering>,
    passes: impl Fn(&Offering) -> bool,
    miss: impl FnOnce(&[&'o Offering]) -> Miss,
) -> Result<Vec<&'o Offering>, Miss> {
    let passing: Vec<_> = offerings.iter().copied().filter(|offering| passes(offering)).collect();
    if passing.is_empty() { Err(miss(&offerings)) } else { Ok(passing) }
}

impl<'a> Explainer<'a> {
    /// The miss, or else the cheapest offering that would take the pod by itself.
    pub(super) fn in_pool(&self, pod: PodId, pool: PoolId) -> Result<Miss, &'a Offering> {
        match self.suitable(pod, pool) {
            Ok(offerings) => {
                Err(offerings.iter().copied().min_by(|a, b| a.price.total_cmp(&b.price)).unwrap_or(offerings[0]))
            }
            Err(miss) => Ok(miss),
        }
    }

    /// A taint is the nearest miss only where it is the only one.
    fn suitable(&self, id: PodId, pool_id: PoolId) -> Result<Vec<&'a Offering>, Miss> {
        let (pool, untainted) = (&self.snapshot.pools[pool_id], self.suitable_but_for_taints(id, pool_id));
        let Some(taint) = repelling(pool.taints(), &self.snapshot.template_of(id).tolerations) else {
            return untainted;
        };
        let message = format!(
            "NodePool {} has the taint {taint}, which the pod does not tolerate; add a toleration, or a NodePool without it",
            pool.name
        );
        let miss = Miss::new(Stage::Taints, "UntoleratedTaint", message);
        match untainted {
            Ok(_) => Err(miss),
            Err(other) if other.stage < Stage::Taints => Err(other),
            Err(_) => Err(Miss { distance: 1.0, ..miss }),
        }
    }

    fn suitable_but_for_taints(&self, id: PodId, pool_id: PoolId) -> Result<Vec<&'a Offering>, Miss> {
        let snapshot = self.snapshot;
        let (pod, template, pool) = (&snapshot.pods[id], snapshot.template_of(id), &snapshot.pools[pool_id]);
        let name = &pool.name;
        let mut offerings: Vec<&Offering> =
            snapshot.market.offerings.iter().filter(|offering| offering.pool == pool_id).collect();
        if offerings.is_empty() {
            let why = pool.unusable.as_ref().map_or_else(|| snapshot.market.why_empty(pool), ToString::to_string);
            let miss =
                Miss::new(Stage::Unusable, "NodePoolUnusable", format!("NodePool {name} launches nothing: {why}"));
            let could_match = |rule: &Requirement| {
                !names::is_custom(&rule.key)
                    || pool.listed_values(&rule.key).into_iter().any(|v| rule.allows(Some(v)))
                    || rule.allows(None)
            };
            let is_meant =
                template.clauses.iter().all(|clause| clause.0.iter().any(|term| term.0.iter().all(could_match)));
            return Err(if is_meant { miss } else { Miss { stage: Stage::Labels, distance: f64::MAX, ..miss } });
        }
        let keys = template.spread.iter().map(|rule| &rule.key).chain(template.affinity.iter().map(|term| &term.key));
        let present = keys.map(|key| {
            Clause::from(Requirement { key: key.clone(), operator: crate::api::Operator::Exists, values: Vec::new() })
        });
        for (passed, clause) in template.clauses.iter().cloned().chain(present).enumerate() {
            let miss = |left: &[&Offering]| {
                let miss = label_miss(name, pool.is_assumed, &clause, left);
                let cause = hidden_cause(template, pool, &clause).map(|cause| format!("; {cause}")).unwrap_or_default();
                Miss { distance: -(passed as f64), message: format!("{}{cause}", miss.message), ..miss }
            };
            offerings = narrow(offerings, |offering| clause.admits(&offering.labels), miss)?;
        }
        for (claim, needs) in pod.volumes_when_placed() {
            let reach = || needs.clauses.iter().map(Clause::to_string).collect::<Vec<_>>().join(" and ");
            offerings = narrow(
                offerings,
                |offering| admit(&needs.clauses, &offering.labels),
                |left| {
                    let message = format!(
                        "claim {claim} can be used only where {}, and NodePool {name} has nodes for the pod in {}",
                        reach(),
                        values(names::ZONE, left)
                    );
                    Miss::new(Stage::Volumes, "VolumeOutOfReach", message)
                },
            )?;
        }
        for port in &template.ports {
            let holder = |offering: &Offering| {
                let mut sets = offering.fitting.daemon_sets.iter().map(|set| &snapshot.daemon_sets[*set]);
                sets.find(|set| snapshot.templates[set.template].ports.iter().any(|taken| port.clashes(taken)))
                    .map(|set| set.key.clone())
            };
            offerings = narrow(
                offerings,
                |offering| holder(offering).is_none(),
                |left| {
                    let set = holder(left[0]).unwrap_or_default();
                    Miss::new(
                        Stage::Ports,
                        "HostPortTaken",
                        format!(
                            "{port} is held by DaemonSet {set} on every node of NodePool {name}; change either port"
                        ),
                    )
                },
            )?;
        }
        let needs = size::needs(snapshot, id);
        offerings = narrow(
            offerings,
            |offering| size::lack(&needs, offering).is_none(),
            |left| {
                // A pool that has none of a device is not the one that the pod is meant for.
                let has_some = |name: &Text| left.iter().any(|offering| offering.fitting.size.capacity.get(name) > 0);
                let is_meant = template.requests.iter().all(|(name, _)| has_some(name));
                Miss {
                    stage: if is_meant { Stage::Size } else { Stage::Devices },
                    ..size::nearest(snapshot, &needs, left)
                }
            },
        )?;
        let mut variety = Variety::new(snapshot, pool_id);
        offerings.iter().for_each(|offering| _ = variety.add(offering.instance_type));
        if let Some((key, least, found)) =
            variety.shortfall().filter(|_| pool.min_values_policy == MinValuesPolicy::Strict)
        {
            let message = format!(
                "NodePool {name} asks for {least} values of {key} (minValues), and the types that hold the pod have {found}; lower minValues, or set --min-values-policy best-effort"
            );
            return Err(Miss::new(Stage::MinValues, "MinValuesNotMet", message));
        }
        if let Some(replicas) = pool.replicas() {
            let mut all = snapshot.market.offerings.iter().filter(|offering| offering.pool == pool_id);
            let is_too_small = all.any(|cheap| offerings.iter().all(|offering| cheap.price < offering.price));
            let advice = if is_too_small {
                "it launches its cheapest type, so narrow its requirements to one that suits the pod"
            } else {
                "raise its replicas"
            };
            let message = format!("NodePool {name} is static at {replicas} nodes, which have no room for it; {advice}");
            return Err(Miss::new(Stage::Limits, "NodePoolLimit", message));
        }
        for (resource, limit) in pool.limits.iter() {
            let used = self.used_of_limit(pool_id, resource);
            let takes = |offering: &Offering| usage_of(resource, &offering.fitting.size.capacity);
            offerings = narrow(
                offerings,
                |offering| takes(offering) == 0 || takes(offering) <= limit - used,
                |left| {
                    let least = left.iter().map(|offering| takes(offering)).min().unwrap_or(0);
                    let [limit, used, least] = [limit, used, least].map(|amount| show(resource, amount));
                    let message = format!(
                        "NodePool {name} has a limit of {limit} {resource} with {used} used, and the smallest node for the pod takes {least}; raise the limit"
                    );
                    Miss::new(Stage::Limits, "NodePoolLimit", message)
                },
            )?;
        }
        let used_up = |offering: &Offering| {
            let (allotment, free) = &snapshot.market.allotments[snapshot.market.allotment_of(&offering.labels)?];
            let launched = self.plan.node_claims.iter().filter(|launch| allotment.covers(&*launch.labels));
            (launched.count() >= *free as usize).then_some(allotment)
        };
        narrow(
            offerings,
            |offering| used_up(offering).is_none(),
            |left| {
                let example = used_up(left[0]).map(ToString::to_string).unwrap_or_default();
                let message = format!("all that NodePool {name} could launch it into is full, such as {example}");
                Miss::new(Stage::Limits, "NodePoolLimit", message)
            },
        )
    }

    /// Once the plan is carried out.
    fn used_of_limit(&self, pool: PoolId, resource: &str) -> i64 {
        let (snapshot, plan) = (self.snapshot, self.plan);
        let launched = plan
            .node_claims
            .iter()
            .filter(|launch| launch.node_pool == snapshot.pools[pool].name)
            .filter_map(|launch| snapshot.offering_of(launch));
        let held = held_by(snapshot, pool, resource, |node| {
            plan.removals.iter().any(|removal| removal.node == snapshot.nodes[node].name)
        });
        held + launched.map(|offering| usage_of(resource, &offering.fitting.size.capacity)).sum::<i64>()
    }

    /// For a pod that no pool can serve, but that some existing nodes are meant for.
    pub(super) fn on_existing_nodes(&self, id: PodId) -> Option<Miss> {
        let snapshot = self.snapshot;
        let (pod, template) = (&snapshot.pods[id], snapshot.template_of(id));
        let meant = snapshot.nodes.iter().filter(|node| {
            !node.deleting
                && node.leaving.is_none_or(|why| !why.is_forced())
                && template.accepts(&node.labels, &node.taints)
                && pod.volumes_when_placed().all(|(_, needs)| admit(&needs.clauses, &node.labels))
        });
        let lacks = meant.map(|node| {
            let mut room = snapshot.room_on(node);
            self.added.get(&node.name).into_iter().for_each(|added| room.add_times(added, -1));
            (node, size::shortfall(&template.requests, &room))
        });
        match lacks.min_by_key(|(_, lack)| {
            lack.map(|(name, short)| short.saturating_mul(1000) / template.requests.get(name))
        })? {
            (node, Some((resource, short))) => {
                let lack = size::amount_of(resource, short);
                let message = format!(
                    "no NodePool launches a node that suits it, and the nearest existing one, {}, is short by {lack}",
                    node.name
                );
                Some(Miss::new(Stage::Size, &size::reason(resource), message))
            }
            (_, None) => Some(self.between_pods(id)),
        }
    }

    /// For a pod that some node would take, were it not for other pods.
    pub(super) fn between_pods(&self, id: PodId) -> Miss {
        let snapshot = self.snapshot;
        let (pod, template) = (&snapshot.pods[id], snapshot.template_of(id));
        let miss = |reason, message| Miss::new(Stage::OtherPods, reason, message);
        let users = |claim: &Text| {
            snapshot.pods.iter().flat_map(|other| &other.volumes).filter(|volume| volume.claim == *claim).count()
        };
        let is_matched = |term: &&PodTerm| !snapshot.templates.matching(&term.query).is_empty();
        let is_leaving = |term: &&PodTerm| {
            let mut running = snapshot
                .pods
                .iter()
                .filter(|other| other.node.is_some() && snapshot.templates.matches(&term.query, other.template))
                .peekable();
            running.peek().is_some() && running.all(|other| other.is_deleted())
        };
        let describe = |term: &PodTerm| format!("{} with pods that match {}", term.key, term.query.selector);
        let others = snapshot.templates.all().iter().flat_map(|other| &other.anti_affinity);
        let shunning = template
            .anti_affinity
            .iter()
            .filter(is_matched)
            .chain(others.filter(|term| snapshot.templates.matches(&term.query, pod.template)));
        let (by_node, by_domain): (Vec<_>, Vec<_>) = shunning.partition(|term| term.key == names::HOSTNAME);
        let spread = template
            .spread
            .iter()
            .filter(|rule| !snapshot.templates.matching(&rule.query).is_empty())
            .max_by_key(|rule| rule.key != names::HOSTNAME);
        let apart = |term: &PodTerm| {
            miss(
                "PodAntiAffinity",
                format!(
                    "an anti-affinity forbids sharing a {}, and every one that it can use has such a pod; make the rule preferred, or add a domain",
                    describe(term)
                ),
            )
        };

        if let Some(term) = template.affinity.iter().find(|term| !is_matched(term)) {
            miss("PodAffinity", format!("it must share a {}, and there is none", describe(term)))
        } else if let Some(term) = template.affinity.iter().find(is_leaving) {
            miss(
                "PodAffinity",
                format!(
                    "it must share a {}, and those are being deleted; it is planned once they have gone or are replaced",
                    describe(term)
                ),
            )
        } else if let Some((claim, _)) =
            pod.volumes_when_placed().find(|(claim, needs)| needs.exclusive && users(claim) > 1)
        {
            miss("VolumeInUse", format!("claim {claim} is ReadWriteOncePod and another pod uses it"))
        } else if let Some(term) = by_domain.first() {
            apart(term)
        } else if let Some(term) = template.affinity.first() {
            miss(
                "PodAffinity",
                format!(
                    "it must share a {}, and no node with room for it does or can, or those pods are left out themselves",
                    describe(term)
                ),
            )
        } else if let Some(rule) = spread.filter(|rule| rule.key != names::HOSTNAME || by_node.is_empty()) {
            let domains =
                if rule.min_domains > 1 { format!(" and minDomains {}", rule.min_domains) } else { String::new() };
            let whose = if rule.is_default { "kube-scheduler's default" } else { "its" };
            let rule = format!(
                "{whose} spread over {} (maxSkew {}{domains}, pods that match {})",
                rule.key, rule.max_skew, rule.query.selector
            );
            miss(
                "TopologySpread",
                format!(
                    "{rule} allows no more in any domain that it can use; add a domain or room in the emptiest one, or use ScheduleAnyway"
                ),
            )
        } else if let Some(term) = by_node.first() {
            apart(term)
        } else if let Some(port) = template.ports.first() {
            miss("HostPortTaken", format!("{port} is taken on every node that it can use"))
        } else if let Some(volume) = pod.volumes.first() {
            miss(
                "VolumeOutOfReach",
                format!(
                    "no node that it can use has room for claim {} and lies with the claim's other users",
                    volume.claim
                ),
            )
        } else {
            miss(
                "NoRoomLeft",
                "the room that it could use went to other pods, or the search ended first; try a longer --time-limit"
                    .into(),
            )
        }
    }
}

fn distinct<'o>(key: &str, offerings: &[&'o Offering]) -> BTreeSet<&'o Text> {
    offerings.iter().filter_map(|offering| offering.labels.label(key)).collect()
}

/// A few of the values that these offerings have for a label.
fn values(key: &str, offerings: &[&Offering]) -> String {
    const SHOWN: usize = 6;
    let all: Vec<&str> = distinct(key, offerings).into_iter().map(Text::as_str).collect();
    match all.len() {
        ..=SHOWN => all.join(", "),
        count => format!("{} and {} more", all[..SHOWN].join(", "), count - SHOWN),
    }
}

/// What may lie behind an unmet clause, and stands neither in the pod's selectors nor in the pool's requirements.
fn hidden_cause(template: &Template, pool: &Pool, clause: &Clause) -> Option<String> {
    let key = &clause.requirements().next()?.key;
    let claims_devices = [names::CLAIMED_GPUS, names::CLAIMED_EFAS].iter().any(|name| template.requests.has(name));
    if claims_devices && *key == names::INSTANCE_TYPE {
        Some("a selector in its resource claim counts as one on instance types".into())
    } else if template.spread.iter().any(|rule| rule.is_default && rule.key == *key) {
        Some(format!("the default spread of --scheduler-config goes by {key}"))
    } else {
        pool.placement_limits().filter(|_| !names::is_custom(key))
    }
}

fn label_miss(pool: &str, is_assumed: bool, clause: &Clause, offerings: &[&Offering]) -> Miss {
    let unmet = clause.requirements().find(|rule| !offerings.iter().any(|offering| rule.holds(&offering.labels)));
    let detail = match unmet {
        Some(rule) if rule.key == names::OS && rule.values.iter().any(|os| *os == "windows") => {
            format!("NodePool {pool} launches Linux nodes; add one whose EC2NodeClass has the alias windows2022@latest")
        }
        Some(rule) if rule.key == names::NODE_NAME || rule.key == names::HOSTNAME => {
            "no new node can have that name".into()
        }
        Some(rule) if names::is_of_type(&rule.key) && distinct(&rule.key, offerings).is_empty() => {
            format!(
                "the catalog gives no type of NodePool {pool} that label; allow types that have it, or pass a --catalog from `dovetail catalog`"
            )
        }
        Some(rule) if is_assumed => {
            format!("the input has no NodePool, and the assumed one has no such {}; pass yours with -f", rule.key)
        }
        Some(rule) if distinct(&rule.key, offerings).is_empty() => {
            format!("NodePool {pool} gives its nodes no label {}; add it to a NodePool", rule.key)
        }
        Some(rule) => {
            format!(
                "NodePool {pool} has only {} for {}; change the pod's selector or the NodePool's requirements",
                values(&rule.key, offerings),
                rule.key
            )
        }
        None => format!("no node of NodePool {pool} has all of that at once"),
    };
    Miss::new(Stage::Labels, "NoMatchingLabels", format!("it requires {clause}, but {detail}"))
}
